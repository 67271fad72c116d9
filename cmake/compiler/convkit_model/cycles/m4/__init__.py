"""Cortex-M4, with no wait states."""
