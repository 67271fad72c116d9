// Scalar mathematics for constant expressions and for targets without libm.
#pragma once

#include <cstdint>

#include "bits.hpp"
#include "integer.hpp"

CONVKIT_BEGIN_CORE
namespace detail {

// These two read the bits, so that they also work under -ffast-math.
CONVKIT_ALWAYS_INLINE constexpr bool is_finite(float value) {
  return (bits_of(value) & 0x7fffffffU) < 0x7f800000U;
}

CONVKIT_ALWAYS_INLINE constexpr bool is_nan(float value) {
  return (bits_of(value) & 0x7fffffffU) > 0x7f800000U;
}

// Rounds ties away from zero, and saturates at +-2^30.
template <class Real>
CONVKIT_ALWAYS_INLINE constexpr std::int32_t nearest_integer(Real value) {
  const Real limited = clamped(value, Real{-0x1p30F}, Real{0x1p30F});
  const auto whole = static_cast<std::int32_t>(limited);
  const Real rest = 2 * (limited - static_cast<Real>(whole));
  return whole + (rest >= 1 ? 1 : 0) - (rest <= -1 ? 1 : 0);
}

// e^x for x <= 0.
CONVKIT_ALWAYS_INLINE constexpr double exp_of_negative(double x) {
  const double reduced = greater(x, -256.0) / 1024;
  double result = 1;
  for (int term = 12; term > 0; --term) result = 1 + result * (reduced / term);
  for (int squaring = 0; squaring < 10; ++squaring) result *= result;
  return result;
}

// log(1 + x) for x in [0, 1], as 2 atanh(x / (2 + x)).
CONVKIT_ALWAYS_INLINE constexpr double log_of_one_plus(double x) {
  const double z = x / (2 + x);
  double series = 0;
  for (int odd = 31; odd > 0; odd -= 2) series = series * z * z + 1.0 / odd;
  return 2 * z * series;
}

// The normal distribution's share below x, from the series whose terms all have x's sign.
CONVKIT_ALWAYS_INLINE constexpr double normal_share(double x) {
  if (x * x > 72) return x < 0 ? 0 : 1;
  double series = 0;
  for (int odd = 241; odd > 1; odd -= 2) series = (1 + series) * x * x / odd;
  return 0.5 + x * (1 + series) * exp_of_negative(-x * x / 2) * 0.3989422804014327;
}

// For x >= 0: Newton's method, from a guess with half the exponent.
CONVKIT_ALWAYS_INLINE constexpr double root_of(double x) {
  if (x == 0) return x;
  double root = ieee754<double>::decode((bits_of(x) >> 1) + (0x3ffULL << 51));
  for (int step = 0; step < 5; ++step) root = (root + x / root) / 2;
  return root;
}

}  // namespace detail
CONVKIT_END_CORE
