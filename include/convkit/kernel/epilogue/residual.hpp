// Adds a quantised residual to a block of quantised values, as TensorFlow Lite's ADD does.
#pragma once

#include <cstdint>

#include "residual_plane.hpp"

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

  [[nodiscard]] CONVKIT_INLINE vector operator()(vector x) const {
    if (factor_.shift > 0) return quick_.apply(x);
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

// The sum of both terms at the finer scale. The larger's ratio is a half, which is only a shift.
template <class Stored>
struct residual_terms {
  using vector = vec<std::int32_t>;

  matrix<const Stored> larger, smaller;

  CONVKIT_INLINE residual_terms(const unfinished<Stored, Stored>& block, const residual_recipe& add)
      : larger(add.is_residual_larger ? block.residuals() : own(block)),
        smaller(add.is_residual_larger ? own(block) : block.residuals()),
        of_larger_{add.larger_zero_point, add.larger.left_shift},
        of_smaller_{add.smaller_zero_point, add.smaller.left_shift},
        ratio_(uniform_scale(add.smaller.factor).vectorised()) {}

  [[nodiscard]] CONVKIT_INLINE vector total(vector of_larger, vector of_smaller) const {
    return ((of_larger - vector::broadcast(of_larger_.zero_point)) << (of_larger_.left_shift - 2)) +
           ratio_.apply((of_smaller - vector::broadcast(of_smaller_.zero_point))
                        << of_smaller_.left_shift);
  }

 private:
  CONVKIT_INLINE static matrix<const Stored> own(const unfinished<Stored, Stored>& block) {
    return {block.sums.data, block.sums.row_step, 1};
  }

  struct {
    std::int32_t zero_point, left_shift;
  } of_larger_, of_smaller_;
  rescaler<rounding::ties_away> ratio_;
};

// The first columns, in whole panels, of a block whose output has them adjacent. The total's factor
// must shift right.
template <class Stored>
CONVKIT_NOINLINE void add_panels(const unfinished<Stored, Stored>& block,
                                 const residual_recipe& add, isize columns) {
  using vector = vec<std::int32_t>;
  residual_terms<Stored> terms(block, add);
  const auto of_total = uniform_scale(add.of_total).vectorised();
  const integer_range bounds = add.range;
  matrix<Stored> to = block.output;
  for (isize rows = block.rows;; to.data += to.row_step) {
    isize c = 0;
    do {
      store_panel(to.data + c, bounds, [&](isize at) CONVKIT_INLINE_LAMBDA {
        return of_total.apply(terms.total(vector::load(terms.larger.data + c + at),
                                          vector::load(terms.smaller.data + c + at)));
      });
    } while ((c += panel_columns) < columns);
    if (--rows == 0) return;
    terms.larger.data += terms.larger.row_step;
    terms.smaller.data += terms.smaller.row_step;
  }
}

// The columns from `first` on, of any block.
template <class Stored>
CONVKIT_NOINLINE void add_columns(const unfinished<Stored, Stored>& block,
                                  const residual_recipe& add, isize first) {
  const residual_terms<Stored> terms(block, add);
  const vector_factor of_total(add.of_total);
  const integer_range bounds = add.range;
  const matrix<Stored> to = block.output.column_step == 1 ? block.output : block.sums;
  for (isize c = first, rows = block.rows; c < block.columns; c += vec<std::int32_t>::lanes) {
    const isize count = block.columns - c;
    for (isize r = 0; r < rows; ++r) {
      const auto sum = terms.total(load_row(as<std::int32_t>{}, terms.larger, r, c, count),
                                   load_row(as<std::int32_t>{}, terms.smaller, r, c, count));
      store_up_to(bounds.place(of_total(sum)), to.at(r, c), count);
    }
  }
}

// Writes to the output if its columns are adjacent, and otherwise over the block's own values.
template <class Stored>
CONVKIT_INLINE void add_quantized(const unfinished<Stored, Stored>& block,
                                  const residual_recipe& add) {
  isize whole = 0;
  if (block.output.column_step == 1 && add.of_total.shift > 0 && !wants_least_code) {
    if constexpr (has_planes<Stored>) {
      if (add.plane_offset > 0) whole = add_by_plane(block, add);
    }
    if (whole == 0) {
      whole = block.columns & -panel_columns;
      if (whole > 0) add_panels(block, add, whole);
    }
  }
  if (whole < block.columns) add_columns(block, add, whole);
}

CONVKIT_END_DETAIL
