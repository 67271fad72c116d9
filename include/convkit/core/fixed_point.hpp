// Signed fixed-point numbers, as storage types.
#pragma once

#include <cstdint>
#include <type_traits>

#include "real_math.hpp"

CONVKIT_BEGIN_CORE

// Stands for raw() / 2^Fraction.
template <class Raw, int Fraction>
class fixed_point {
  static_assert(std::is_same_v<Raw, std::int8_t> || std::is_same_v<Raw, std::int16_t>,
                "convkit: fixed point is stored in int8_t or int16_t");
  static constexpr int value_bits = 8 * int{sizeof(Raw)} - 1;
  static_assert(Fraction >= 0 && Fraction <= value_bits,
                "convkit: qs8 has 0 to 7 fractional bits, and qs16 has 0 to 15");

 public:
  fixed_point() = default;
  // Rounds to nearest with ties up, and saturates. NaN becomes zero.
  CONVKIT_ALWAYS_INLINE constexpr explicit fixed_point(float value) : raw_(encode(value)) {}

  [[nodiscard]] CONVKIT_ALWAYS_INLINE static constexpr fixed_point from_raw(Raw raw) {
    fixed_point result{};
    result.raw_ = raw;
    return result;
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr Raw raw() const { return raw_; }

  CONVKIT_ALWAYS_INLINE constexpr explicit operator float() const {
    return static_cast<float>(raw_) / static_cast<float>(1 << Fraction);
  }

 private:
  CONVKIT_ALWAYS_INLINE static constexpr Raw encode(float value) {
    if (detail::is_nan(value)) return 0;
    constexpr int limit = 1 << value_bits;
    const double scaled =
        detail::clamped(static_cast<double>(value) * (1 << Fraction), -limit, limit - 1);
    // Truncation rounds down once the number is positive.
    const double positive = scaled + limit + 0.5;
    return static_cast<Raw>(static_cast<int>(positive) - limit);
  }

  Raw raw_;
};

template <int Fraction>
using qs8 = fixed_point<std::int8_t, Fraction>;
template <int Fraction>
using qs16 = fixed_point<std::int16_t, Fraction>;

CONVKIT_END_CORE
