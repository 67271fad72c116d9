"""Compiles a TensorFlow Lite model into C++ that calls convkit."""
