"""Runs a compiled model, on this machine or under QEMU."""
