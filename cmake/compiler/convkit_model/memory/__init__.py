"""Decides which nodes run in bands, where each tensor lies in memory, and what flash buys."""
