"""What depends on the processor: its compiler, its plans and its packed weights."""
