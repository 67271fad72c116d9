#!/bin/sh
# Installs those of the named Debian packages that are missing. Other systems supply their own
# compiler, CMake and Ninja, and the build downloads Catch2 and xsimd.
set -eu
command -v apt-get >/dev/null || exit 0
[ "$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>&1 | sort -u)" != installed ] || exit 0
echo "Installing: $*"
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
  -o Dpkg::Options::=--force-unsafe-io "$@" >/dev/null
