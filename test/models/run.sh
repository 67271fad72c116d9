#!/bin/sh
# Tests the model compiler and its command, against TensorFlow Lite Micro, LiteRT and ONNX Runtime.
# Arguments go to pytest.
set -eu
cd "$(dirname "$0")/../.."
cmake/require.sh g++ cmake make ninja-build libxsimd-dev libonnx-testdata g++-aarch64-linux-gnu qemu-user qemu-system-arm \
  gcc-arm-none-eabi libstdc++-arm-none-eabi-newlib libnewlib-arm-none-eabi llvm-19 git arduino-builder chromium-headless-shell
cmake/python.sh --requirement test/models/requirements.txt
build/python/bin/python -B -m pytest --quiet -n auto -p no:cacheprovider test/models "$@"
