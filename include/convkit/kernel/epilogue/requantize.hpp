// The steps that finish a block of int32 sums into quantised values. Each works in place, on whole
// vectors. After the first, the block holds steps from a zero point, not yet clamped.
#pragma once

#include <cstdint>

#include "finish.hpp"
#include "store.hpp"

CONVKIT_BEGIN_DETAIL

template <class Output>
using integer_block = unfinished<std::int32_t, Output>;

// The steps take the vectors of a whole panel together, where the output has them in a row.
inline constexpr int panel_vectors = registers<std::int32_t> >= 32 ? 4 : 2;
inline constexpr isize panel_columns = panel_vectors * isize{vec<std::int32_t>::lanes};

template <class Output>
CONVKIT_INLINE isize columns_in_panels(const integer_block<Output>& block) {
  return !machine::small_code && block.output.column_step == 1 ? block.columns & -panel_columns : 0;
}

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
                                   const integer_stage& stage, const filter_parameters& filters) {
  if (!stage.vectorised) {
    rescale_each<sizeof(Output) == 2>(
        sums.data, rows, sums.row_step, filters.multipliers, filters.shifts,
        stage.ties_away ? rounding::ties_away : quick_rounding<Output>);
  } else if (stage.ties_away) {
    rescale_columns<rounding::ties_away>(sums, rows, filters);
  } else {
    rescale_columns<quick_rounding<Output>>(sums, rows, filters);
  }
}

// The same from 64-bit totals, which lack their start and are laid out like `sums`.
CONVKIT_NOINLINE inline void rescale_totals(const wide* totals, matrix<std::int32_t> sums,
                                            isize rows, integer_stage stage,
                                            filter_parameters filters) {
  constexpr isize lanes = vec<std::int32_t>::lanes;
  if (!machine::small_code && stage.vectorised && !stage.ties_away) {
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
      sums.data[i] = stage.ties_away
                         ? rescale(saturate_to_int32(total), scale.multiplier, scale.shift, true)
                         : rescale_once(total, scale.multiplier, scale.shift);
    }
  }
}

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

// Leaves steps from the zero point of `add.range`.
template <class Output>
CONVKIT_NOINLINE void add_quantized(const integer_block<Output>& job, integer_range before,
                                    const residual_stage& stage) {
  using vector = vec<std::int32_t>;
  const integer_block<Output> block = job;
  const residual_stage add = stage;
  // The term with the larger scale has a ratio of a half, which is only a shift.
  const bool sum_is_larger = add.of_sum.widening > add.of_residual.widening;
  const int larger_widening = greater(add.of_sum.widening, add.of_residual.widening) - 2;
  const residual_term smaller = sum_is_larger ? add.of_residual : add.of_sum;
  const auto of_smaller = uniform_scale(smaller.factor).vectorised();
  const uniform_scale total_scale(add.of_total);
  const bool is_vectorised = add.of_total.shift > 0;
  const auto of_total =
      uniform_scale({add.of_total.multiplier, greater(add.of_total.shift, 1)}).vectorised();
  const integer_range steps{0, before.low - before.zero_point, before.high - before.zero_point};
  const auto add_to = [&](std::int32_t* at, vector residual, bool own_is_larger,
                          bool rescales) CONVKIT_INLINE_LAMBDA {
    const vector extra = residual - vector::broadcast(add.zero_point);
    const vector own = steps.place(vector::load(at));
    const vector total = ((own_is_larger ? own : extra) << larger_widening) +
                         of_smaller.apply((own_is_larger ? extra : own) << smaller.widening);
    return rescales ? of_total.apply(total) : total;
  };
  const isize whole = is_vectorised ? columns_in_panels(block) : 0;
  const auto add_panels = [&](bool own_is_larger) CONVKIT_INLINE_LAMBDA {
    for (isize r = 0; r < block.rows; ++r) {
      std::int32_t* at = block.sums.at(r, 0);
      const Output* from = block.residual + r * block.output.row_step;
      for (const Output* const end = from + whole; from != end;
           from += panel_columns, at += panel_columns) {
        vector totals[panel_vectors];
        repeat<panel_vectors>([&](int v) CONVKIT_INLINE_LAMBDA {
          totals[v] = add_to(at + v * vector::lanes, vector::load(from + v * vector::lanes),
                             own_is_larger, true);
        });
        repeat<panel_vectors>(
            [&](int v) CONVKIT_INLINE_LAMBDA { totals[v].store(at + v * vector::lanes); });
      }
    }
  };
  if (whole > 0) sum_is_larger ? add_panels(true) : add_panels(false);
  for (isize r = 0; r < block.rows && whole < block.columns; ++r) {
    for (isize c = whole; c < block.columns; c += vector::lanes) {
      std::int32_t* const at = block.sums.at(r, c);
      add_to(at, block.residuals(r, c), sum_is_larger, is_vectorised).store(at);
    }
  }
  if (is_vectorised) return;
  rescale_each<sizeof(Output) == 2>(
      block.sums.data, block.rows * block.sums.row_step / vector::lanes, vector::lanes,
      total_scale.multipliers, total_scale.shifts, rounding::ties_away);
}

// For fixed point, whose residual has the output's scale.
template <class Output>
CONVKIT_NOINLINE void add_plain(const integer_block<Output>& block) {
  using vector = vec<std::int32_t>;
  for (isize r = 0; r < block.rows; ++r) {
    for (isize c = 0; c < block.columns; c += vector::lanes) {
      std::int32_t* const at = block.sums.at(r, c);
      (vector::load(at) + block.residuals(r, c)).store(at);
    }
  }
}

// The activation of 16-bit values, through float.
CONVKIT_NOINLINE inline void activate_steps(std::int32_t* steps, isize count,
                                            const rare_stage& rare, activator activate,
                                            const activation_fields& function) {
  constexpr isize batch = 16 * vec<float>::lanes;
  // The root of a negative number is zero, because integers have no NaN.
  const std::int32_t lowest = function.kind == activation_kind::sqrt ? 0 : INT16_MIN;
  const float from = rare.from_scale;
  const float to = 1 / rare.to_scale;
  for (; count > 0; count -= batch, steps += batch) {
    std::int32_t whole[batch]{};
    float values[batch];
    const auto bytes = static_cast<std::size_t>(lesser(count, batch)) * sizeof *steps;
    __builtin_memcpy(whole, steps, bytes);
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
    __builtin_memcpy(steps, whole, bytes);
  }
}

// Adds the zero point, clamps and stores.
template <class Output>
CONVKIT_COMPACT void store_block(const integer_block<Output>& job, integer_range bounds) {
  using vector = vec<std::int32_t>;
  const integer_block<Output> block = job;
  if constexpr (transposes_squares<Output>) {
    if (block.output.column_step != 1) {
      // Narrowed in place, the block can be transposed.
      auto* const narrow = reinterpret_cast<Output*>(block.sums.data);
      for (isize i = 0; i < block.rows * block.sums.row_step; i += vector::lanes) {
        std::int32_t values[vector::lanes];
        Output stored[vector::lanes];
        __builtin_memcpy(values, block.sums.data + i, sizeof values);
        bounds.place(vector::load(values)).store(stored);
        __builtin_memcpy(narrow + i, stored, sizeof stored);
      }
      copy_block(matrix<const Output>{narrow, block.sums.row_step, 1}, block.output, block.rows,
                 block.columns);
      return;
    }
  }
  const isize whole = columns_in_panels(block);
  for (isize r = 0; r < block.rows && whole > 0; ++r) {
    for (isize c = 0; c < whole; c += panel_columns) {
      vector tile[1][panel_vectors];
      repeat<panel_vectors>([&](int v) CONVKIT_INLINE_LAMBDA {
        tile[0][v] =
            vector::load(block.sums.data + (r * block.sums.row_step + c + v * vector::lanes));
      });
      narrower<vector, sizeof(Output)>::store(
          tile, bounds,
          output_rows<Output>{block.output.data + (r * block.output.row_step + c), 0, 1,
                              panel_columns});
    }
  }
  for (isize r = 0; r < block.rows && whole < block.columns; ++r) {
    const std::int32_t* const sums = block.sums.at(r, 0);
    Output* const to = block.output.at(r, 0);
    if (vector::lanes > 1 && block.output.column_step == 1) {
      for (isize c = whole; c < block.columns; c += vector::lanes)
        store_up_to(bounds.place(vector::load(sums + c)), to + c, block.columns - c);
    } else {
      for (isize c = whole; c < block.columns; ++c) {
        to[c * block.output.column_step] = static_cast<Output>(
            clamped(sums[c], bounds.low - bounds.zero_point, bounds.high - bounds.zero_point) +
            bounds.zero_point);
      }
    }
  }
}

// Passes stored bytes through the table.
CONVKIT_COMPACT inline void look_up_block(matrix<std::uint8_t> bytes, isize rows, isize columns,
                                          const std::uint8_t* entries) {
  const byte_table<vec<std::int32_t>> table(entries);
  if (vec<std::int32_t>::lanes > 1 && bytes.column_step == 1) {
    const isize merged = bytes.row_step == columns && !machine::small_code ? rows : 1;
    for (isize r = 0; r < rows; r += merged) table.look_up(bytes.at(r, 0), merged * columns);
    return;
  }
  for (isize c = 0; c < columns; ++c) {
    for (isize r = 0; r < rows; ++r) *bytes.at(r, c) = entries[*bytes.at(r, c)];
  }
}

CONVKIT_END_DETAIL
