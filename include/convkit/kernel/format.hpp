// The number types of one computation, as the kernels see them.
#pragma once

#include <cstdint>
#include <type_traits>

#include "tile_store.hpp"

CONVKIT_BEGIN_DETAIL

template <class Sum, class Output>
struct store_for : identity<clamp_store<Sum, Output>> {};
template <>
struct store_for<std::int32_t, std::int8_t> : identity<requantize_store> {};
template <class Sum>
struct store_for<Sum, std::int16_t> : identity<finished_store<Sum>> {};

// Fixed-point numbers arrive here as the integers that store them.
template <class Input, class Sum, class Output>
struct format {
  using input = Input;
  using sum = Sum;
  using output = Output;
  using store = typename store_for<Sum, Output>::type;

  static constexpr isize lanes = vec<Sum>::lanes;
  static constexpr bool is_integer = std::is_integral_v<Sum>;
  static constexpr bool sums_floats = std::is_same_v<Sum, float>;
  static constexpr bool has_zero_point = std::is_same_v<Input, std::int8_t>;
  static constexpr bool requantizes = std::is_same_v<Output, std::int8_t>;
};

template <class Format>
using dot_of = dot<typename Format::input, typename Format::sum>;

CONVKIT_END_DETAIL
