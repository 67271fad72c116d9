// A small block on the stack, for results that a kernel's store cannot take all the way. A kernel
// fills it a few rows at a time, and `flush` takes those to the output.
#pragma once

#include <cstdint>
#include <type_traits>

#include "output.hpp"

CONVKIT_BEGIN_DETAIL

// What an engine asks to have written.
struct block_shape {
  isize rows, columns;
  isize granule;     // The rows come in pieces that start at multiples of this, if it fits.
  isize passes = 1;  // How many partial sums make up each result.
};

template <class Format>
struct stack_block {
  using store = store_of<Format>;
  using raw = raw_sum<typename Format::sum>;
  using total = std::conditional_t<Format::has_wide_totals, wide, raw>;

  // In totals. At least a Winograd tile of the widest panel, and two rows of it in each half.
  static constexpr isize capacity =
      greater(machine::stack_block_bytes * (machine::small_code && !Format::is_integer ? 2 : 1) /
                  bytes_of<total>,
              (Format::is_integer ? 4 : 10) * (registers<typename Format::sum> >= 32 ? 4 : 2) *
                  Format::lanes);

  store target;  // What a kernel writes through.
  raw* sums;
  total* totals;  // Of all the passes so far. Null if one pass is all.
  isize rows, step;
  bool holds_outputs;  // Whether `target` requantises, so that `sums` holds no sums.
  activator activate;  // Null if `target` has clamped.

  // Stands in for a block where the kernel stores straight into the output. It needs no `flush`.
  CONVKIT_INLINE static stack_block none(const run_output<Format>& out, place to,
                                         block_shape shape) {
    return {out.direct_store(to, shape.columns), nullptr, nullptr, shape.rows, 0, false, nullptr};
  }

  // `sums` has room for `capacity` values and a vector, and `wide_totals` for as many if the format
  // has them.
  CONVKIT_INLINE static stack_block over(raw* sums, [[maybe_unused]] wide* wide_totals,
                                         const run_output<Format>& out, place to,
                                         block_shape shape) {
    const isize step = round_up(shape.columns, Format::lanes);
    stack_block block{
        store::raw(sums, step, shape.columns), sums, nullptr, 0, step, false, out.activate};
    isize room = capacity;
    if (shape.passes > 1 || out.needs_wide_totals()) {
      if constexpr (Format::has_wide_totals) {
        block.totals = wide_totals;
      } else {
        room /= 2;
        block.totals = sums + room + Format::lanes;
      }
    } else if constexpr (Format::requantizes) {
      if (out.may_requantize()) {
        room *= bytes_of<raw> / bytes_of<output_type>;
        block.holds_outputs = true;
        block.target = out.direct_store(to, shape.columns);
        block.target.output = reinterpret_cast<output_type*>(sums);
        block.target.step = block.target.width = step;
      }
    } else if constexpr (std::is_same_v<store, clamp_store<float, float>>) {
      // A clamp is cheaper in the registers, if nothing has to come before it.
      if (!out.has_residual() && out.function.is_clamp()) {
        block.target.limits = out.limits();
        block.activate = nullptr;
      }
    }
    block.rows = shape.rows <= room && shape.rows * step <= room
                     ? shape.rows
                     : call_inlined_if<Format::is_fixed, rows_within>(room, step, shape.granule);
    return block;
  }

  CONVKIT_INLINE void end_pass(isize count, bool is_first) const {
    if (totals != nullptr) add_pass(totals, sums, count * step, is_first);
  }

  // Takes the first rows to the output, short of any table.
  CONVKIT_INLINE static void flush(const stack_block& block, const run_output<Format>& out,
                                   place to, isize count, isize columns) {
    matrix<raw> sums{block.sums, block.step, 1};
    if constexpr (!Format::has_wide_totals) {
      if (block.totals != nullptr) sums.data = block.totals;
    }
    const unfinished<raw, output_type> values{
        sums,
        {out.output + to.offset, to.row_step, to.column_step},
        out.has_residual() ? out.residual + to.offset : nullptr,
        count,
        columns};
    if constexpr (Format::requantizes) {
      if (!block.holds_outputs) {
        rescale(out, block.totals, values, to.slot);
        if (store_levels(out, values.merged())) return;
      }
      deliver(out, values.template holding<output_type>().merged());
    } else if constexpr (Format::is_integer) {
      finish_shifted(values, out.recipe.range, *out.rare, out.function);
    } else {
      finish_reals(values.merged(), block.activate, out.function.a, out.function.b);
    }
  }

 private:
  using output_type = typename Format::output;

  // Prefers a count that also transposes in whole vectors.
  CONVKIT_INLINE static isize rows_within(isize room, isize step, isize granule) {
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

  // From sums to levels from the zero point.
  template <class Values>
  CONVKIT_INLINE static void rescale(const run_output<Format>& out,
                                     [[maybe_unused]] const total* totals, const Values& values,
                                     isize slot) {
    filter_parameters mine{out.filters.multipliers + slot, out.filters.shifts + slot, nullptr};
    if constexpr (Format::has_wide_totals) {
      if (out.needs_wide_totals()) {
        mine.wide_start = out.filters.wide_start + slot;
        rescale_totals(totals, values.sums, values.rows, out.recipe, mine);
        return;
      }
      for (isize i = 0; totals != nullptr && i < values.rows * values.sums.row_step; ++i)
        values.sums.data[i] = static_cast<raw>(totals[i]);
    }
    const integer_recipe copy = out.recipe;  // So that the address of `out` stays private.
    rescale_block<output_type>(values.sums, values.rows, copy, mine);
  }

  // Stores levels in the output and returns true, or else narrows them in place for `deliver`.
  template <class Values>
  CONVKIT_INLINE static bool store_levels(const run_output<Format>& out, const Values& values) {
    const isize count = values.rows * values.sums.row_step;
    if (out.has_residual() && !out.rare->has_residual) add_plain(values);
    if constexpr (!Format::has_table) {
      if (!out.function.is_clamp())
        activate_levels(values.sums.data, count, *out.rare, out.activate, out.function);
    }
    const bool stores = values.output.column_step == 1 && !out.adds_quantized();
    if (stores) {
      store_block(values, out.recipe.range);
    } else {
      narrow_block<output_type>(values.sums.data, count, out.recipe.range);
    }
    return stores;
  }

  // Takes requantised values to the output.
  CONVKIT_INLINE static void deliver(const run_output<Format>& out,
                                     const unfinished<output_type, output_type>& values) {
    if (out.adds_quantized()) {
      add_quantized(values, out.rare->residual);
      if (values.output.column_step == 1) return;
    }
    copy_block(matrix<const output_type>{values.sums.data, values.sums.row_step, 1}, values.output,
               values.rows, values.columns);
  }
};

CONVKIT_END_DETAIL
