// Times each layer of a model that was built with PROFILE, by the caller's clock.
#pragma once

#include <cstddef>
#include <cstdint>

#include "arena.hpp"

CONVKIT_BEGIN_OPERATORS

// It adds to a layer's ticks, since one in bands or in a loop has several turns.
struct stopwatch {
  std::uint32_t (*clock)();
  std::uint32_t* ticks;
  const std::uint32_t* layers;  // The layer that each of the model's calls counts towards.

  // For some calls in bands or in a loop, which count from zero.
  [[nodiscard]] stopwatch from(isize first) const { return {clock, ticks, layers + first}; }

  template <class Call>
  CONVKIT_INLINE status operator()(isize index, Call timed) const {
    const std::uint32_t start = clock();
    const status result = timed();
    const std::uint32_t spent = clock() - start;
    ticks[layers[index]] += spent;
    return result;
  }

  CONVKIT_NOINLINE status time(isize index, call step, arena at) const {
    return take_turn(index, [=] { return step(at); }, *this);
  }
};

// It stands for a model's list of calls.
struct timed_calls {
  status (*all)(arena, const stopwatch&);
  stopwatch watch;
  std::size_t layer_count;

  // A status code, for the clock and the ticks.
  [[nodiscard]] int verdict(region memory, region state = {}) const {
    if (watch.clock == nullptr || watch.ticks == nullptr)
      return static_cast<int>(status_code::null_buffer);
    const region ticks{watch.ticks, layer_count * sizeof(std::uint32_t)};
    const bool overlaps = ticks.overlaps(memory) || ticks.overlaps(state);
    return static_cast<int>(overlaps ? status_code::overlapping_buffers : status_code::ok);
  }
};

inline int run_in_order(const timed_calls& calls, void* memory) {
  __builtin_memset(calls.watch.ticks, 0, calls.layer_count * sizeof(std::uint32_t));
  const status result = calls.all(arena(memory), calls.watch);
  asm volatile("" : : : "memory");
  return static_cast<int>(result.code());
}

using layer_name = const char*;

// Null for an index that has no name.
inline layer_name name_at(span<const layer_name> names, int index) {
  const auto at = static_cast<std::size_t>(index);
  return at < names.size() ? names[at] : nullptr;
}

CONVKIT_END_OPERATORS
