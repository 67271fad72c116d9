"""The command lines: `convkit`, and the script that CMake calls."""
