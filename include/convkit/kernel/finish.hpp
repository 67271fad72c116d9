// Takes a block of raw sums to the output, for what a tile's own store does not do: the residual,
// activations beyond a clamp, and channels that are not adjacent.
#pragma once

#include <cstdint>
#include <type_traits>

#include "activate.hpp"
#include "copy.hpp"
#include "format.hpp"

CONVKIT_BEGIN_DETAIL

// What `pack` works out about integer outputs. A sum is rescaled and gains the zero point and the
// residual; then it is clamped to the range, and meets any other activation.
struct integer_stage {
  int8_range range;
  std::int16_t right_shift;  // Of 16-bit outputs. Those of 8 bits have one per filter.
  std::int16_t fraction;     // Likewise.
  std::int8_t input_zero_point;
  bool ties_away;
  bool vectorised;  // Whether `rescaler` takes every filter's shift.
};

// The parameters of int8 outputs. A filter's slot is its index in such arrays.
struct requantizer {
  const std::int32_t* multipliers;
  const std::int32_t* shifts;
  const std::int8_t* table;  // Indexed from -128. Null for a clamp.
};

// The rows of `sums` follow each other, with room for whole vectors. They are overwritten.
template <class Sum, class Output>
struct unfinished {
  matrix<Sum> sums;
  matrix<Output> output;
  const Output* residual;  // Null, or laid out like the output.
  isize rows, columns;
};

template <class Output>
CONVKIT_NOINLINE void finish_reals(const unfinished<float, Output>& block, activator activate,
                                   float a, float b) {
  constexpr isize lanes = vec<float>::lanes;
  const matrix<const Output> residual{block.residual, block.output.row_step,
                                      block.output.column_step};
  for (isize r = 0; residual.data != nullptr && r < block.rows; ++r) {
    for (isize c = 0; c < block.columns; c += lanes) {
      const isize count = lesser(lanes, block.columns - c);
      const vec<float> extra =
          residual.column_step == 1
              ? load_up_to(residual.at(r, c), count)
              : gather_lanes(as<float>{}, residual.at(r, c), residual.column_step, {0, count});
      (vec<float>::load(block.sums.at(r, c)) + extra).store(block.sums.at(r, c));
    }
  }
  if (activate != nullptr) activate(block.sums.data, block.rows * block.sums.row_step, a, b);
  copy_block(matrix<const float>{block.sums.data, block.sums.row_step, 1}, block.output, block.rows,
             block.columns);
}

// Rescales `count` sums in place, and perhaps the rest of their last vector.
inline void rescale_row(std::int32_t* sums, isize count, const integer_stage& stage,
                        const requantizer& scales) {
  using vector = vec<std::int32_t>;
  if (is_microcontroller || !stage.vectorised) {
    rescale_each(sums, 1, count, scales.multipliers, scales.shifts, stage.ties_away);
    return;
  }
  for (isize i = 0; i < count; i += vector::lanes) {
    const rescaler<vector> scale(scales.multipliers + i, scales.shifts + i);
    const vector x = vector::load(sums + i);
    (stage.ties_away ? scale.apply<true>(x) : scale.apply<false>(x)).store(sums + i);
  }
}

// Rounds ties up. Only 32-bit sums are ever shifted left.
constexpr wide shift_rounding(wide sum, int right_shift) {
  if (right_shift <= 0) return sum * (wide{1} << -right_shift);
  return ((sum >> (right_shift - 1)) + 1) >> 1;
}

// The activation of a fixed-point number, rounded with ties up and saturated to `limit`.
constexpr std::int32_t activate_fixed(const activation_fields& function, std::int32_t raw,
                                      int fraction, std::int32_t limit) {
  const double one = 1 << fraction;
  const double scaled = clamped(evaluate(function, raw / one) * one, -limit - 1, limit);
  return static_cast<std::int32_t>(scaled + limit + 1.5) - limit - 1;
}

template <class Sum, class Output>
CONVKIT_COMPACT void finish_integers(const unfinished<Sum, Output>& job, integer_stage stage,
                                     requantizer scales,
                                     [[maybe_unused]] const activation_fields& function) {
  const unfinished<Sum, Output> block = job;
  for (isize r = 0; r < block.rows; ++r) {
    Sum* const sums = block.sums.at(r, 0);
    if constexpr (sizeof(Output) == 1) rescale_row(sums, block.columns, stage, scales);
    for (isize c = 0; c < block.columns; ++c) {
      Output* const target = block.output.at(r, c);
      wide total = sums[c];
      if constexpr (sizeof(Output) == 2) total = shift_rounding(total, stage.right_shift);
      if (block.residual != nullptr) total += block.residual[target - block.output.data];
      auto value = static_cast<std::int32_t>(
          clamped(total + stage.range.zero_point, stage.range.low, stage.range.high));
      if constexpr (sizeof(Output) == 2) {
        if (!function.is_clamp()) value = activate_fixed(function, value, stage.fraction, 32767);
      }
      const bool has_table = sizeof(Output) == 1 && scales.table != nullptr;
      *target = has_table ? scales.table[value + 128] : static_cast<Output>(value);
    }
  }
}

CONVKIT_END_DETAIL
