# layers TIMED|MODELLED|dispatch [REGEX]
# The listed layers against the fastest peer, or convkit::dispatch against a native build.
#
# REGEX picks among SUITE/LAYER/CONTENDER, and leaves out the peers from PyPI. A MODELLED target
# runs only `convkit` and `convkit_int8` without one. LAYERS names another list of layers,
# SECONDS_PER_LAYER is 1 by default, and ONEDNN names a prefix that already has oneDNN 3.
[ $# -le 2 ] && is_among "${1-}" "$TIMED" "$MODELLED" dispatch || usage
target=$1
layers=$(layer_list)
result=$results/$target.csv
seconds=${SECONDS_PER_LAYER:-1}

if is_among "$target" "$MODELLED"; then
  build "$target" layers
  run_modelled "$target" layers "$results/$target-cycles.csv" "$layers" 0 "${2:-/convkit(_int8)?\$}" |
    grep , >"$result"
elif [ "$target" = dispatch ]; then
  build dispatch layers
  run_timed dispatch layers "$layers" "$seconds" "${2:-/(convkit|dispatched)}" >"$result"
else
  onednn=
  [ "$(uname -m)" != x86_64 ] || install_onednn
  build "$target" layers -DCONVKIT_ONEDNN="$onednn"
  [ "$target" != avx2 ] || export ONEDNN_MAX_CPU_ISA=AVX2
  run_timed "$target" layers "$layers" "$seconds" "${2:-.}" >"$result"
  # These cannot be held to AVX2.
  if [ $# -lt 2 ] && [ "$target" != avx2 ]; then
    cmake/python.sh ai-edge-litert ncnn
    python bench/layers/time_pypi_peers.py "$layers" >>"$result"
  fi
fi
python bench/layers/report_layers.py "$result"
