// Runs some calls a fixed number of times, as a recurrent layer does.
#pragma once

#include "arena.hpp"

CONVKIT_BEGIN_OPERATORS

using looped_call = status (*)(arena, isize turn);

template <class... Watch>
CONVKIT_NOINLINE status run_loop(arena at, span<const looped_call> calls, isize turns,
                                 const Watch&... watch) {
  for (isize turn = 0; turn < turns; ++turn) {
    for (const looped_call& next : calls) {
      const status result =
          take_turn(&next - calls.data(), [&] { return next(at, turn); }, watch...);
      if (!result.ok()) return result;
    }
  }
  return {};
}

CONVKIT_END_OPERATORS
