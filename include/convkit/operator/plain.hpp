// Stages on stored values of any type: integer arithmetic, comparisons, selection and casts.
#pragma once

#include <cstdint>
#include <type_traits>

#include "fixed_math.hpp"

CONVKIT_BEGIN_OPERATORS

// Makes a stage of a function of scalars.
template <class Function>
struct each_value {
  Function function;

  template <class A, class To>
  CONVKIT_INLINE void apply(const A* a, To* to, isize count) const {
    run(to, count, a);
  }
  template <class A, class B, class To>
  CONVKIT_INLINE void apply(const A* a, const B* b, To* to, isize count) const {
    run(to, count, a, b);
  }
  template <class A, class B, class C, class To>
  CONVKIT_INLINE void apply(const A* a, const B* b, const C* c, To* to, isize count) const {
    run(to, count, a, b, c);
  }

 private:
  template <class To, class... From>
  CONVKIT_INLINE void run(To* to, isize count, const From*... from) const {
    constexpr isize batch = isize{4} * vec<std::int32_t>::lanes;
    isize i = 0;
    for (; vec<std::int32_t>::lanes > 1 && i + batch <= count; i += batch) {
      To results[batch];  // A loop that compilers vectorise, at any width of lane.
      for (isize j = 0; j < batch; ++j) results[j] = static_cast<To>(function(from[i + j]...));
      copy_bytes<sizeof results>(to + i, results);
    }
    for (; i < count; ++i) to[i] = static_cast<To>(function(from[i]...));
  }
};

// Integers wrap. Divisors are not zero, and exponents not negative.
enum class plainly {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  floor_modulo,
  power,
  maximum,
  minimum,
  less,
  less_equal,
  equal,
  not_equal,
};

// What is left of a / b, with the sign of a. Each subtraction is exact.
CONVKIT_NOINLINE inline float remainder_of(float a, float b) {
  const float size = b < 0 ? -b : b;
  float rest = a < 0 ? -a : a;
  if (!is_finite(a) || is_nan(b) || size == 0) return __builtin_nanf("");
  float step = size;
  while (step <= rest / 2) step *= 2;
  for (; rest >= size; step /= 2) {
    if (rest >= step) rest -= step;
  }
  return a < 0 ? -rest : rest;
}

template <class T>
CONVKIT_INLINE std::enable_if_t<std::is_integral_v<T>, T> remainder_of(T a, T b) {
  return b == -1 ? T{0} : static_cast<T>(a % b);
}

template <plainly Kind>
struct plain {
  template <class T>
  CONVKIT_INLINE auto operator()(T a, T b) const {
    using kind = plainly;
    // clang-format off
    if constexpr (Kind == kind::maximum) return a > b ? a : b;
    else if constexpr (Kind == kind::minimum) return a < b ? a : b;
    else if constexpr (Kind == kind::less) return a < b;
    else if constexpr (Kind == kind::less_equal) return a <= b;
    else if constexpr (Kind == kind::equal) return a == b;
    else if constexpr (Kind == kind::not_equal) return a != b;
    else if constexpr (Kind == kind::floor_modulo) return floor_modulo(a, b);
    else if constexpr (Kind == kind::floor_divide) return floor_divide(a, b);
    else return wrapping(a, b);
    // clang-format on
  }

 private:
  // Whether a quotient that was cut towards zero is above its floor.
  template <class T>
  CONVKIT_INLINE static bool is_above(T rest, T b) {
    return rest != 0 && (rest < 0) != (b < 0);
  }

  template <class T>
  CONVKIT_INLINE static T floor_modulo(T a, T b) {
    const T rest = remainder_of(a, b);
    return is_above(rest, b) ? static_cast<T>(rest + b) : rest;
  }

  template <class T>
  CONVKIT_INLINE static T floor_divide(T a, T b) {
    const T rest = remainder_of(a, b);
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(plain<plainly::divide>{}(a, b) - (is_above(rest, b) ? 1 : 0));
    } else {
      const float near = (a - rest) / b;
      const bool is_small = near > -0x1p23F && near < 0x1p23F;  // And not a NaN.
      if (!is_small) return a / b;
      return static_cast<float>(nearest_integer(near) - (is_above(rest, b) ? 1 : 0));
    }
  }

  template <class T>
  CONVKIT_INLINE static T wrapping(T a, T b) {
    using word = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
    auto x = static_cast<word>(+a);
    auto y = static_cast<word>(+b);
    if (Kind == plainly::add) return static_cast<T>(x + y);
    if (Kind == plainly::subtract) return static_cast<T>(x - y);
    if (Kind == plainly::multiply) return static_cast<T>(x * y);
    if (Kind == plainly::divide) return b == -1 ? static_cast<T>(0 - x) : static_cast<T>(a / b);
    word power = 1;
    for (; y != 0; y >>= 1, x *= x) power *= (y & 1) != 0 ? x : 1;
    return static_cast<T>(power);
  }
};

// The sum of two narrow integers of one scale, within a range.
struct saturating_sum {
  std::int32_t low, high;

  CONVKIT_INLINE std::int32_t operator()(std::int32_t a, std::int32_t b) const {
    return clamped(a + b, low, high);
  }
};

struct selection {
  template <class T>
  CONVKIT_INLINE T operator()(bool condition, T then, T otherwise) const {
    return condition ? then : otherwise;
  }
};

// A float that becomes an integer is cut towards zero, and saturates. A NaN gives zero.
template <class To>
struct cast {
  template <class From>
  CONVKIT_INLINE To operator()(From x) const {
    if constexpr (std::is_same_v<To, bool>) {
      return x != From{};
    } else if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
      constexpr auto highest =
          static_cast<To>(~std::uint64_t{0} >> (64 - 8 * sizeof(To) + std::is_signed_v<To>));
      constexpr To lowest = std::is_signed_v<To> ? -highest - 1 : 0;
      if (is_nan(x)) return 0;
      if (x >= static_cast<float>(highest)) return highest;
      return x <= static_cast<float>(lowest) ? lowest : static_cast<To>(x);
    } else {
      return static_cast<To>(x);
    }
  }
};

// A 64-bit sum at another scale, rounded once.
struct rescaled_once {
  scale_factor factor;  // The lower half of its multiplier is zero.

  CONVKIT_INLINE std::int32_t operator()(std::int64_t sum) const {
    return clamped(rescale_once(sum, factor.multiplier, factor.shift), INT16_MIN, INT16_MAX);
  }
};

// That of zero saturates, and that of a negative number is zero.
struct short_inverse_root {
  scale_factor factor;  // For roots that are times 2^20.

  CONVKIT_INLINE std::int32_t operator()(std::int32_t x) const {
    if (x <= 0) return x == 0 ? INT16_MAX : 0;
    const scale_factor root = inverse_root_of(x);
    const std::int32_t fine = high_product(1 << (20 - root.shift), root.multiplier);
    return lesser(rescale(fine, factor.multiplier, factor.shift, true), INT16_MAX);
  }
};

// The quotient of two quantised values, through the divisor's reciprocal.
struct quantized_quotient {
  std::int32_t a_zero_point, b_zero_point;
  scale_factor factor;
  integer_range output;

  CONVKIT_INLINE std::int32_t operator()(std::int32_t a, std::int32_t b) const {
    b -= b_zero_point;
    a = b < 0 ? a_zero_point - a : a - a_zero_point;
    const normalised divisor(static_cast<std::uint64_t>(b < 0 ? -b : b));
    const int headroom = __builtin_clrsb(a);
    const std::int32_t quotient = high_product(static_cast<std::int32_t>(a * (wide{1} << headroom)),
                                               reciprocal_of(divisor.mantissa));
    const int shift = factor.shift + divisor.exponent + headroom;
    const std::int32_t product = high_product(quotient, factor.multiplier);
    const wide level =
        shift < 0 ? product * (wide{1} << -shift) : shifted_away(product, lesser(shift, 62));
    return static_cast<std::int32_t>(clamped(level + output.zero_point, output.low, output.high));
  }
};

// Copies a tensor, or leaves it in place, unless one of its values is from `low` to `high`.
template <class T>
CONVKIT_NOINLINE status exclude(span<const T> from, span<T> to, same<T> low, same<T> high) {
  const auto count = static_cast<isize>(from.size());
  const status result = check_tensors(from, count, to, count, in_place::allowed);
  if (!result.ok()) return result;
  for (const T value : from) {
    if (value >= low && value <= high)
      return {status_code::invalid_argument, "an integer divisor is zero, or an exponent negative"};
  }
  for (std::size_t i = 0; i < from.size(); ++i) to[i] = from[i];
  return {};
}

CONVKIT_END_OPERATORS
