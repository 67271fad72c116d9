// The input of the model that CONVKIT_NETWORK names.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "network.h"

namespace bench {

// A few branches depend on the data, and a blank input would take only the one way. Random
// bits would be wild values in a float.
inline void fill_input(void* arena) {
  using element = NETWORK_INPUT0_TYPE;
  auto* const input = static_cast<element*>(network_input(arena, 0));
  std::uint32_t state = 1;
  for (std::size_t i = 0; i < NETWORK_INPUT0_BYTES / sizeof(element); ++i) {
    state = state * 69069 + 1;
    input[i] = static_cast<element>(state >> 24);
    if constexpr (std::is_floating_point_v<element>) input[i] /= static_cast<element>(255);
  }
}

}  // namespace bench
