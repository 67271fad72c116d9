// The one way to the output. It gives a kernel either the output itself to store into, or a small
// block on the stack that it then finishes.
#pragma once

#include <cstdint>
#include <type_traits>

#include "finish.hpp"

CONVKIT_BEGIN_DETAIL

// Where a block of results goes. Its columns are filters from `slot` on, except in planar kernels.
struct place {
  isize offset, row_step, column_step;
  isize slot;
};

template <class Format>
class writer {
  using sum = typename Format::sum;
  using output = typename Format::output;
  using store = typename Format::store;

 public:
  using raw = raw_sum<sum>;
  static constexpr isize capacity = (!is_microcontroller  ? 4096
                                     : Format::is_integer ? 128
                                                          : 256) /
                                    bytes_of<raw>;

  CONVKIT_INLINE writer(output* to, const output* residual, const activation_fields& function,
                        const integer_stage& stage = {}, const requantizer& scales = {})
      : output_(to), residual_(residual), function_(function), stage_(stage), scales_(scales) {
    if constexpr (!Format::is_integer) activate_ = activator_for(function.kind);
  }

  // Whether kernels can store straight into the output.
  [[nodiscard]] CONVKIT_INLINE bool is_direct(isize column_step) const {
    return !std::is_same_v<output, std::int16_t> && column_step == 1 && residual_ == nullptr &&
           function_.is_clamp() &&
           (!Format::requantizes || is_microcontroller || stage_.vectorised);
  }

  // Has compute(store, first, count) produce all the rows, in pieces that start at multiples of
  // `granule`. That many rows, in whole vectors, must fit the capacity unless `direct`.
  template <class Compute>
  CONVKIT_INLINE void write(place to, isize rows, isize columns, isize granule, bool direct,
                            Compute compute) const {
    raw sums[capacity + Format::lanes];  // A kernel may be a vector wider than its block.
    const isize step = round_up(columns, Format::lanes);
    const isize batch = direct ? rows : rows_per_block(step, granule);
    const store target = direct ? direct_store(to, columns) : store::raw(sums, step, columns);
    for (isize first = 0; first < rows; first += batch) {
      const isize count = lesser(batch, rows - first);
      compute(target, first, count);
      if (direct) break;
      finish({sums, step, 1}, count, columns,
             {to.offset + first * to.row_step, to.row_step, to.column_step, to.slot});
    }
  }

  CONVKIT_INLINE void finish(matrix<raw> sums, isize rows, isize columns, place to) const {
    const unfinished<raw, output> block{sums,
                                        {output_ + to.offset, to.row_step, to.column_step},
                                        residual_ == nullptr ? nullptr : residual_ + to.offset,
                                        rows,
                                        columns};
    if constexpr (Format::is_integer) {
      finish_integers(block, stage_, scales_from(to.slot), function_);
    } else {
      finish_reals(block, activate_, function_.a, function_.b);
    }
  }

 private:
  // Prefers a count that also transposes in whole vectors.
  CONVKIT_INLINE static isize rows_per_block(isize step, isize granule) {
    const isize rows = quotient(capacity, step);
    const isize multiple =
        rows >= granule * vec<float>::lanes ? granule * vec<float>::lanes : granule;
    return quotient(rows, multiple) * multiple;
  }

  [[nodiscard]] CONVKIT_INLINE requantizer scales_from([[maybe_unused]] isize slot) const {
    if constexpr (Format::requantizes) {
      return {scales_.multipliers + slot, scales_.shifts + slot, scales_.table};
    }
    return {};
  }

  [[nodiscard]] CONVKIT_INLINE store direct_store([[maybe_unused]] place to,
                                                  [[maybe_unused]] isize columns) const {
    if constexpr (std::is_same_v<output, std::int16_t>) {
      return {};
    } else if constexpr (Format::requantizes) {
      const requantizer scales = scales_from(to.slot);
      return {output_ + to.offset, nullptr,       to.row_step,  columns,
              scales.multipliers,  scales.shifts, stage_.range, stage_.ties_away,
              stage_.vectorised};
    } else {
      const bounds<sum> limits{static_cast<sum>(function_.a), static_cast<sum>(function_.b),
                               function_.has_low(), function_.has_high()};
      return {output_ + to.offset, nullptr, to.row_step, columns, limits};
    }
  }

  output* output_;
  const output* residual_;
  const activation_fields& function_;
  integer_stage stage_;
  requantizer scales_;
  activator activate_ = nullptr;
};

CONVKIT_END_DETAIL
