"""Writes a compiled model: its header, its source, and the report on it."""
