"""Writes a model as a folder for another build system."""
