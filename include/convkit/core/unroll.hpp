// Loops whose index is a compile-time constant.
#pragma once

#include <utility>

#include "config.hpp"

CONVKIT_BEGIN_CORE
namespace detail {

template <int Value>
struct constant {
  static constexpr int value = Value;
};

template <class Body, int... Indices>
CONVKIT_ALWAYS_INLINE constexpr void unroll(Body& body,
                                            std::integer_sequence<int, Indices...> /*all*/) {
  (body(constant<Indices>{}), ...);
}

// Calls body(constant<0>{}) to body(constant<Count - 1>{}).
template <int Count, class Body>
CONVKIT_ALWAYS_INLINE constexpr void unroll(Body body) {
  unroll(body, std::make_integer_sequence<int, Count>{});
}

}  // namespace detail
CONVKIT_END_CORE
