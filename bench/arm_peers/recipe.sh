# arm_peers MODELLED [REGEX]
# Arm Compute Library and XNNPACK on the listed layers, in modelled cycles.
#
# REGEX picks among SUITE/LAYER/PEER/TYPE, and by default leaves out `acl-gemm`, as the record does.
# LAYERS names another list of layers.
# It prints rows for bench/data/arm_peers.csv, and leaves that file alone.
[ $# -le 2 ] && is_among "${1-}" "$MODELLED" || usage
layers=$(layer_list)
source bench/arm_peers/steps.sh
run_arm_peers "$1" "$layers" "${2:-/$FASTER_PEERS/}"
