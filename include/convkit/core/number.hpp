// What the values of each public number type mean, and which types go with it.
#pragma once

#include <cstdint>
#include <type_traits>

#include "bfloat16.hpp"
#include "fixed_point.hpp"
#include "half.hpp"

CONVKIT_BEGIN_CORE
namespace detail {

enum class meaning {
  real,         // The value itself.
  quantized,    // scale * (value - zero point), as a `quantization` gives them.
  fixed_point,  // value / 2^fraction
  raw_sum,      // A sum of quantised products. It is an output only.
};

// For kernels whose instructions take either 8-bit integer.
template <class T>
inline constexpr bool is_byte = std::is_same_v<T, std::int8_t> || std::is_same_v<T, std::uint8_t>;

// The defaults, which each type's traits override. They add a `name`, for packed weights' tags.
template <class T, meaning Meaning>
struct number_traits {
  static constexpr meaning kind = Meaning;
  static constexpr int fraction = 0;
  using stored = T;  // As the kernels see it.
  using sum = float;
  // What `pack` takes. Where the two differ, it takes either.
  using weight = T;
  using other_weight = T;
  using bias = T;
  using other_bias = T;

  // Whether inputs and weights may have zero points.
  static constexpr bool has_zero_point = false;
  // Whether it has so few values that an activation is a table.
  static constexpr bool has_table = false;
  // Whether a whole sum may be too large for `sum`, so that passes add up in 64 bits.
  static constexpr bool has_wide_totals = false;
  // Whether requantising to it may round once, rather than twice.
  static constexpr bool may_round_once = false;

  // Whether a layer can turn this type into Out.
  template <class Out>
  static constexpr bool gives = std::is_same_v<Out, T> || std::is_same_v<Out, float>;
};

// A type that is no number behaves as float, so that one static_assert is its only error.
template <class T>
struct number : number_traits<float, meaning::real> {
  static constexpr const char* name = "none";

  template <class Out>
  static constexpr bool gives = false;
};

template <>
struct number<float> : number_traits<float, meaning::real> {
  static constexpr const char* name = "float";
};
template <>
struct number<half> : number_traits<half, meaning::real> {
  static constexpr const char* name = "half";
};
template <>
struct number<bfloat16> : number_traits<bfloat16, meaning::real> {
  static constexpr const char* name = "bfloat16";
};

// The 16-bit output of an int8 layer, in the gates of a compiled model.
struct gate_level {
  std::int16_t value;
};

template <class T>
struct quantized_byte : number_traits<T, meaning::quantized> {
  using sum = std::int32_t;
  using other_weight = std::int8_t;
  using bias = std::int32_t;
  using other_bias = std::int32_t;
  static constexpr bool has_zero_point = true;
  static constexpr bool has_table = true;

  template <class Out>
  static constexpr bool gives = std::is_same_v<Out, T> || std::is_same_v<Out, std::int32_t> ||
                                std::is_same_v<Out, gate_level>;
};

template <>
struct number<std::int8_t> : quantized_byte<std::int8_t> {
  static constexpr const char* name = "int8";
};
template <>
struct number<std::uint8_t> : quantized_byte<std::uint8_t> {
  static constexpr const char* name = "uint8";
};

template <>
struct number<std::int16_t> : number_traits<std::int16_t, meaning::quantized> {
  static constexpr const char* name = "int16";
  using sum = std::int32_t;  // Of one pass.
  using weight = std::int8_t;
  using other_weight = std::int8_t;
  using bias = std::int64_t;
  using other_bias = std::int32_t;
  static constexpr bool has_wide_totals = true;
  static constexpr bool may_round_once = true;

  template <class Out>
  static constexpr bool gives = std::is_same_v<Out, std::int16_t>;
};

template <>
struct number<std::int32_t> : number_traits<std::int32_t, meaning::raw_sum> {
  static constexpr const char* name = "int32";

  template <class Out>
  static constexpr bool gives = false;
};

template <class Raw, int Fraction>
struct number<fixed_point<Raw, Fraction>>
    : number_traits<fixed_point<Raw, Fraction>, meaning::fixed_point> {
  static constexpr const char* name = "fixed point";
  static constexpr int fraction = Fraction;
  using stored = Raw;
  using sum = std::conditional_t<is_byte<Raw>, std::int32_t, std::int64_t>;

  template <class Out>
  static constexpr bool gives = number<Out>::kind == meaning::fixed_point &&
                                (is_byte<Raw> || !is_byte<typename number<Out>::stored>);
};

template <class T, class Out>
inline constexpr bool is_supported = number<T>::template gives<Out>;

template <class T>
inline constexpr bool is_quantized = number<T>::kind == meaning::quantized;

template <class T>
inline constexpr std::size_t weight_bytes_of = sizeof(typename number<T>::weight);

// The range of a stored integer of up to 32 bits.
template <class Stored>
inline constexpr auto highest_of = static_cast<std::int32_t>(
    (1ULL << (8 * sizeof(Stored) - (std::is_signed_v<Stored> ? 1 : 0))) - 1);
template <class Stored>
inline constexpr std::int32_t lowest_of = std::is_signed_v<Stored> ? -highest_of<Stored> - 1 : 0;

// A number as the packer reads it: a real one as a float, and any other as its stored integer.
template <class T>
CONVKIT_ALWAYS_INLINE constexpr auto value_of(T x) {
  if constexpr (std::is_integral_v<T>) {
    return +x;
  } else if constexpr (number<T>::kind == meaning::fixed_point) {
    return +x.raw();
  } else {
    return static_cast<float>(x);
  }
}

}  // namespace detail
CONVKIT_END_CORE
