// Reciprocals, roots and logarithms in fixed point, which round as TensorFlow Lite Micro's do.
#pragma once

#include <cstdint>

#include "common.hpp"

CONVKIT_BEGIN_OPERATORS

inline constexpr std::int32_t root_of_half = 1518500250;  // Times 2^31.

// a * b / 2^31
CONVKIT_INLINE std::int32_t high_product(std::int32_t a, std::int32_t b) {
  return rescale(a, b, 0, false);
}

// value / 2^bits, with ties away from zero.
CONVKIT_INLINE std::int32_t shifted_away(wide value, int bits) {
  const wide half_step = (wide{1} << bits) >> 1;
  return static_cast<std::int32_t>(value < 0 ? -((half_step - value) >> bits)
                                             : (value + half_step) >> bits);
}

// A positive number as mantissa * 2^(exponent - 30), with the mantissa's bit 30 set.
struct normalised {
  int exponent;
  std::int32_t mantissa;

  CONVKIT_INLINE explicit normalised(std::uint64_t value)
      : exponent(63 - __builtin_clzll(value)),
        mantissa(static_cast<std::int32_t>(value << (63 - exponent) >> 33)) {}
};

// 2^61 / mantissa, saturated, by three rounds of Newton's method from the line 48/17 - 32/17 x.
CONVKIT_INLINE std::int32_t reciprocal_of(std::int32_t mantissa) {
  constexpr std::int64_t one = 1 << 29;
  constexpr auto intercept = static_cast<std::int32_t>((48 * one + 8) / 17);
  constexpr auto slope = static_cast<std::int32_t>(-(32 * one + 8) / 17);
  std::int32_t guess = intercept + high_product(mantissa, slope);
  for (int turn = 0; turn < 3; ++turn)
    guess +=
        4 * high_product(guess, static_cast<std::int32_t>(one) - high_product(mantissa, guess));
  return guess >= 2 * one ? INT32_MAX : 2 * guess;
}

// 1 / sqrt(value), by five rounds of Newton's method with three whole bits.
CONVKIT_NOINLINE inline scale_factor inverse_root_of(std::int32_t value) {
  if (value <= 1) return {INT32_MAX, 0};
  int shift = 11;
  for (; value >= 1 << 29; value /= 4) ++shift;
  for (; value < 1 << 27; value *= 4) --shift;
  const auto cubed = [](std::int32_t x) {
    return saturate_to_int32(wide{high_product(high_product(x, x), x)} * 64);
  };
  const std::int32_t half_value = shifted_away(value >> 1, 1);
  std::int32_t guess = 1 << 28;
  for (int turn = 0; turn < 5; ++turn) {
    const wide next = high_product(3 << 27, guess) - high_product(half_value, cubed(guess));
    guess = saturate_to_int32(next * 8);
  }
  guess = high_product(guess, root_of_half);
  return shift < 0 ? scale_factor{guess * (1 << -shift), 0} : scale_factor{guess, shift};
}

// 2^26 log(value / 2^19), for a value of at least 2^19. A power of the root of 2 is taken out, and
// the rest is a ratio of polynomials about the fourth root of a half.
CONVKIT_NOINLINE inline std::int32_t logarithm_of(std::int32_t value) {
  constexpr std::int32_t log_of_two = 1488522236;
  constexpr std::int32_t centre = 1805811301;
  const auto headroom = [](std::int32_t x) {
    return __builtin_clz(static_cast<std::uint32_t>(x)) - 1;
  };
  const int own = headroom(value);
  const int lowered = headroom(high_product(value, root_of_half));
  const std::int32_t rest =
      lesser(saturate_to_int32(wide{high_product(value << own, root_of_half)} * 2),
             saturate_to_int32(wide{value} << lowered));
  const std::int32_t quarters = greater(4 * (11 - own) + 1, 4 * (12 - lowered) - 1);

  const auto middle = static_cast<std::int32_t>((wide{rest} + centre + 1) / 2);
  const std::int32_t q = 2 * (rest - centre);
  const std::int32_t square = high_product(q, q);
  const std::int32_t above =
      high_product(q, rest) + high_product(high_product(q, square), 117049297);
  const std::int32_t below =
      high_product(middle, 1057819769 + q + high_product(127690142, square)) +
      high_product(638450708, q);
  const std::int32_t share =
      reciprocal_of(static_cast<std::int32_t>((wide{below} >> 1) + (1 << 30)));
  return 2 * (high_product(quarters * (1 << 23), log_of_two) +
              high_product(shifted_away(above, 6), share));
}

CONVKIT_END_OPERATORS
