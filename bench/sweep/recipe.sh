# sweep TIMED|CORTEX
# Lists the slow ones among thousands of random layers.
[ $# -eq 1 ] && is_among "$1" "$TIMED" "$CORTEX" || usage
build "$1" sweep
if is_among "$1" "$TIMED"; then
  run_timed "$1" sweep
else
  run_firmware "$1" sweep
fi
