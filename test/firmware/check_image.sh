#!/bin/sh
# check_image.sh symbols OBJECT:    it needs nothing but memcpy, memset, the compiler's helpers and the board.
# check_image.sh size OBJECT BYTES: its code is at most that long, apart from the checks on
# the arguments, which all the layers of a program share.
# check_image.sh doubles OBJECT:    it has no arithmetic in double.
set -eu
if [ "$1" = symbols ]; then
  needed=$(llvm-nm-19 --undefined-only --format=just-symbols "$2")
  echo "$needed"
  ! echo "$needed" | grep -Ev '^(mem(cpy|set)|__aeabi_.*|__gnu_thumb1_.*|__[a-z]+[sd][fi][0-9]?|_ZN5board.*)$'
elif [ "$1" = doubles ]; then
  ! llvm-objdump-19 -d -r "$2" | grep -E '__aeabi_(d|[a-z]+2d)|\.f64'
else
  sections=$(llvm-size-19 -A "$2" | grep '^\.text' | grep -Ev 'report|5board')
  sum() { awk '{ sum += $2 } END { print sum }'; }
  shared=$(echo "$sections" | grep -E '9check_run|7explain' | sum)
  bytes=$(($(echo "$sections" | sum) - shared))
  echo "$bytes bytes of code, and $shared for the checks"
  [ "$bytes" -le "$3" ] && [ "$shared" -le 768 ]
fi
