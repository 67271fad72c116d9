# count CORTEX FILE [ARENA]
# One .tflite file's instructions, arena and code, with ARENA as its MAX_ARENA.
[[ $# = [23] ]] && is_among "$1" "$CORTEX" || usage
model=$(from_caller "$2")
build "$1" count "-DCONVKIT_NETWORK=$model${3:+;MAX_ARENA;$3}"
run_firmware "$1" count
arm-none-eabi-size -A "$(path_of "$1" count)" | awk '/^.text/ { print $2, "bytes of code" }'
