#!/bin/bash
# The speed gate: fails if a layer costs over 2% more than bench/gate/figures.csv says.
#
#   bench/gate.sh [m4] [m55] [n1]           compare; the default is every target
#   bench/gate.sh record [m4] [m55] [n1]    write those targets' figures anew
#
# m4 and m55 count Cortex-M instructions, and n1 models Neoverse N1 cycles. Nothing is timed.
set -euo pipefail
cd "$(dirname "$0")/.."

mode=compare
[ "${1-}" != record ] || { mode=record; shift; }
[ $# -gt 0 ] || set -- m4 m55 n1
for target; do
  case $target in
    m4 | m55) test/toolchains/install.sh "$target" ;;
    n1) test/toolchains/install.sh model-n1 ;;
    *) sed -n '2,7s/^# \?//p' bench/gate.sh >&2; exit 2 ;;
  esac
done
mapfile -t targets < <(printf '%s\n' "$@" | sort -u)

# Writes $results/TARGET.csv.
measure() {
  if [ "$1" = n1 ]; then
    cmake --preset model-n1
    cmake --build build/model-n1 --target gate
    python3 bench/armcost/armcost.py --core neoverse-n1 --csv "$results/n1.csv" build/model-n1/bench/gate
  else
    cmake --preset "$1"
    cmake --build "build/$1" --target gate
    # An image that fails ends its output with the layer and the cause.
    local output=build/$1/bench/firmware/gate.csv
    cmake --build "build/$1" --target gate_instructions || { tail -n 2 "$output"; return 1; }
    cp "$output" "$results/$1.csv"
  fi
}

# Each target is mostly one long compilation, so they all run at once.
results=build/results/gate
mkdir -p $results
declare -A job
for target in "${targets[@]}"; do
  measure "$target" >"$results/$target.log" 2>&1 &
  job[$target]=$!
done
failed=
for target in "${targets[@]}"; do
  wait "${job[$target]}" || { cat "$results/$target.log" >&2; failed+=" $target"; }
done
[ -z "$failed" ] || { echo "gate: could not measure$failed" >&2; exit 1; }

python3 bench/gate/figures.py $mode $results "${targets[@]}"
