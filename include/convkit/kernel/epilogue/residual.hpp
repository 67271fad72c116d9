// Adds a quantised residual to a block of quantised values, as TensorFlow Lite's ADD does.
#pragma once

#include <cstdint>

#include "finish.hpp"
#include "store.hpp"

CONVKIT_BEGIN_DETAIL

// One factor for all the lanes.
struct uniform_scale {
  std::int32_t multipliers[vec<std::int32_t>::lanes], shifts[vec<std::int32_t>::lanes];

  CONVKIT_INLINE explicit uniform_scale(scale_factor factor) {
    vec<std::int32_t>::broadcast(factor.multiplier).store(multipliers);
    vec<std::int32_t>::broadcast(factor.shift).store(shifts);
  }
  [[nodiscard]] CONVKIT_INLINE rescaler<rounding::ties_away> vectorised() const {
    return {multipliers, shifts};
  }
};

// Multiplies all the lanes by one factor, as `rescale` does with ties away from zero.
class vector_factor {
  using vector = vec<std::int32_t>;

 public:
  CONVKIT_INLINE explicit vector_factor(scale_factor factor)
      : factor_(factor),
        quick_(uniform_scale({factor.multiplier, greater(factor.shift, 1)}).vectorised()) {}

  [[nodiscard]] CONVKIT_INLINE bool is_quick() const { return factor_.shift > 0; }
  // It needs `is_quick`.
  [[nodiscard]] CONVKIT_INLINE vector quickly(vector x) const { return quick_.apply(x); }

  [[nodiscard]] CONVKIT_INLINE vector operator()(vector x) const {
    if (is_quick()) return quickly(x);
    std::int32_t values[vector::lanes];
    x.store(values);
    const uniform_scale lanes(factor_);
    rescale_each<false>(values, 1, vector::lanes, lanes.multipliers, lanes.shifts,
                        rounding::ties_away);
    return vector::load(values);
  }

 private:
  scale_factor factor_;
  rescaler<rounding::ties_away> quick_;
};

// The term with the larger scale has a ratio of a half, which is only a shift.
template <class Stored>
class quantized_adder {
  using vector = vec<std::int32_t>;

 public:
  CONVKIT_INLINE quantized_adder(matrix<const Stored> own, std::int32_t own_zero_point,
                                 matrix<const Stored> residual, const residual_stage& add)
      : quantized_adder(add.of_sum.widening > add.of_residual.widening,
                        {own, own_zero_point, add.of_sum},
                        {residual, add.zero_point, add.of_residual}, add) {}

  // Each writes some columns of all the rows. This one needs them adjacent in both terms, and
  // `has_panels`.
  CONVKIT_INLINE void add_panels(matrix<Stored> to, isize rows, isize columns) const {
    const Stored* larger = larger_.values.data;
    const Stored* smaller = smaller_.values.data;
    for (;; larger += larger_.values.row_step, smaller += smaller_.values.row_step,
            to.data += to.row_step) {
      isize c = 0;
      do {
        store_panel(to.data + c, range_, [&](isize at) CONVKIT_INLINE_LAMBDA {
          return of_total_.quickly(
              total(vector::load(larger + c + at), vector::load(smaller + c + at)));
        });
      } while ((c += panel_columns) < columns);
      if (--rows == 0) return;
    }
  }

  CONVKIT_INLINE void add_any(matrix<Stored> to, isize rows, range columns) const {
    for (isize c = columns.first; c < columns.last; c += vector::lanes) {
      const isize count = columns.last - c;
      for (isize r = 0; r < rows; ++r) {
        const vector sum = total(load_row(as<std::int32_t>{}, larger_.values, r, c, count),
                                 load_row(as<std::int32_t>{}, smaller_.values, r, c, count));
        store_up_to(range_.place(of_total_(sum)), to.at(r, c), count);
      }
    }
  }

  [[nodiscard]] CONVKIT_INLINE bool has_panels() const { return of_total_.is_quick(); }

 private:
  struct term {
    matrix<const Stored> values;
    std::int32_t zero_point;
    residual_term scale;
  };

  CONVKIT_INLINE quantized_adder(bool is_ordered, term a, term b, const residual_stage& add)
      : larger_(is_ordered ? a : b),
        smaller_(is_ordered ? b : a),
        range_(add.range),
        of_smaller_(uniform_scale(smaller_.scale.factor).vectorised()),
        of_total_(add.of_total) {}

  [[nodiscard]] CONVKIT_INLINE vector total(vector larger, vector smaller) const {
    return ((larger - vector::broadcast(larger_.zero_point)) << (larger_.scale.widening - 2)) +
           of_smaller_.apply((smaller - vector::broadcast(smaller_.zero_point))
                             << smaller_.scale.widening);
  }

  term larger_, smaller_;
  integer_range range_;
  rescaler<rounding::ties_away> of_smaller_;
  vector_factor of_total_;
};

// Writes to the output if its columns are adjacent, and otherwise over the block's own values.
template <class Stored>
CONVKIT_NOINLINE void add_quantized(const unfinished<Stored, Stored>& job, std::int32_t zero_point,
                                    const residual_stage& stage) {
  const unfinished<Stored, Stored> block = job;
  const quantized_adder<Stored> adder({block.sums.data, block.sums.row_step, 1}, zero_point,
                                      block.residuals(), stage);
  const bool is_adjacent = block.output.column_step == 1;
  const isize whole =
      is_adjacent && adder.has_panels() && !wants_least_code ? block.columns & -panel_columns : 0;
  if (whole > 0) adder.add_panels(block.output, block.rows, whole);
  adder.add_any(is_adjacent ? block.output : block.sums, block.rows, {whole, block.columns});
}

CONVKIT_END_DETAIL
