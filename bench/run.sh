#!/bin/bash
# Measures convkit against its peers, writes build/results/TARGET.csv and prints the ratios.
#
#   bench/run.sh [native | native-clang | avx2] [REGEX]    timed on this machine, x86 or Arm
#   bench/run.sh n1 | v2 | a55 | a53 [REGEX]                    modelled Arm cycles
#   bench/run.sh m4 | m4-clang | m55 | m55-clang           Cortex-M instructions
#   bench/run.sh features                                  other layer kinds and number types, on x86
#   bench/run.sh streams                                   streams, threads and packing, timed
#   bench/run.sh compile                                   compile times
#
# REGEX picks among SUITE/LAYER/CONTENDER. LAYERS names another list of layers.
set -euo pipefail
layers=$(realpath "${LAYERS:-$(dirname "$0")/layers.csv}")
cd "$(dirname "$0")/.."
target=${1:-native}
result=build/results/$target.csv
mkdir -p build/results
cmake/require.sh g++ cmake ninja-build catch2 libxsimd-dev python3
[[ $target != *clang ]] || cmake/require.sh clang-19

build() {
  cmake --preset "$1" --log-level=warning "${@:3}" >/dev/null
  cmake --build "build/$1" --target "$2" --parallel "${JOBS:-$(nproc)}"
}

compile_seconds() {
  local TIMEFORMAT="$1: %1R s"
  time "${@:2}" -std=c++17 -O2 -Iinclude -DCONVKIT_POLICY=automatic -c -o /dev/null
}

case $target in
  native | native-clang | avx2 | features)
    cmake/require.sh libxnnpack-dev libpthreadpool-dev
    onednn=
    if [ "$(uname -m)" = x86_64 ]; then
      onednn=${ONEDNN:-$PWD/build/onednn}
      [ -d "$onednn" ] || micromamba create --yes --quiet --prefix "$onednn" --channel conda-forge 'onednn>=3'
    fi
    if [ "$target" = features ]; then
      build native features -DCONVKIT_ONEDNN="$onednn"
      OMP_NUM_THREADS=1 exec build/native/bench/features
    fi
    build "$target" race -DCONVKIT_ONEDNN="$onednn"
    [ "$target" != avx2 ] || export ONEDNN_MAX_CPU_ISA=AVX2
    OMP_NUM_THREADS=1 "build/$target/bench/race" "$layers" "${SECONDS_PER_LAYER:-1}" "${2:-.}" >"$result"
    ;;
  n1 | v2 | a55 | a53)
    cmake/require.sh g++-aarch64-linux-gnu qemu-user llvm-19
    build "model-$target" race
    core=$([[ $target = a* ]] && echo "cortex-$target" || echo "neoverse-$target")
    python3 bench/armcost/armcost.py --core "$core" --csv "build/results/$target-cycles.csv" \
      "build/model-$target/bench/race" "$layers" 0 "${2:-/convkit(_int8)?\$}" | grep , >"$result"
    ;;
  m4* | m55*)
    cmake/require.sh qemu-system-arm gcc-arm-none-eabi libstdc++-arm-none-eabi-newlib libnewlib-arm-none-eabi
    build "$target" count_instructions
    cp "build/$target/bench/firmware/count.csv" "$result"
    ;;
  streams)
    build native streams
    exec build/native/bench/streams
    ;;
  compile)
    cmake/require.sh g++-aarch64-linux-gnu gcc-arm-none-eabi libstdc++-arm-none-eabi-newlib libnewlib-arm-none-eabi
    for compiler in "arm-none-eabi-g++ -mcpu=cortex-m4" "arm-none-eabi-g++ -mcpu=cortex-m55 -mfloat-abi=hard" \
      aarch64-linux-gnu-g++ "g++ -march=native"; do
      read -ra command <<<"$compiler"
      compile_seconds "$compiler, the header" "${command[@]}" -include convkit/convkit.hpp -x c++ /dev/null
      compile_seconds "$compiler, one fixed layer" "${command[@]}" test/firmware/one_layer.cpp
    done
    exit
    ;;
  *) sed -n '2,11s/^# \?//p' bench/run.sh >&2; exit 2 ;;
esac
python3 bench/report.py "$result"
