#!/bin/sh
# Builds and runs the tests of one CMake preset, by default for this machine's processor.
set -eu
cd "$(dirname "$0")/.."
preset=${1:-native}
cmake/require.sh g++ cmake ninja-build catch2 libxsimd-dev libonnx-testdata
cmake/python.sh tflite
jobs=$(getconf _NPROCESSORS_ONLN)
cmake --preset "$preset"
cmake --build "build/$preset" --parallel "$jobs"
ctest --test-dir "build/$preset" --parallel "$jobs" --output-on-failure --no-tests=error
