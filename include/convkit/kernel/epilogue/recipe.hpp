// What `pack` works out about integer outputs, for the epilogue to follow.
#pragma once

#include <cstdint>
#include <type_traits>

#include "rescale.hpp"

CONVKIT_BEGIN_DETAIL

// A sum is rescaled, gains the zero point and is clamped to the range. Then it meets any table.
struct integer_recipe {
  integer_range range;
  std::uint8_t padding;  // The bits of the input's zero point.
  bool ties_away;
  bool vectorised;  // Whether `rescaler` takes every shift.
  bool has_table;
};

// A multiplier and a right shift.
struct scale_factor {
  std::int32_t multiplier, shift;
};

// A term is shifted left by `left_shift` bits, and then rescaled.
struct residual_term {
  std::int32_t left_shift;
  scale_factor factor;
};

inline constexpr int plane_offsets = 9;

// TensorFlow Lite's ADD: both terms are brought to one scale, and their total to the output's.
struct residual_recipe {
  residual_term larger, smaller;  // By their scales.
  std::int32_t larger_zero_point, smaller_zero_point;
  bool is_residual_larger;
  std::uint8_t plane_offset;  // Which of them, from 1, makes a `residual_plane` exact. Or else 0.
  std::uint8_t zeros[2];
  scale_factor of_total;
  integer_range range;  // The output's.
};

// For bytes, the total of both terms is
//   offset + (larger << 19) + slope * smaller + table[smaller + 128]
struct residual_line {
  std::int32_t slope, offset;
};

// These are copied whole into packed weights, where any padding would bring bytes of the stack.
static_assert(std::has_unique_object_representations_v<integer_range> &&
              std::has_unique_object_representations_v<residual_recipe>);

// What few layers have, so that the rest need not load it.
struct rare_recipe {
  bool has_residual;
  bool has_weight_zero_points;  // Whether the kernels' sums still lack their terms.
  bool has_offset_weights;      // Whether the kernels' weights differ from the caller's.
  bool has_unsigned_weights;
  bool needs_wide_totals;   // Whether a 16x8 sum could overflow 32 bits.
  bool has_plain_panels;    // Of the paired kernels.
  std::int8_t right_shift;  // Of fixed point,
  std::int8_t fraction;     // and its outputs' fractional bits.
  float from_scale;         // Of the 16-bit values that enter an activation,
  float to_scale;           // and of those that leave it.
  residual_recipe residual;
  residual_line line;  // Only for weight formats that hold their scales.
};

// The arrays of parameters. A filter's slot is its index in them.
struct filter_parameters {
  const std::int32_t* multipliers;
  const std::int32_t* shifts;
  const wide* wide_start;  // Null, unless sums add up in 64 bits and start here.
};

CONVKIT_END_DETAIL
