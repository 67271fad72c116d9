"""Models of Arm cores' cycles, from a trace under QEMU. bench/shared has their methods and limits."""
