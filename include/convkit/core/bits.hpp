// The bits of a floating-point number, in constant expressions too.
#pragma once

#include <cstdint>
#include <type_traits>

#include "config.hpp"

CONVKIT_BEGIN_CORE
namespace detail {

template <class To, class From>
CONVKIT_ALWAYS_INLINE To bit_cast(From from) {
  // NOLINTBEGIN(bugprone-sizeof-expression): a pointer's own size is meant.
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
  // NOLINTEND(bugprone-sizeof-expression)
  return to;
}

template <class Real>
struct ieee754 {
  static constexpr bool is_single = std::is_same_v<Real, float>;
  using bits = std::conditional_t<is_single, std::uint32_t, std::uint64_t>;

#if __has_builtin(__builtin_bit_cast)
  CONVKIT_ALWAYS_INLINE static constexpr bits encode(Real x) { return __builtin_bit_cast(bits, x); }
  CONVKIT_ALWAYS_INLINE static constexpr Real decode(bits x) { return __builtin_bit_cast(Real, x); }
#else
  // GCC 10 cannot reinterpret bits in a constant expression, but it folds these functions there.
  static constexpr int fraction_bits = is_single ? 23 : 52;
  static constexpr int least_exponent = is_single ? -126 : -1022;
  static constexpr bits one = bits{1} << fraction_bits;
  static constexpr bits sign = ~(~bits{0} >> 1);
  static constexpr bits infinity = sign - one;

  CONVKIT_ALWAYS_INLINE static constexpr bits encode(Real x) {
    if (!__builtin_is_constant_evaluated()) return bit_cast<bits>(x);
    const bits negative = __builtin_signbit(x) ? sign : 0;
    if (__builtin_isnan(x)) return negative | infinity | one / 2;
    if (__builtin_isinf(x)) return negative | infinity;
    const double size = __builtin_fabs(static_cast<double>(x));
    const bool is_normal = size >= __builtin_ldexp(1, least_exponent);
    const int exponent = is_normal ? __builtin_ilogb(size) : least_exponent;
    const auto significand = static_cast<bits>(__builtin_ldexp(size, fraction_bits - exponent));
    return negative + static_cast<bits>(exponent - least_exponent) * one + significand;
  }

  CONVKIT_ALWAYS_INLINE static constexpr Real decode(bits x) {
    if (!__builtin_is_constant_evaluated()) return bit_cast<Real>(x);
    const bits rest = x & ~sign;
    double size = rest > infinity ? __builtin_nan("") : __builtin_inf();
    if (rest < infinity) {
      const bits doublings = rest < one ? 0 : rest / one - 1;
      size = __builtin_ldexp(static_cast<double>(rest - doublings * one),
                             static_cast<int>(doublings) + least_exponent - fraction_bits);
    }
    return static_cast<Real>(x >= sign ? -size : size);
  }
#endif
};

template <class Real>
CONVKIT_ALWAYS_INLINE constexpr auto bits_of(Real value) {
  return ieee754<Real>::encode(value);
}

CONVKIT_ALWAYS_INLINE constexpr float float_from_bits(std::uint32_t bits) {
  return ieee754<float>::decode(bits);
}

}  // namespace detail
CONVKIT_END_CORE
