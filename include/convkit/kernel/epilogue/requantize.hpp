// The functions that finish a block of int32 sums into quantised values. Each works in place, on
// whole vectors. After the first, the block holds levels from a zero point, not yet clamped.
#pragma once

#include <cstdint>

#include "residual.hpp"

CONVKIT_BEGIN_DETAIL

template <class Output>
using integer_block = unfinished<std::int32_t, Output>;

// Whether `rescaler` takes these filters, though it does not take all of the layer's.
CONVKIT_COMPACT inline bool all_shift_right(const std::int32_t* shifts, isize count) {
  std::int32_t least = 1;
  for (isize i = 0; i < round_up(count, vec<std::int32_t>::lanes); ++i)
    least = lesser(least, shifts[i]);
  return least > 0;
}

template <rounding How>
CONVKIT_INLINE void rescale_columns(matrix<std::int32_t> sums, isize rows,
                                    filter_parameters filters) {
  using vector = vec<std::int32_t>;
  for (isize c = 0; c < sums.row_step; c += vector::lanes) {
    const rescaler<How> scale(filters.multipliers + c, filters.shifts + c);
    std::int32_t* at = sums.data + c;
    CONVKIT_NO_UNROLL
    for (isize r = 0; r < rows; ++r, at += sums.row_step) scale.apply(vector::load(at)).store(at);
  }
}

template <class Output>
CONVKIT_COMPACT void rescale_block(matrix<std::int32_t> sums, isize rows,
                                   const integer_recipe& recipe, const filter_parameters& filters) {
  if (!recipe.vectorised) {
    rescale_each<number<Output>::may_round_once>(
        sums.data, rows, sums.row_step, filters.multipliers, filters.shifts,
        recipe.ties_away ? rounding::ties_away : quick_rounding<Output>);
  } else if (recipe.ties_away) {
    rescale_columns<rounding::ties_away>(sums, rows, filters);
  } else {
    rescale_columns<quick_rounding<Output>>(sums, rows, filters);
  }
}

// The same from 64-bit totals, which lack their start and are laid out like `sums`.
CONVKIT_NOINLINE inline void rescale_totals(const wide* totals, matrix<std::int32_t> sums,
                                            isize rows, integer_recipe recipe,
                                            filter_parameters filters) {
  constexpr isize lanes = vec<std::int32_t>::lanes;
  if (!machine::small_code && recipe.vectorised && !recipe.ties_away) {
    for (isize c = 0; c < sums.row_step; c += lanes) {
      for (isize at = c; at < rows * sums.row_step; at += sums.row_step) {
        std::int32_t values[lanes];  // A loop that compilers vectorise.
        for (isize i = 0; i < lanes; ++i)
          values[i] = rescale_once<false>(totals[at + i] + filters.wide_start[c + i],
                                          filters.multipliers[c + i], filters.shifts[c + i]);
        __builtin_memcpy(sums.data + at, values, sizeof values);
      }
    }
    return;
  }
  for (isize c = 0; c < sums.row_step; ++c) {
    const scale_factor scale{filters.multipliers[c], filters.shifts[c]};
    for (isize i = c; i < rows * sums.row_step; i += sums.row_step) {
      const wide total = totals[i] + filters.wide_start[c];
      sums.data[i] = recipe.ties_away
                         ? rescale(saturate_to_int32(total), scale.multiplier, scale.shift, true)
                         : rescale_once(total, scale.multiplier, scale.shift);
    }
  }
}

// For fixed point, whose residual has the output's scale.
template <class Output>
CONVKIT_NOINLINE void add_plain(const integer_block<Output>& block) {
  using vector = vec<std::int32_t>;
  for (isize r = 0; r < block.rows; ++r) {
    for (isize c = 0; c < block.columns; c += vector::lanes) {
      std::int32_t* const at = block.sums.at(r, c);
      (vector::load(at) + load_row(as<std::int32_t>{}, block.residuals(), r, c, block.columns - c))
          .store(at);
    }
  }
}

// The activation of 16-bit values, through float.
CONVKIT_NOINLINE inline void activate_levels(std::int32_t* levels, isize count,
                                             const rare_recipe& rare, activator activate,
                                             const activation_fields& function) {
  constexpr isize batch = 16 * vec<float>::lanes;
  // The root of a negative number is zero, because integers have no NaN.
  const std::int32_t lowest = function.kind == activation_kind::sqrt ? 0 : INT16_MIN;
  const float from = rare.from_scale;
  const float to = 1 / rare.to_scale;
  for (; count > 0; count -= batch, levels += batch) {
    std::int32_t whole[batch]{};
    float values[batch];
    const auto bytes = static_cast<std::size_t>(lesser(count, batch)) * sizeof *levels;
    __builtin_memcpy(whole, levels, bytes);
    for (isize i = 0; i < batch; ++i)
      values[i] = static_cast<float>(clamped(whole[i], lowest, INT16_MAX)) * from;
    activate(values, 1, 0, lesser(count, batch), function.a, function.b);
    for (isize i = 0; i < batch; i += vec<float>::lanes) {
      const vec<float> x = vec<float>::load(values + i) * all(to);
      const vec<float> limited =
          if_less(magnitude(x), all(65536), magnitude(x), all(65536)) + all(0.5F);
      if_less(x, all(0), all(0) - limited, limited).store(values + i);
    }
    for (isize i = 0; i < batch; ++i) whole[i] = static_cast<std::int32_t>(values[i]);
    __builtin_memcpy(levels, whole, bytes);
  }
}

// Adds the zero point, clamps, and stores into an output whose columns are adjacent.
template <class Output>
CONVKIT_COMPACT void store_block(const integer_block<Output>& job, integer_range bounds) {
  using vector = vec<std::int32_t>;
  const integer_block<Output> block = job;
  const isize whole = machine::small_code ? 0 : block.columns & -panel_columns;
  for (isize r = 0; r < block.rows; ++r) {
    const std::int32_t* const sums = block.sums.data + r * block.sums.row_step;
    Output* const to = block.output.data + r * block.output.row_step;
    for (isize c = 0; c < whole; c += panel_columns)
      store_panel(to + c, bounds,
                  [&](isize at) CONVKIT_INLINE_LAMBDA { return vector::load(sums + c + at); });
    for (isize c = whole; c < block.columns; c += vector::lanes)
      store_up_to(bounds.place(vector::load(sums + c)), to + c, block.columns - c);
  }
}

// The same in place, for whole vectors.
template <class Output>
CONVKIT_COMPACT void narrow_block(std::int32_t* sums, isize count, integer_range bounds) {
  using vector = vec<std::int32_t>;
  for (isize i = 0; i < count; i += vector::lanes) {
    std::int32_t values[vector::lanes];  // Copies, since the two types must not alias.
    Output stored[vector::lanes];
    copy_bytes<sizeof values>(values, sums + i);
    bounds.place(vector::load(values)).store(stored);
    copy_bytes<sizeof stored>(reinterpret_cast<Output*>(sums) + i, stored);
  }
}

// Rows that would each leave part of a vector empty are put end to end.
template <class Table>
CONVKIT_INLINE void look_up_short_rows(matrix<std::uint8_t> bytes, isize rows, isize columns,
                                       const Table& table) {
  constexpr isize vector = bytes_of<vec<std::int32_t>>;
  constexpr isize batch = 16;
  std::uint8_t joined[batch * vector]{};
  for (isize first = 0; first < rows; first += batch) {
    const isize some = lesser(batch, rows - first);
    copy_rows<std::uint8_t>({bytes.at(first, 0), bytes.row_step, 1}, {joined, columns, 1}, some,
                            columns);
    table.look_up(joined, round_up(some * columns, vector));
    copy_rows<std::uint8_t>({joined, columns, 1}, {bytes.at(first, 0), bytes.row_step, 1}, some,
                            columns);
  }
}

// Passes stored bytes through the table.
CONVKIT_COMPACT inline void look_up_block(matrix<std::uint8_t> bytes, isize rows, isize columns,
                                          const std::uint8_t* entries) {
  const byte_table<vec<std::int32_t>> table(entries);
  if (vec<std::int32_t>::lanes > 1 && bytes.column_step == 1) {
    const isize merged = bytes.row_step == columns && !machine::small_code ? rows : 1;
    if constexpr (!machine::small_code) {
      if (merged * columns < bytes_of<vec<std::int32_t>> && rows > 1) {
        look_up_short_rows(bytes, rows, columns, table);
        return;
      }
    }
    for (isize r = 0; r < rows; r += merged) table.look_up(bytes.at(r, 0), merged * columns);
    return;
  }
  for (isize c = 0; c < columns; ++c) {
    for (isize r = 0; r < rows; ++r) *bytes.at(r, c) = entries[*bytes.at(r, c)];
  }
}

CONVKIT_END_DETAIL
