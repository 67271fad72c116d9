#!/bin/sh
# Compares convkit with TensorFlow Lite Micro, LiteRT and ONNX Runtime. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/../.."
cmake/require.sh g++ cmake make ninja-build libxsimd-dev libonnx-testdata g++-aarch64-linux-gnu qemu-user qemu-system-arm \
  gcc-arm-none-eabi libstdc++-arm-none-eabi-newlib libnewlib-arm-none-eabi
cmake/python.sh 'tflite>=2.18' tflite-micro ai-edge-litert onnx onnxruntime pytest pytest-xdist
build/python/bin/python -B -m pytest --quiet -n auto -p no:cacheprovider test/models "$@"
