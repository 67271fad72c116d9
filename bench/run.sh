#!/bin/bash
# Measures convkit. TIMED is native, native-clang or avx2. CORTEX is m4, m55, m4-clang or m55-clang.
#
#   bench/run.sh networks [FILE...]          whole networks, and any further .tflite files, timed
#   bench/run.sh count CORTEX FILE [ARENA]   one .tflite file's instructions, with that MAX_ARENA
#   bench/run.sh TIMED [REGEX]               layers, on this machine, x86 or Arm
#   bench/run.sh n1|v2|a55|a53 [REGEX]       layers, in modelled Arm cycles
#   bench/run.sh CORTEX                      layers, in instructions
#   bench/run.sh rvv|wasm                    layers, over the same target's scalar build
#   bench/run.sh sweep TIMED|CORTEX          lists the slow ones among thousands of random layers
#   bench/run.sh features                    other layer kinds and number types, on x86
#   bench/run.sh variants n1|v2|a55|CORTEX   number types and padding, in modelled cycles or instructions
#   bench/run.sh streams                     streams, threads and packing, timed
#   bench/run.sh dispatch                    convkit::dispatch over a native build, timed
#   bench/run.sh compile                     compile times
#
# REGEX picks among SUITE/LAYER/CONTENDER, and leaves out the peers from PyPI. LAYERS names another
# list of layers. Races write build/results/TARGET.csv, and print its ratios.
set -euo pipefail
layers=$(realpath "${LAYERS:-$(dirname "$0")/layers.csv}")
caller=$PWD
cd "$(dirname "$0")/.."
target=${1:-native}
result=build/results/$target.csv
mkdir -p build/results

usage() {
  sed -n '2,18s/^# \?//p' bench/run.sh >&2
  exit 2
}

from_caller() { (cd "$caller" && realpath -e -- "$1"); }
python() { PYTHONPATH=bench:cmake build/python/bin/python -B "$@"; }

model_of() { [[ $1 = a* ]] && echo "cortex-$1" || echo "neoverse-$1"; }

build() {
  test/toolchains/install.sh "$1"
  cmake --preset "$1" --log-level=warning "${@:3}" >/dev/null
  cmake --build "build/$1" --target "$2" --parallel "${JOBS:-$(nproc)}"
}

compile_seconds() {
  local TIMEFORMAT="$1: %1R s"
  time "${@:2}" -std=c++17 -O2 -Iinclude -DCONVKIT_POLICY=automatic -c -o /dev/null
}

case $target in
  networks)
    cmake/require.sh g++ libxsimd-dev
    cmake/python.sh 'tflite>=2.18' ai-edge-litert onnx onnxruntime
    mkdir -p build/networks
    if [ ! -f build/networks/resnet18_float.tflite ]; then
      python3 -m venv build/tensorflow
      build/tensorflow/bin/pip install --quiet tensorflow-cpu
      build/tensorflow/bin/python bench/networks/make_models.py build/networks >/dev/null
    fi
    models=(build/networks/*.tflite)
    for file in "${@:2}"; do models+=("$(from_caller "$file")"); done
    python bench/networks/race.py "${models[@]}" >"$result"
    ;;
  count)
    [ $# -ge 3 ] || usage
    model=$(from_caller "$3")
    build "$2" run_network "-DCONVKIT_NETWORK=$model${4:+;MAX_ARENA;$4}"
    arm-none-eabi-size -A "build/$2/bench/firmware/count_network" | awk '/^.text/ { print $2, "bytes of code" }'
    exit
    ;;
  native | native-clang | avx2 | features)
    onednn=
    if [ "$(uname -m)" = x86_64 ]; then
      cmake/require.sh libxnnpack-dev libpthreadpool-dev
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
    rm -f "build/results/$target-peers.csv"
    # These cannot be held to AVX2.
    if [ $# -lt 2 ] && [ "$target" != avx2 ]; then
      cmake/python.sh ai-edge-litert ncnn
      python bench/peers_race.py "$layers" >"build/results/$target-peers.csv"
    fi
    ;;
  n1 | v2 | a55 | a53)
    build "model-$target" race
    python3 bench/armcost/armcost.py --core "$(model_of "$target")" --csv "build/results/$target-cycles.csv" \
      "build/model-$target/bench/race" "$layers" 0 "${2:-/convkit(_int8)?\$}" | grep , >"$result"
    ;;
  m4* | m55*)
    build "$target" count_instructions
    cp "build/$target/bench/firmware/count.csv" "$result"
    ;;
  rvv | wasm)
    for preset in "$target" "$target-scalar"; do
      build "$preset" run_gate
      cp "build/$preset/bench/firmware/gate.csv" "build/results/$preset.csv"
    done
    ;;
  variants)
    [ $# -eq 2 ] || usage
    result=build/results/variants-$2.csv
    if [[ $2 = m* ]]; then
      build "$2" run_variants
      cat - "build/$2"/bench/firmware/variants_*.csv <<<region,instructions >"$result"
    else
      build "model-$2" variants
      python3 bench/armcost/armcost.py --core "$(model_of "$2")" --csv "$result" \
        "build/model-$2/bench/variants" >/dev/null
    fi
    ;;
  sweep)
    build "${2:-native}" run_sweep
    exit
    ;;
  dispatch)
    build dispatch race
    build/dispatch/bench/race "$layers" "${SECONDS_PER_LAYER:-1}" '/(convkit|dispatched)' >"$result"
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
    compile_seconds "a run-time float plan" g++ -march=native bench/one_plan.cpp
    compile_seconds "a user of convkit::dispatch" g++ docs/examples/dispatch.cpp
    exit
    ;;
  *) usage ;;
esac
python3 bench/report.py "$result"
