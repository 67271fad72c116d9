// The scalar definition of requantisation, which every vector kernel reproduces.
#pragma once

#include <cstdint>

#include "integer.hpp"

CONVKIT_BEGIN_CORE
namespace detail {

CONVKIT_ALWAYS_INLINE constexpr std::int32_t saturate_to_int32(wide value) {
  return static_cast<std::int32_t>(clamped(value, INT32_MIN, INT32_MAX));
}

// The roundings of `rescale`, and that of `rescale_once`.
enum class rounding { ties_up, ties_away, once };

// sum * multiplier * 2^(-31 - right_shift), rounded twice: after the multiplication with ties up,
// and after the shift with ties either away from zero or up. A negative shift saturates the sum.
CONVKIT_ALWAYS_INLINE constexpr std::int32_t rescale(std::int32_t sum, std::int32_t multiplier,
                                                     std::int32_t right_shift, bool ties_away) {
  if (right_shift < 0) {
    const std::int32_t most = INT32_MAX >> -right_shift;
    const auto shifted = static_cast<std::int32_t>(static_cast<std::uint32_t>(sum) << -right_shift);
    sum = sum > most ? INT32_MAX : sum < -most - 1 ? INT32_MIN : shifted;
  }
  const auto high = static_cast<std::int32_t>((wide{sum} * multiplier + (1 << 30)) >> 31);
  if (right_shift <= 0) return high;
  const std::int32_t halves = (high - (ties_away && high < 0 ? 1 : 0)) >> (right_shift - 1);
  return (halves >> 1) + (halves & 1);
}

// The same with one rounding, ties up, as 16x8 layers with an int64 bias have it. The lower half
// of the multiplier is zero. Without MayShiftLeft it has no branch, and takes no negative shift.
template <bool MayShiftLeft = true>
CONVKIT_ALWAYS_INLINE constexpr std::int32_t rescale_once(wide sum, std::int32_t multiplier,
                                                          std::int32_t right_shift) {
  constexpr wide limit = (wide{1} << 48) - 1;
  const wide product = clamped(sum, -limit, limit) * (multiplier >> 16);
  const int shift = 15 + right_shift;
  if (MayShiftLeft && shift <= 0)
    return saturate_to_int32(saturate_to_int32(product) * (wide{1} << -shift));
  return saturate_to_int32(((product >> (shift - 1)) + 1) >> 1);
}

}  // namespace detail
CONVKIT_END_CORE
