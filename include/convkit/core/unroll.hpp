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
CONVKIT_SHARED constexpr void unroll(Body& body, std::integer_sequence<int, Indices...> /*all*/) {
  (body(constant<Indices>{}), ...);
}

// Calls body(constant<0>{}) to body(constant<Count - 1>{}).
template <int Count, class Body>
CONVKIT_SHARED constexpr void unroll(Body body) {
  unroll(body, std::make_integer_sequence<int, Count>{});
}

template <class Body, int... Indices>
CONVKIT_SHARED constexpr void repeat([[maybe_unused]] Body& body,
                                     std::integer_sequence<int, Indices...> /*all*/) {
  (body(Indices), ...);
}

// Calls body(0) to body(Count - 1). The stores use it in place of CONVKIT_UNROLL, which GCC at -Og
// takes as leave to make 64 copies of their loops.
template <int Count, class Body>
CONVKIT_SHARED constexpr void repeat(Body body) {
  repeat(body, std::make_integer_sequence<int, Count>{});
}

}  // namespace detail
CONVKIT_END_CORE
