# count CORTEX|m0plus|rv32 FILE [ARENA [FLASH [STREAM]]]
# One model's cost, and its arena, stack, code and whole flash in bytes.
#
# ARENA is its MAX_ARENA, and FLASH its MAX_FLASH; '' leaves one out. A model with state or with
# STREAM takes one step. M4 also gets its modelled cycles, by function, and the share of them that
# is outside the convolutions. rv32's code is not given apart from its flash.
[[ $# = [2345] && ${3-}${4-}${5-} != *[!0-9]* ]] && is_among "$1" "$CORTEX" m0plus rv32 || usage
model=$(from_caller "$2")
install_tools "$1"
count_network "$1" "$model" "${@:3}"
[ "$(unit_of "$1")" != cycles ] ||
  python bench/count/report_count.py "$results/functions.txt" "build/$1/bench/network_model/network.cpp"
