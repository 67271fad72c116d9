// The number types of one computation, as the kernels see them.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../simd/vec.hpp"

CONVKIT_BEGIN_DETAIL

// How a sum becomes an output.
enum class scaling {
  real,        // It is converted.
  raw,         // It is the output.
  per_filter,  // By each filter's multiplier and shift.
  shift,       // By one shift, in 64 bits.
};

// The type in which sums rest in memory.
template <class Sum>
using raw_sum = std::conditional_t<std::is_same_v<Sum, half>, float, Sum>;

// So many products of 16 bits by 8 fit a 32-bit sum.
inline constexpr isize most_16x8_products = 496;

// Fixed-point numbers arrive here as the integers that store them. Unsigned weights arrive less
// their zero point, or less 128.
template <class Input, class Weight, class Sum, class Output, scaling Scaling>
struct number_format {
  using input = Input;
  using weight = Weight;
  using sum = Sum;
  using output = Output;
  static constexpr scaling scales = Scaling;

  static constexpr isize lanes = vec<Sum>::lanes;
  static constexpr bool is_integer = Scaling != scaling::real;
  static constexpr bool requantizes = Scaling == scaling::per_filter;
  static constexpr bool sums_floats = std::is_same_v<Sum, float>;
  static constexpr bool sums_halves = std::is_same_v<Sum, half>;
  static constexpr bool has_zero_point = number<Input>::has_zero_point;
  static constexpr bool has_table = requantizes && number<Output>::has_table;
  static constexpr bool has_wide_totals = requantizes && number<Input>::has_wide_totals;

  static constexpr bool takes_residual = true;
  static constexpr bool takes_weight_zero_points = has_zero_point;
  static constexpr bool takes_repeats = true;  // Of the input, in the padding.
  // Whether the layer's sizes are constants, so that engines inline their helpers to fold them.
  static constexpr bool is_fixed = false;
};

// The same for a fixed layer, without the code for features that it does not use.
template <class Format, bool Residual, bool WeightZeroPoints, bool Repeats>
struct pared_format : Format {
  static constexpr bool takes_residual = Residual;
  static constexpr bool takes_weight_zero_points = WeightZeroPoints && Format::has_zero_point;
  static constexpr bool takes_repeats = Repeats;
  static constexpr bool is_fixed = true;
};

CONVKIT_END_DETAIL
