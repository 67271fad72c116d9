#!/bin/bash
# Runs the benchmark NAME, by following NAME/recipe.sh. README.md is the map.
set -euo pipefail
caller=$PWD
cd "$(dirname "$0")/.."
source bench/shared/steps.sh

name=${1-}
recipe=bench/$name/recipe.sh
results=build/results/$name

# A recipe opens with a comment: its command, what it measures, and then any details.
help() {
  if [ -f "$recipe" ]; then
    sed -n '/^#/!q; 1s|^#|usage: bench/run.sh|p; s/^# \?//p' "$recipe"
  else
    printf 'usage: bench/run.sh NAME [ARGUMENT...]\n       bench/run.sh NAME --help\n\n'
    sed -sn '1s/^#/ /p; 2s/^#/     /p' bench/*/recipe.sh
  fi
  printf '\n%-9s %s\n' TIMED: "$TIMED"
  printf '%-9s %s\n' MODELLED: "$MODELLED" CORTEX: "$CORTEX"
}

usage() {
  help >&2
  exit 2
}

if [[ " $* " = *" --help "* ]]; then
  help
  exit
fi
[ -f "$recipe" ] || usage
shift
mkdir -p "$results"
source "$recipe"
