#!/bin/sh
# Builds and runs the demo for this machine's processor.
set -eu
cd "$(dirname "$0")/../.."
cmake/require.sh g++ cmake ninja-build catch2 libxsimd-dev python3
cmake --preset native --log-level=warning
cmake --build build/native --target demo
build/native/docs/examples/demo
