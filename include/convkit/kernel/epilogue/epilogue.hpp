// The one way to the output. It gives a kernel either the output itself to store into, or a small
// block on the stack that it then finishes. The block holds raw sums, or requantised ones if the
// kernel's own store can make those.
#pragma once

#include <cstdint>
#include <type_traits>

#include "requantize.hpp"

CONVKIT_BEGIN_DETAIL

// Where a block of results goes. Its columns are filters from `slot` on, except in planar kernels.
struct place {
  isize offset, row_step, column_step;
  isize slot;
};

// What an engine asks to have written.
struct block_shape {
  isize rows, columns;
  isize granule;     // The rows come in pieces that start at multiples of this, if it fits.
  isize passes = 1;  // How many partial sums make up each result.
};

template <class Format>
struct epilogue {
  using sum = typename Format::sum;
  using store = store_of<Format>;
  using raw = raw_sum<sum>;
  using total = std::conditional_t<Format::has_wide_totals, wide, raw>;

  // At least a Winograd tile of the widest panel, and two rows of it in each half.
  static constexpr isize capacity =
      greater(machine::stack_block_bytes * (machine::small_code && !Format::is_integer ? 2 : 1) /
                  bytes_of<total>,
              (Format::is_integer ? 4 : 10) * (registers<sum> >= 32 ? 4 : 2) * Format::lanes);

  typename Format::output* output;
  const typename Format::output* residual;  // Null, or laid out like the output.
  activation_fields function;
  activator activate;  // Of real and 16-bit values. Null for none.
  integer_stage stage;
  const rare_stage* rare;
  filter_parameters filters;
  const std::uint8_t* table;

  [[nodiscard]] CONVKIT_INLINE bool is_wide() const {
    return Format::has_wide_totals && filters.wide_start != nullptr;
  }

  // Whether a store could add the residual to every panel of so many filters.
  static constexpr bool may_add(isize filters) {
    return store::adds_partly || filters % Format::lanes == 0;
  }

  // Whether kernels can store straight into the output, if their sums are whole.
  [[nodiscard]] CONVKIT_INLINE bool is_direct(isize column_step, bool adds = false) const {
    return Format::scales != scaling::shift && column_step == 1 &&
           (!has_residual() || (adds && adds_directly)) &&
           (Format::has_table || activates_in_place || function.is_clamp()) && !is_wide();
  }

  // Has compute(store, first, count, pass) produce each pass of all the rows. Only one of the
  // passes may hold the start of the sums.
  template <class Compute>
  CONVKIT_INLINE void write(place to, block_shape shape, bool direct, Compute compute) const {
    if (direct && !machine::small_code) {
      write_direct(to, shape.rows, shape.columns, [&](const store& target) CONVKIT_INLINE_LAMBDA {
        compute(target, 0, shape.rows, 0);
      });
    } else {
      write_in_blocks(to, shape, direct && machine::small_code, compute);
      look_up(to, shape.rows, shape.columns);
    }
  }

  // Has compute(store) produce all the rows in one pass. It needs `is_direct`.
  template <class Compute>
  CONVKIT_INLINE void write_direct(place to, isize rows, isize columns, Compute compute) const {
    compute(direct_store(to, columns));
    revisit(to, rows, columns);
  }

  // Applies what a direct store leaves undone: a table, or an activation beyond a clamp.
  CONVKIT_INLINE void revisit(place to, isize rows, isize columns) const {
    look_up(to, rows, columns);
    if constexpr (activates_in_place) {
      if (!function.is_clamp())
        activate_in_place({output + to.offset, to.row_step, 1}, rows, columns, activate, function.a,
                          function.b);
    }
  }

  // Writes one result, from its whole sum.
  CONVKIT_INLINE void write_one(place to, total value) const {
    total totals[greater(Format::lanes, vec<float>::lanes)]{value};
    raw sums[greater(Format::lanes, vec<float>::lanes)]{};
    finish(totals, {sums, Format::lanes, 1}, 1, 1, to, activate);
    look_up(to, 1, 1);
  }

 private:
  using output_type = typename Format::output;
  static constexpr bool adds_directly =
      store::can_add && Format::sums_floats && !machine::small_code;
  // Only where the output holds a sum unrounded.
  static constexpr bool activates_in_place = adds_directly;

  [[nodiscard]] CONVKIT_INLINE bool has_residual() const {
    return Format::takes_residual && residual != nullptr;
  }

  [[nodiscard]] CONVKIT_INLINE bool adds_quantized() const {
    return has_residual() && rare->has_residual;
  }

  // Whether whole sums need nothing before they are requantised, and only `deliver` after it.
  [[nodiscard]] CONVKIT_INLINE bool may_requantize() const {
    return Format::requantizes && (!has_residual() || rare->has_residual) &&
           (Format::has_table || function.is_clamp()) &&
           !(Format::takes_weight_zero_points && rare->has_weight_zero_points);
  }

  // Small code inlines its kernels, so this one loop serves direct stores too.
  template <class Compute>
  CONVKIT_INLINE void write_in_blocks(place to, block_shape shape, bool direct,
                                      Compute& compute) const {
    raw sums[capacity + Format::lanes];  // A kernel may be a vector wider than its block.
    [[maybe_unused]] wide wide_totals[Format::has_wide_totals ? capacity : 1];
    const bool adds_up = shape.passes > 1 || is_wide();
    const bool holds_outputs = !direct && !adds_up && may_requantize();
    isize room = adds_up && !Format::has_wide_totals ? capacity / 2 : capacity;  // In values.
    if (holds_outputs) room *= bytes_of<raw> / bytes_of<output_type>;
    const isize step = round_up(shape.columns, Format::lanes);
    const isize batch = direct ? shape.rows : rows_per_block(room, step, shape.granule);
    store target = direct || holds_outputs ? direct_store(to, shape.columns)
                                           : store::raw(sums, step, shape.columns);
    if constexpr (Format::requantizes) {
      if (holds_outputs) {  // The direct store, aimed at the block.
        target.output = reinterpret_cast<output_type*>(sums);
        target.step = target.width = step;
      }
    }
    activator last = activate;
    if constexpr (std::is_same_v<store, clamp_store<float, float>>) {
      // A clamp is cheaper in the registers, if nothing has to come before it.
      if (!adds_up && !has_residual() && function.is_clamp()) {
        target.limits = limits();
        last = nullptr;
      }
    }
    total* totals = nullptr;
    if constexpr (Format::has_wide_totals) {
      totals = wide_totals;
    } else {
      totals = adds_up ? sums + room + Format::lanes : sums;
    }

    for (isize first = 0; first < shape.rows; first += batch) {
      const isize count = lesser(batch, shape.rows - first);
      for (isize pass = 0; pass < shape.passes; ++pass) {
        compute(target, first, count, pass);
        if (adds_up) add_pass(totals, sums, count * step, pass == 0);
      }
      if (direct) break;
      const place here{to.offset + first * to.row_step, to.row_step, to.column_step, to.slot};
      if constexpr (Format::requantizes) {
        if (holds_outputs) {
          deliver(block_at(matrix<output_type>{target.output, step, 1}, count, shape.columns, here)
                      .merged());
          continue;
        }
      }
      finish(adds_up ? totals : nullptr, {sums, step, 1}, count, shape.columns, here, last);
    }
  }

  [[nodiscard]] CONVKIT_INLINE bounds<sum> limits() const {
    return {static_cast<sum>(function.a), static_cast<sum>(function.b), function.has_low(),
            function.has_high()};
  }

  // Prefers a count that also transposes in whole vectors.
  CONVKIT_INLINE static isize rows_per_block(isize room, isize step, isize granule) {
    const isize rows = quotient(room, step);
    const isize multiple =
        rows >= granule * vec<float>::lanes ? granule * vec<float>::lanes : granule;
    return rows < granule ? rows : quotient(rows, multiple) * multiple;
  }

  CONVKIT_NOINLINE static void add_pass(total* totals, const raw* sums, isize count,
                                        bool is_first) {
    if (is_first) __builtin_memset(totals, 0, static_cast<std::size_t>(count) * sizeof(total));
    for (isize at = 0; at < count; at += vec<raw>::lanes) {
      if constexpr (Format::has_wide_totals) {
        for (isize i = 0; i < Format::lanes; ++i) totals[at + i] += sums[at + i];
      } else {
        (vec<raw>::load(totals + at) + vec<raw>::load(sums + at)).store(totals + at);
      }
    }
  }

  [[nodiscard]] CONVKIT_INLINE store direct_store([[maybe_unused]] place to,
                                                  [[maybe_unused]] isize columns) const {
    if constexpr (Format::scales == scaling::shift) {
      return {};
    } else if constexpr (Format::requantizes) {
      return {output + to.offset,
              nullptr,
              to.row_step,
              columns,
              filters.multipliers + to.slot,
              filters.shifts + to.slot,
              stage.range,
              stage.ties_away,
              stage.vectorised || all_shift_right(filters.shifts + to.slot, columns)};
    } else {
      return {output + to.offset,
              nullptr,
              to.row_step,
              columns,
              limits(),
              adds_directly && has_residual(),
              adds_directly ? bytes_between(output, residual) : 0};
    }
  }

  template <class Value>
  [[nodiscard]] CONVKIT_INLINE unfinished<Value, output_type> block_at(matrix<Value> values,
                                                                       isize rows, isize columns,
                                                                       place to) const {
    return {values,
            {output + to.offset, to.row_step, to.column_step},
            has_residual() ? residual + to.offset : nullptr,
            rows,
            columns};
  }

  // The sums are in `totals` if that is not null, and otherwise in `sums`.
  CONVKIT_INLINE void finish(total* totals, matrix<raw> sums, isize rows, isize columns, place to,
                             [[maybe_unused]] activator last) const {
    if constexpr (!Format::has_wide_totals) sums.data = totals != nullptr ? totals : sums.data;
    const auto block = block_at(sums, rows, columns, to);
    if constexpr (Format::requantizes) {
      if constexpr (wants_least_code) {
        epilogue(*this).finish_apart(totals, block, to.slot);  // A copy, so that its fields fold.
      } else {
        rescale(totals, block, to.slot);
        finish_steps(block.merged());
      }
    } else if constexpr (Format::is_integer) {
      finish_shifted(block, stage.range, *rare, function);
    } else {
      finish_reals(block.merged(), last, function.a, function.b);
    }
  }

  // One copy for all the engines. Small code merges no rows.
  template <class Block>
  CONVKIT_NOINLINE void finish_apart(const total* totals, const Block& block, isize slot) const {
    rescale(totals, block, slot);
    finish_steps(block);
  }

  template <class Block>
  CONVKIT_INLINE void rescale([[maybe_unused]] const total* totals, const Block& block,
                              isize slot) const {
    filter_parameters mine{filters.multipliers + slot, filters.shifts + slot, nullptr};
    if constexpr (Format::has_wide_totals) {
      if (is_wide()) {
        mine.wide_start = filters.wide_start + slot;
        rescale_totals(totals, block.sums, block.rows, stage, mine);
        return;
      }
      for (isize i = 0; totals != nullptr && i < block.rows * block.sums.row_step; ++i)
        block.sums.data[i] = static_cast<raw>(totals[i]);
    }
    const integer_stage copy = stage;  // So that the epilogue's own address stays private.
    rescale_block<output_type>(block.sums, block.rows, copy, mine);
  }

  template <class Block>
  CONVKIT_INLINE void finish_steps(const Block& block) const {
    if (has_residual() && !rare->has_residual) add_plain(block);
    if constexpr (!Format::has_table) {
      if (!function.is_clamp())
        activate_steps(block.sums.data, block.rows * block.sums.row_step, *rare, activate,
                       function);
    }
    if (block.output.column_step == 1 && !adds_quantized()) {
      store_block(block, stage.range);
      return;
    }
    narrow_block<output_type>(block.sums.data, block.rows * block.sums.row_step, stage.range);
    deliver({{reinterpret_cast<output_type*>(block.sums.data), block.sums.row_step, 1},
             block.output,
             block.residual,
             block.rows,
             block.columns});
  }

  // Takes requantised values to the output.
  CONVKIT_INLINE void deliver(const unfinished<output_type, output_type>& block) const {
    if (adds_quantized()) {
      add_quantized(block, stage.range.zero_point, rare->residual);
      if (block.output.column_step == 1) return;
    }
    copy_block(matrix<const output_type>{block.sums.data, block.sums.row_step, 1}, block.output,
               block.rows, block.columns);
  }

  CONVKIT_INLINE void look_up([[maybe_unused]] place to, [[maybe_unused]] isize rows,
                              [[maybe_unused]] isize columns) const {
    if constexpr (Format::has_table) {
      if (__builtin_expect(long{stage.has_table}, 0) == 0) return;
      auto* const first = reinterpret_cast<std::uint8_t*>(output + to.offset);
      look_up_block({first, to.row_step, to.column_step}, rows, columns, table);
    }
  }
};

CONVKIT_END_DETAIL
