// Takes a block on the stack to the output, short of any table. Quantised sums go
//
//   rescale_sums  ->  finish_levels  ->  store_block, or narrow_block and then deliver
//
// and a block that the kernel has requantised needs only `deliver`.
#pragma once

#include <cstdint>

#include "block.hpp"

CONVKIT_BEGIN_DETAIL

// From sums, or from any 64-bit totals, to levels from the zero point.
template <class Format>
CONVKIT_INLINE void rescale_sums(const run_output<Format>& out,
                                 [[maybe_unused]] const typename stack_block<Format>::total* totals,
                                 const integer_block<typename Format::output>& values, isize slot) {
  filter_parameters mine{out.filters.multipliers + slot, out.filters.shifts + slot, nullptr};
  if constexpr (Format::has_wide_totals) {
    if (out.needs_wide_totals()) {
      mine.wide_start = out.filters.wide_start + slot;
      rescale_totals(totals, values.sums, values.rows, out.recipe, mine);
      return;
    }
    for (isize i = 0; totals != nullptr && i < values.rows * values.sums.row_step; ++i)
      values.sums.data[i] = static_cast<std::int32_t>(totals[i]);
  }
  const integer_recipe copy = out.recipe;  // So that the address of `out` stays private.
  rescale_block<typename Format::output>(values.sums, values.rows, copy, mine);
}

// Adds a residual that has the output's scale, and applies an activation that has no table.
template <class Format>
CONVKIT_INLINE void finish_levels(const run_output<Format>& out,
                                  const integer_block<typename Format::output>& values) {
  if (out.has_residual() && !out.rare->has_residual) add_plain(values);
  if constexpr (!Format::has_table) {
    if (!out.function.is_clamp())
      activate_levels(values.sums.data, values.rows * values.sums.row_step, *out.rare, out.activate,
                      out.function);
  }
}

// Takes requantised values to the output, and adds a residual that has a scale of its own.
template <class Format, class Output>
CONVKIT_INLINE void deliver(const run_output<Format>& out,
                            const unfinished<Output, Output>& values) {
  if (out.adds_quantized()) {
    add_quantized(values, out.rare->residual);
    if (values.output.column_step == 1) return;
  }
  copy_block(matrix<const Output>{values.sums.data, values.sums.row_step, 1}, values.output,
             values.rows, values.columns);
}

template <class Format, class Output = typename Format::output>
CONVKIT_INLINE void flush_quantized(const stack_block<Format>& block, const run_output<Format>& out,
                                    const integer_block<Output>& values, isize slot) {
  if (!block.holds_outputs) {
    rescale_sums(out, block.totals, values, slot);
    const integer_block<Output>& levels = values.merged();
    const isize count = levels.rows * levels.sums.row_step;
    finish_levels(out, levels);
    if (levels.output.column_step == 1 && !out.adds_quantized()) {
      store_block(levels, out.recipe.range);
      return;
    }
    narrow_block<Output>(levels.sums.data, count, out.recipe.range);
  }
  deliver(out, values.template holding<Output>().merged());
}

// Of the block's first `rows` rows.
template <class Format>
CONVKIT_INLINE void flush_block(const stack_block<Format>& block, const run_output<Format>& out,
                                place to, isize rows, isize columns) {
  using raw = typename stack_block<Format>::raw;
  matrix<raw> sums{block.sums, block.step, 1};
  if constexpr (!Format::has_wide_totals) {
    if (block.totals != nullptr) sums.data = block.totals;
  }
  const unfinished<raw, typename Format::output> values{
      sums,
      {out.output + to.offset, to.row_step, to.column_step},
      out.has_residual() ? out.residual + to.offset : nullptr,
      rows,
      columns};
  if constexpr (Format::requantizes) {
    flush_quantized(block, out, values, to.slot);
  } else if constexpr (Format::is_integer) {
    finish_shifted(values, out.recipe.range, *out.rare, out.function);
  } else {
    finish_reals(values.merged(), block.activate, out.function.a, out.function.b);
  }
}

CONVKIT_END_DETAIL
