// Runs some calls a fixed number of times, as a recurrent layer does.
#pragma once

#include "arena.hpp"

CONVKIT_BEGIN_OPERATORS

using looped_call = status (*)(arena, isize turn);

CONVKIT_NOINLINE inline status run_loop(arena at, span<const looped_call> calls, isize turns) {
  for (isize turn = 0; turn < turns; ++turn) {
    for (const looped_call next : calls) {
      asm volatile("" : : : "memory");  // As in `run_calls`.
      const status result = next(at, turn);
      if (!result.ok()) return result;
    }
  }
  return {};
}

CONVKIT_END_OPERATORS
