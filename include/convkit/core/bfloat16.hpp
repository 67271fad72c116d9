// The upper half of a float, as a storage type.
#pragma once

#include <cstdint>

#include "real_math.hpp"

CONVKIT_BEGIN_CORE

class bfloat16 {
 public:
  bfloat16() = default;
  // Rounds to nearest, ties to even.
  CONVKIT_ALWAYS_INLINE constexpr explicit bfloat16(float value) : bits_(encode(value)) {}

  [[nodiscard]] CONVKIT_ALWAYS_INLINE static constexpr bfloat16 from_bits(std::uint16_t bits) {
    bfloat16 result{};
    result.bits_ = bits;
    return result;
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr std::uint16_t bits() const { return bits_; }

  CONVKIT_ALWAYS_INLINE constexpr operator float() const {
    return detail::float_from_bits(std::uint32_t{bits_} << 16);
  }

 private:
  CONVKIT_ALWAYS_INLINE static constexpr std::uint16_t encode(float value) {
    const std::uint32_t bits = detail::bits_of(value);
    const std::uint32_t rounded =
        detail::is_nan(value) ? bits | 0x400000U : bits + 0x7fffU + (bits >> 16 & 1U);
    return static_cast<std::uint16_t>(rounded >> 16);
  }

  std::uint16_t bits_;
};

CONVKIT_END_CORE
