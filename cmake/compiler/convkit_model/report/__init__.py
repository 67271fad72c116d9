"""What a model takes on a target, as a table, as JSON or as a page."""
