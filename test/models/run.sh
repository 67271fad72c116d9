#!/bin/sh
# Compiles models, and compares them with TensorFlow Lite Micro and LiteRT. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/../.."
cmake/require.sh g++ libxsimd-dev
cmake/python.sh tflite tflite-micro ai-edge-litert pytest pytest-xdist
build/python/bin/python -B -m pytest --quiet -n auto -p no:cacheprovider test/models "$@"
