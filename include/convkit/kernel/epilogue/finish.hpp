// Takes a block of raw sums to the output, for what a tile's own store does not do: the residual,
// activations beyond a clamp, and channels that are not adjacent. This file has what is not
// requantised.
#pragma once

#include <cstdint>
#include <utility>

#include "../copy.hpp"
#include "activate.hpp"
#include "recipe.hpp"

CONVKIT_BEGIN_DETAIL

// The sums are raw or requantised. Their rows follow each other, with room for whole vectors. They
// are overwritten.
template <class Sum, class Output>
struct unfinished {
  matrix<Sum> sums;
  matrix<Output> output;
  const Output* residual;  // Null, or laid out like the output.
  isize rows, columns;

  // The same as one long row, if nothing lies between the rows.
  [[nodiscard]] CONVKIT_INLINE unfinished merged() const {
    const bool is_dense = !machine::small_code && output.column_step == 1 &&
                          output.row_step == columns && sums.row_step == columns;
    const isize length = rows * columns;
    return is_dense
               ? unfinished{{sums.data, length, 1}, {output.data, length, 1}, residual, 1, length}
               : *this;
  }

  // The same, once its values have been narrowed in place.
  template <class Narrow>
  [[nodiscard]] CONVKIT_INLINE unfinished<Narrow, Output> holding() const {
    return {
        {reinterpret_cast<Narrow*>(sums.data), sums.row_step, 1}, output, residual, rows, columns};
  }

  [[nodiscard]] CONVKIT_INLINE matrix<const Output> residuals() const {
    return {residual, output.row_step, output.column_step};
  }
};

// One vector of a row, with zeros after the first `count` columns.
template <class Sum, class Stored>
CONVKIT_INLINE vec<Sum> load_row(as<Sum> type, matrix<const Stored> from, isize row, isize column,
                                 isize count) {
  if (from.column_step == 1 && count >= vec<Sum>::lanes)
    return vec<Sum>::load(from.at(row, column));
  if (from.column_step == 1 && !wants_least_code)
    return load_lanes(type, from.at(row, column), {0, count});
  return gather_lanes(type, from.at(row, column), from.column_step, {0, count});
}

template <class Output>
CONVKIT_NOINLINE void finish_reals(const unfinished<float, Output>& job, activator activate,
                                   float a, float b) {
  const unfinished<float, Output> block = job;
  for (isize r = 0; block.residual != nullptr && r < block.rows; ++r) {
    for (isize c = 0; c < block.columns; c += vec<float>::lanes) {
      (vec<float>::load(block.sums.at(r, c)) +
       load_row(as<float>{}, block.residuals(), r, c, block.columns - c))
          .store(block.sums.at(r, c));
    }
  }
  if (activate != nullptr) activate(block.sums.data, 1, 0, block.rows * block.sums.row_step, a, b);
  copy_block(matrix<const float>{block.sums.data, block.sums.row_step, 1}, block.output, block.rows,
             block.columns);
}

// The last `count` values of each row, which are less than a vector.
CONVKIT_INLINE void activate_ends(matrix<float> ends, isize rows, isize count, activator activate,
                                  float a, float b) {
  constexpr isize lanes = vec<float>::lanes;
  constexpr isize batch = 16;
  float values[batch * lanes];
  for (isize first = 0; first < rows; first += batch) {
    const isize some = lesser(batch, rows - first);
    for (isize r = 0; r < some; ++r)
      load_lanes(as<float>{}, ends.at(first + r, 0), {0, count}).store(values + r * lanes);
    activate(values, 1, 0, some * lanes, a, b);
    for (isize r = 0; r < some; ++r)
      store_first(vec<float>::load(values + r * lanes), ends.at(first + r, 0), count);
  }
}

// For outputs whose columns are adjacent.
CONVKIT_INLINE void activate_in_place(matrix<float> stored, isize rows, isize columns,
                                      activator activate, float a, float b) {
  if (stored.row_step == columns) columns *= std::exchange(rows, 1);
  const isize whole = columns & -vec<float>::lanes;
  if (whole > 0) activate(stored.data, rows, stored.row_step, whole, a, b);
  if (whole < columns)
    activate_ends({stored.data + whole, stored.row_step, 1}, rows, columns - whole, activate, a, b);
}

// In the arithmetic of the outputs themselves, whose columns are adjacent.
template <class T>
CONVKIT_NOINLINE void hard_swish_in_place(matrix<T> stored, isize rows, isize columns) {
  if (stored.row_step == columns) columns *= std::exchange(rows, 1);
  const isize whole = columns & -vec<T>::lanes;
  for (isize r = 0; r < rows; ++r) {
    T* const row = stored.at(r, 0);
    for (isize c = 0; c < whole; c = opaque(c + vec<T>::lanes))
      hard_swish_of(vec<T>::load(row + c)).store(row + c);
    if (whole < columns)
      store_first(hard_swish_of(load_first(as<T>{}, row + whole, columns - whole)), row + whole,
                  columns - whole);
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

// For raw sums, and 16-bit fixed point.
template <class Sum, class Output>
CONVKIT_COMPACT void finish_shifted(const unfinished<Sum, Output>& job, integer_range bounds,
                                    [[maybe_unused]] const rare_recipe& rare,
                                    [[maybe_unused]] const activation_fields& function) {
  constexpr bool is_raw = number<Output>::kind == meaning::raw_sum;
  const unfinished<Sum, Output> block = job;
  for (isize r = 0; r < block.rows; ++r) {
    for (isize c = 0; c < block.columns; ++c) {
      Output* const target = block.output.at(r, c);
      wide total = *block.sums.at(r, c);
      if constexpr (!is_raw) total = shift_rounding(total, rare.right_shift);
      if (block.residual != nullptr) total += block.residual[target - block.output.data];
      auto value = static_cast<std::int32_t>(clamped(total, bounds.low, bounds.high));
      if constexpr (!is_raw) {
        if (!function.is_clamp()) value = activate_fixed(function, value, rare.fraction, 32767);
      }
      *target = static_cast<Output>(value);
    }
  }
}

CONVKIT_END_DETAIL
