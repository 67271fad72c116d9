// IEEE 754 binary16, as a storage type.
#pragma once

#include <cstdint>

#include "real_math.hpp"

CONVKIT_BEGIN_CORE

class half {
 public:
  half() = default;
  // Rounds to nearest, ties to even.
  CONVKIT_ALWAYS_INLINE constexpr explicit half(float value)
      : bits_(encode(detail::bits_of(value))) {}

  [[nodiscard]] CONVKIT_ALWAYS_INLINE static constexpr half from_bits(std::uint16_t bits) {
    half result{};
    result.bits_ = bits;
    return result;
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr std::uint16_t bits() const { return bits_; }

  CONVKIT_ALWAYS_INLINE constexpr operator float() const {
    const std::uint32_t magnitude = bits_ & 0x7fffU;
    std::uint32_t result = (magnitude << 13) + rebias;
    if (magnitude >= infinity) result |= 0x7f800000U;
    if (magnitude < smallest_normal) {
      result = detail::bits_of(static_cast<float>(magnitude) * 0x1p-24F);
    }
    return detail::float_from_bits(result | (std::uint32_t{bits_} & 0x8000U) << 16);
  }

 private:
  static constexpr std::uint32_t infinity = 0x7c00;
  static constexpr std::uint32_t smallest_normal = 0x400;
  static constexpr std::uint32_t rebias = std::uint32_t{127 - 15} << 23;

  CONVKIT_ALWAYS_INLINE static constexpr std::uint32_t shift_to_even(std::uint32_t value,
                                                                     std::uint32_t count) {
    return (value + (1U << (count - 1)) - 1 + (value >> count & 1U)) >> count;
  }

  CONVKIT_ALWAYS_INLINE static constexpr std::uint16_t encode(std::uint32_t bits) {
    const std::uint32_t magnitude = bits & 0x7fffffffU;
    const std::uint32_t exponent = magnitude >> 23;
    std::uint32_t result = 0;
    if (magnitude > 0x7f800000U) {
      result = infinity | 0x200U;
    } else if (exponent > 112) {
      result = detail::lesser(shift_to_even(magnitude - rebias, 13), infinity);
    } else if (exponent > 100) {
      result = shift_to_even((magnitude & 0x7fffffU) | 0x800000U, 126 - exponent);
    }
    return static_cast<std::uint16_t>(result | (bits >> 16 & 0x8000U));
  }

  std::uint16_t bits_;
};

CONVKIT_END_CORE
