#!/bin/sh
# Makes build/python, the environment of the presets, and installs the named packages from PyPI.
set -eu
cd "$(dirname "$0")/.."
cmake/require.sh python3 python3-venv
[ -x build/python/bin/pip ] || python3 -m venv build/python
build/python/bin/pip install --quiet --disable-pip-version-check "$@"
