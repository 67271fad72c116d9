"""Decides which nodes run by rows, and where each tensor lies in the arena."""
