"""The integer arithmetic of TensorFlow Lite Micro, on NumPy arrays of 64 bits."""
