"""Compiles a trained model into C++ that calls convkit. See docs/architecture.md."""
