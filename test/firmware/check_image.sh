#!/bin/bash
# check_image.sh symbols OBJECT:    it needs nothing but memcpy, memset, the compiler's helpers and the board.
# check_image.sh size OBJECT BYTES: its code is at most that long, apart from the checks on
# the arguments, which all the layers of a program share.
# check_image.sh doubles OBJECT:    it has no arithmetic in double.
set -euo pipefail

# Prints the lines that grep picks, and fails if there are any.
none() { grep "$@" && return 1 || [ $? = 1 ]; }
sum() { awk '{ sum += $2 } END { print sum + 0 }'; }

case $1 in
  symbols)
    needed=$(llvm-nm-19 --undefined-only --format=just-symbols "$2")
    echo "$needed"
    none -Ev '^(mem(cpy|set)|__aeabi_.*|__gnu_thumb1_.*|__[a-z]+[sd][fi][0-9]?|_ZN5board.*)$' <<<"$needed"
    ;;
  doubles)
    code=$(llvm-objdump-19 -d -r "$2")
    grep -q firmware_main <<<"$code"
    none -E '__aeabi_(d|[a-z]+2d)|\.f64' <<<"$code"
    ;;
  size)
    sections=$(llvm-size-19 -A "$2" | grep '^\.text' | grep -Ev 'report|5board')
    shared=$(awk '/9check_run|7explain/' <<<"$sections" | sum)
    bytes=$(($(sum <<<"$sections") - shared))
    echo "$bytes bytes of code, and $shared for the checks"
    [ "$bytes" -gt 0 ] && [ "$bytes" -le "$3" ] && [ "$shared" -le 768 ]
    ;;
  *) echo "unknown check: $1" >&2; exit 2 ;;
esac
