"""Runs a compiled model beside its format's own runtime."""
