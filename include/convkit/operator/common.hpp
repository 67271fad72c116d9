// What the operators share: checks on their tensors, and the range of an output.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../front/buffers.hpp"
#include "../kernel/arithmetic.hpp"
#include "../kernel/epilogue/requantize.hpp"

// clang-format off
#define CONVKIT_BEGIN_OPERATORS CONVKIT_BEGIN_DETAIL namespace operators {
#define CONVKIT_END_OPERATORS } CONVKIT_END_DETAIL
// clang-format on

CONVKIT_BEGIN_OPERATORS

using detail::isize;  // For generated code.

// The type in which an operator computes.
template <class T>
using working = std::conditional_t<std::is_integral_v<T>, std::int32_t, float>;

enum class in_place : bool { never, allowed };

CONVKIT_INLINE constexpr status tensors_overlap() {
  return overlap("the input and the output overlap");
}

template <class From, class To>
CONVKIT_INLINE status check_tensors(span<const From> from, isize read, span<To> to, isize written,
                                    in_place sharing = in_place::never) {
  const status sizes =
      first_refusal(check_buffer(from, read, about_input), check_buffer(to, written, about_output));
  if (!sizes.ok()) return sizes;
  const bool is_same = static_cast<const void*>(from.data()) == to.data() && read == written &&
                       bytes_of<From> == bytes_of<To>;
  if ((sharing == in_place::allowed && is_same) ||
      !region_of(from, read).overlaps(region_of(to, written)))
    return {};
  return tensors_overlap();
}

// An output gains the zero point, and is clamped.
template <class T>
struct output_range {
  working<T> zero_point, low, high;

  // Stores up to `count` lanes.
  CONVKIT_INLINE void store(vec<working<T>> values, T* to, isize count) const {
    using vector = vec<working<T>>;
    if constexpr (std::is_integral_v<T>) {
      store_up_to(integer_range{zero_point, low, high}.place(values), to, count);
    } else {
      store_up_to(at_most(at_least(values, vector::broadcast(low)), vector::broadcast(high)), to,
                  count);
    }
  }
};

inline constexpr float infinity = __builtin_inff();

CONVKIT_END_OPERATORS
