#!/bin/sh
# check_image.sh symbols OBJECT:    it needs nothing but mem*, the compiler's helpers and the board.
# check_image.sh size OBJECT BYTES: its code is at most that long.
set -eu
if [ "$1" = symbols ]; then
  needed=$(llvm-nm-19 --undefined-only --format=just-symbols "$2")
  echo "$needed"
  ! echo "$needed" | grep -Ev '^(mem(cpy|set|move|cmp)|__aeabi_.*|__gnu_thumb1_.*|_ZN5board.*)$'
else
  bytes=$(llvm-size-19 -A "$2" | awk '/^\.text/ && !/report|5board/ { sum += $2 } END { print sum }')
  echo "$bytes bytes of code"
  [ "$bytes" -le "$3" ]
fi
