# arm_networks MODELLED [FILE...]
# Whole networks, in modelled cycles, against the fastest Arm peer on each of their convolutions.
#
# The networks are MobileNet v2 and v3 and ResNet-18, and any further files; ONLY is a regular
# expression that picks among their names. The peers' cycles take some minutes, and are kept.
# With OPTION=FAST_MATH or OPTION=DISPATCH, it compares a build with that option to the plain one
# instead. DISPATCH gets the compiler's default flags.
is_among "${1-}" "$MODELLED" || usage
source bench/arm_peers/steps.sh
cmake/python.sh 'tflite>=2.18' onnx
install_tools "$1"
make_networks bench/networks/make_models.py build/networks
pick_networks "$PWD"/build/networks/{mobilenet_v2,mobilenet_v3_large,resnet18}_{float,int8}.tflite "${@:2}"

# measure NAME PRESET_OR_TARGET [OPTION] writes $results/NAME.csv, and each network's first output.
measure() {
  local file cycles output
  echo cycles,output,file >"$results/$1.csv"
  for file in "${networks[@]}"; do
    compile "$2" arm_networks "-DCONVKIT_NETWORK=$file;${3-}"
    output=$results/$1-$((outputs += 1)).bin
    cycles=$(python bench/shared/armcost/armcost.py --core "$core" "$(path_of "$2" arm_networks)" "$output")
    echo "${cycles##*=},$output,\"${file//\"/\"\"}\"" >>"$results/$1.csv"
  done
}
core=$(core_of "$1")
outputs=0
measure "$1" "$1"

if [ -n "${OPTION-}" ]; then
  measure "$1-option" "$([ "$OPTION" = DISPATCH ] && echo aarch64 || echo "$1")" "$OPTION"
  python bench/arm_networks/report_option.py "$results/$1.csv" "$results/$1-option.csv"
  exit
fi

known=$results/$1-peers.csv
[ -f "$known" ] || head -n 1 bench/data/arm_peers.csv >"$known"
python bench/arm_networks/convolutions.py "$known" "${networks[@]}" >"$results/$1-layers.csv"
if [ "$(wc -l <"$results/$1-layers.csv")" -gt 1 ]; then
  run_arm_peers "$1" "$results/$1-layers.csv" "^(\\w+)/.*/$FASTER_PEERS/\\1\$" | tail -n +2 >>"$known"
fi
python bench/arm_networks/report_arm_networks.py "$known" "$results/$1.csv"
