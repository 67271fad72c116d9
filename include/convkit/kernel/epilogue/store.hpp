// How a register tile leaves the registers: clamped or requantised into the output, or as raw sums
// for the epilogue to finish.
//
// write(tile, row, column, rows) puts the first `rows` rows of a tile at that row and column. Rows
// are `step` elements apart and `width` columns wide, so only a tile's last vector may be partial
// or empty. A store overwrites, unless it says that it adds. Raw sums are stored as whole vectors,
// so their rows must have room for that.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../copy.hpp"
#include "../number_format.hpp"
#include "any_ratio.hpp"

CONVKIT_BEGIN_DETAIL

template <class Sum, class Stored, int Rows, int Vectors>
CONVKIT_INLINE void store_rows(const vec<Sum> (&tile)[Rows][Vectors], Stored* to, isize step,
                               isize rows, isize width) {
  constexpr isize last = (Vectors - 1) * vec<Sum>::lanes;
  const auto store = [&](auto store_last) CONVKIT_INLINE_LAMBDA {
    repeat<Rows>([&](int r) CONVKIT_INLINE_LAMBDA {
      if (r > 0 && r >= rows) return;
      if (r > 0) to = opaque(to + step);
      repeat<Vectors - 1>(
          [&](int v) CONVKIT_INLINE_LAMBDA { tile[r][v].store(to + v * vec<Sum>::lanes); });
      store_last(tile[r][Vectors - 1], r);
    });
  };
  if (!has_masks<Sum, Stored> && (vec<Sum>::lanes == 1 || width == last + vec<Sum>::lanes)) {
    store([&](vec<Sum> x, int /*r*/) CONVKIT_INLINE_LAMBDA { x.store(to + last); });
  } else {
    store([&](vec<Sum> x, int r) CONVKIT_INLINE_LAMBDA {
      if (!has_masks<Sum, Stored> &&
          runs_on(step, width, lesser(rows, Rows) - r, last + vec<Sum>::lanes)) {
        x.store(to + last);
      } else {
        store_first(x, to + last, width - last);
      }
    });
  }
}

// For outputs that only the epilogue can finish.
template <class Sum>
struct raw_store {
  static constexpr bool can_add = false, adds_partly = false;

  raw_sum<Sum>* sums;
  isize step, width;

  CONVKIT_INLINE static raw_store raw(raw_sum<Sum>* to, isize row_step, isize columns) {
    return {to, row_step, columns};
  }
  [[nodiscard]] CONVKIT_INLINE matrix<raw_sum<Sum>> raw_sums() const { return {sums, step, 1}; }

  template <int Rows, int Vectors>
  CONVKIT_INLINE void write(vec<Sum> (&tile)[Rows][Vectors], isize row, isize column,
                            isize rows) const {
    store_rows(tile, sums + row * step + column, step, rows, Vectors * vec<Sum>::lanes);
  }
};

template <class Sum>
struct bounds {
  Sum low, high;
  // Not bool: for Helium, clang 19 makes a wrong predicate from one in a copy of this struct.
  std::uint8_t has_low, has_high;

  template <int Rows, int Vectors>
  CONVKIT_INLINE void apply(vec<Sum> (&tile)[Rows][Vectors]) const {
    if (has_low != 0) {
      repeat<Rows * Vectors>([&](int i) CONVKIT_INLINE_LAMBDA {
        vec<Sum>& x = tile[i / Vectors][i % Vectors];
        x = at_least(x, vec<Sum>::broadcast(low));
      });
    }
    if (has_high != 0) {
      repeat<Rows * Vectors>([&](int i) CONVKIT_INLINE_LAMBDA {
        vec<Sum>& x = tile[i / Vectors][i % Vectors];
        x = at_most(x, vec<Sum>::broadcast(high));
      });
    }
  }
};

// Writes to `output`, or raw sums to `sums` if that is not null.
template <class Sum, class Out>
struct clamp_store {
  static constexpr bool output_is_raw = std::is_same_v<Out, raw_sum<Sum>>;
  // Small code sums integers in one run.
  static constexpr bool can_add =
      std::is_same_v<Sum, Out> && (!std::is_integral_v<Sum> || !machine::small_code);
  static constexpr bool adds_partly =
      has_masked_loads<Sum, Out>;  // To a last vector that is partial.

  Out* output;
  raw_sum<Sum>* sums;
  isize step;
  isize width;
  bounds<Sum> limits;
  // Where `can_add` says so, it first adds the values that lie this many bytes after its outputs.
  bool adds = false;
  isize addend_offset = 0;

  CONVKIT_INLINE static clamp_store raw(raw_sum<Sum>* to, isize row_step, isize columns) {
    const isize whole = round_up(columns, vec<Sum>::lanes);
    if constexpr (output_is_raw) {
      return {to, nullptr, row_step, whole, {}};
    } else {
      return {nullptr, to, row_step, whole, {}};
    }
  }
  // Of a store that `raw` made, where the output is raw too.
  [[nodiscard]] CONVKIT_INLINE matrix<Out> raw_sums() const { return {output, step, 1}; }

  template <int Rows, int Vectors>
  CONVKIT_INLINE void write(vec<Sum> (&tile)[Rows][Vectors], isize row, isize column,
                            isize rows) const {
    if constexpr (!output_is_raw) {
      if (sums != nullptr) {
        raw_store<Sum>{sums, step, width}.write(tile, row, column, rows);
        return;
      }
    }
    Out* const to = output + row * step + column;
    if constexpr (can_add) {
      if (adds) add(tile, displaced_by_bytes(to, addend_offset), rows);
    }
    limits.apply(tile);
    store_rows(tile, to, step, rows, width);
  }

 private:
  template <int Rows, int Vectors>
  CONVKIT_INLINE void add(vec<Sum> (&tile)[Rows][Vectors], const Sum* from, isize rows) const {
    repeat<Rows>([&](int r) CONVKIT_INLINE_LAMBDA {
      if (r > 0 && r >= rows) return;
      if (r > 0) from = opaque(from + step);
      repeat<Vectors>([&](int v) CONVKIT_INLINE_LAMBDA {
        const isize at = v * vec<Sum>::lanes;
        if constexpr (adds_partly) {
          if (v + 1 == Vectors) {
            tile[r][v] = tile[r][v] + load_lanes(as<Sum>{}, from + at, {0, width - at});
            return;
          }
        }
        tile[r][v] = tile[r][v] + vec<Sum>::load(from + at);
      });
    });
  }
};

// Besides ties away from zero, each type of output has one quicker rounding.
template <class Output>
inline constexpr rounding quick_rounding =
    number<Output>::may_round_once ? rounding::once : rounding::ties_up;

// Writes to `output`, or raw sums to `sums` if that is not null.
template <class Output>
struct requantize_store {
  static constexpr bool can_add = false, adds_partly = false;
  using vector = vec<std::int32_t>;

  Output* output;
  std::int32_t* sums;
  isize step;
  isize width;
  const std::int32_t* multipliers;
  const std::int32_t* shifts;
  integer_range limits;
  bool ties_away;
  bool vectorised;  // Whether `rescaler` takes the shifts.

  CONVKIT_INLINE static requantize_store raw(std::int32_t* to, isize row_step, isize columns) {
    return {nullptr, to, row_step, columns, nullptr, nullptr, {}, false, true};
  }
  [[nodiscard]] CONVKIT_INLINE matrix<std::int32_t> raw_sums() const { return {sums, step, 1}; }

  template <int Rows, int Vectors>
  CONVKIT_INLINE void write(vector (&tile)[Rows][Vectors], isize row, isize column,
                            isize rows) const {
    if (sums != nullptr) {
      raw_store<std::int32_t>{sums, step, width}.write(tile, row, column, rows);
      return;
    }
    if (__builtin_expect(!vectorised, 0)) {
      rescale_apart(tile, column);
    } else if (ties_away) {
      rescale_tile<rounding::ties_away>(tile, column);
    } else {
      rescale_tile<quick_rounding<Output>>(tile, column);
    }

    narrower<vector, is_byte<Output>>::store(
        tile, limits, output_rows<Output>{output + row * step + column, step, rows, width});
  }

 private:
  template <rounding How, int Rows, int Vectors>
  CONVKIT_INLINE void rescale_tile(vector (&tile)[Rows][Vectors], isize column) const {
    repeat<Vectors>([&](int v) CONVKIT_INLINE_LAMBDA {
      const isize first = column + v * vector::lanes;
      const rescaler<How> scale(multipliers + first, shifts + first);
      repeat<Rows>([&](int r) CONVKIT_INLINE_LAMBDA { tile[r][v] = scale.apply(tile[r][v]); });
    });
  }

  template <int Rows, int Vectors>
  CONVKIT_INLINE void rescale_apart(vector (&tile)[Rows][Vectors], isize column) const {
    std::int32_t values[Rows * Vectors * vector::lanes];
    repeat<Rows * Vectors>([&](int i) CONVKIT_INLINE_LAMBDA {
      tile[i / Vectors][i % Vectors].store(values + i * vector::lanes);
    });
    rescale_each<number<Output>::may_round_once>(
        values, Rows, Vectors * vector::lanes, multipliers + column, shifts + column,
        ties_away ? rounding::ties_away : quick_rounding<Output>);
    repeat<Rows * Vectors>([&](int i) CONVKIT_INLINE_LAMBDA {
      tile[i / Vectors][i % Vectors] = vector::load(values + i * vector::lanes);
    });
  }
};

// A block's row is best narrowed as many vectors at once as the widest panel has.
inline constexpr int panel_vectors = machine::small_code             ? 1
                                     : registers<std::int32_t> >= 32 ? 4
                                                                     : 2;
inline constexpr isize panel_columns = panel_vectors * isize{vec<std::int32_t>::lanes};

// Adds the zero point to the vectors levels_at(column), clamps them and stores them.
template <class Output, class Levels>
CONVKIT_INLINE void store_panel(Output* to, integer_range bounds, Levels levels_at) {
  using vector = vec<std::int32_t>;
  vector tile[1][panel_vectors];
  repeat<panel_vectors>(
      [&](int v) CONVKIT_INLINE_LAMBDA { tile[0][v] = levels_at(isize{v} * vector::lanes); });
  narrower<vector, is_byte<Output>>::store(tile, bounds,
                                           output_rows<Output>{to, 0, 1, panel_columns});
}

// The same for rows of any length. compute(row, column, vectors) gives one `lanewise` chunk of
// levels. It returns the count of columns that it did, which leaves less than half a panel. A row's
// inputs may be its outputs, so the two halves that overlap at its end are computed before either
// is stored.
template <class Output, class Compute>
CONVKIT_INLINE isize store_columns(matrix<Output> to, isize rows, isize columns,
                                   integer_range bounds, Compute compute) {
  using vector = vec<std::int32_t>;
  using narrow = narrower<vector, is_byte<Output>>;
  constexpr int chunk = lanewise<Output, std::int8_t, std::int32_t>::vectors;
  constexpr int half = greater(panel_vectors / 2, chunk);
  const auto fill = [&](isize r, isize c, vector* row, auto vectors) CONVKIT_INLINE_LAMBDA {
    repeat<vectors.value / chunk>([&](int i) CONVKIT_INLINE_LAMBDA {
      vector levels[chunk];
      compute(r, c + isize{i} * chunk * vector::lanes, levels);
      repeat<chunk>([&](int v) CONVKIT_INLINE_LAMBDA { row[i * chunk + v] = levels[v]; });
    });
  };
  constexpr isize width = half * isize{vector::lanes};
  const isize whole = columns / (2 * width) * (2 * width);
  const isize rest = columns - whole;
  for (isize r = 0; whole > 0 && r < rows; ++r) {
    for (isize c = 0; c < whole; c += 2 * width) {
      vector tile[1][2 * half];
      fill(r, c, tile[0], constant<2 * half>{});
      narrow::store(tile, bounds,
                    output_rows<Output>{to.data + (r * to.row_step + c), 0, 1, 2 * width});
    }
  }
  if (rest < width) return whole;
  for (isize r = 0; r < rows; ++r) {
    vector tile[2][half];
    fill(r, whole, tile[0], constant<half>{});
    fill(r, columns - width, tile[1], constant<half>{});
    narrow::store(tile, bounds,
                  output_rows<Output>{to.data + (r * to.row_step + whole), rest - width, 2, width});
  }
  return columns;
}

template <class Format>
using store_of = std::conditional_t<
    Format::requantizes, requantize_store<typename Format::output>,
    std::conditional_t<Format::scales == scaling::shift, raw_store<typename Format::sum>,
                       clamp_store<typename Format::sum, typename Format::output>>>;

CONVKIT_END_DETAIL
