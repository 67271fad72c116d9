#!/bin/sh
# Builds and runs the tests of one CMake preset, by default for this machine's processor.
# JOBS limits how many processes run at once.
set -eu
cd "$(dirname "$0")/.."
preset=${1:-native}
test/toolchains/install.sh "$preset"
jobs=${JOBS:-$(getconf _NPROCESSORS_ONLN)}
cmake --preset "$preset"
cmake --build "build/$preset" --parallel "$jobs"
ctest --test-dir "build/$preset" --parallel "$jobs" --output-on-failure --no-tests=error
