#!/bin/sh
# A compiler launcher that runs clang in place of the build's own compiler.
shift
exec clang++-19 "$@"
