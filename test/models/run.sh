#!/bin/sh
# Compares convkit with TensorFlow Lite Micro, LiteRT and ONNX Runtime. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/../.."
cmake/require.sh g++ libxsimd-dev
cmake/python.sh tflite tflite-micro ai-edge-litert onnx onnxruntime pytest pytest-xdist
build/python/bin/python -B -m pytest --quiet -n auto -p no:cacheprovider test/models "$@"
