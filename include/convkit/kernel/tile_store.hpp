// How a register tile leaves the registers: clamped or requantised into the output, or as raw sums
// for `finish`. A tile's rows are `step` apart, and only its last column may be partial.
#pragma once

#include <cstdint>
#include <type_traits>

#include "arithmetic.hpp"

CONVKIT_BEGIN_DETAIL

// The type in which sums rest in memory.
template <class Sum>
using raw_sum = std::conditional_t<std::is_same_v<Sum, half>, float, Sum>;

template <class Sum, class Stored, int Rows, int Columns>
CONVKIT_INLINE void store_rows(const vec<Sum> (&tile)[Rows][Columns], Stored* to, isize step,
                               isize rows, isize width) {
  constexpr isize last = (Columns - 1) * vec<Sum>::lanes;
  const auto store = [&](auto store_last) CONVKIT_INLINE_LAMBDA {
    repeat<Rows>([&](int r) CONVKIT_INLINE_LAMBDA {
      if (r > 0 && r >= rows) return;
      if (r > 0) to = opaque(to + step);
      repeat<Columns - 1>(
          [&](int c) CONVKIT_INLINE_LAMBDA { tile[r][c].store(to + c * vec<Sum>::lanes); });
      store_last(tile[r][Columns - 1]);
    });
  };
  if (vec<Sum>::lanes == 1 || width == last + vec<Sum>::lanes) {
    store([&](vec<Sum> x) CONVKIT_INLINE_LAMBDA { x.store(to + last); });
  } else {
    store([&](vec<Sum> x) CONVKIT_INLINE_LAMBDA { store_first(x, to + last, width - last); });
  }
}

// Raw sums are stored as whole vectors, so their buffer's rows must have room for that.
template <class Sum>
struct raw_store {
  raw_sum<Sum>* sums;
  isize step;

  template <int Rows, int Columns>
  CONVKIT_INLINE void write(vec<Sum> (&tile)[Rows][Columns], isize row, isize column,
                            isize rows) const {
    store_rows(tile, sums + row * step + column, step, rows, Columns * vec<Sum>::lanes);
  }
};

template <class Sum>
struct bounds {
  Sum low, high;
  bool has_low, has_high;

  template <int Rows, int Columns>
  CONVKIT_INLINE void apply(vec<Sum> (&tile)[Rows][Columns]) const {
    if (has_low) {
      repeat<Rows * Columns>([&](int i) CONVKIT_INLINE_LAMBDA {
        vec<Sum>& x = tile[i / Columns][i % Columns];
        x = at_least(x, vec<Sum>::broadcast(low));
      });
    }
    if (has_high) {
      repeat<Rows * Columns>([&](int i) CONVKIT_INLINE_LAMBDA {
        vec<Sum>& x = tile[i / Columns][i % Columns];
        x = at_most(x, vec<Sum>::broadcast(high));
      });
    }
  }
};

// Writes to `output`, or raw sums to `sums` if that is not null.
template <class Sum, class Out>
struct clamp_store {
  static constexpr bool output_is_raw = std::is_same_v<Out, raw_sum<Sum>>;

  Out* output;
  raw_sum<Sum>* sums;
  isize step;
  isize width;
  bounds<Sum> limits;
  bool adds = false;  // To the raw sums that are there. Only `multiply_tiles` heeds it.

  CONVKIT_INLINE static clamp_store raw(raw_sum<Sum>* to, isize row_step, isize columns) {
    const isize whole = round_up(columns, vec<Sum>::lanes);
    if constexpr (output_is_raw) {
      return {to, nullptr, row_step, whole, {}};
    } else {
      return {nullptr, to, row_step, whole, {}};
    }
  }

  template <int Rows, int Columns>
  CONVKIT_INLINE void write(vec<Sum> (&tile)[Rows][Columns], isize row, isize column,
                            isize rows) const {
    if (!output_is_raw && sums != nullptr) {
      raw_store<Sum>{sums, step}.write(tile, row, column, rows);
      return;
    }
    limits.apply(tile);
    store_rows(tile, output + row * step + column, step, rows, width);
  }
};

struct requantize_store {
  using vector = vec<std::int32_t>;

  std::int8_t* output;
  std::int32_t* sums;
  isize step;
  isize width;
  const std::int32_t* multipliers;
  const std::int32_t* shifts;
  int8_range limits;
  bool ties_away;
  bool vectorised;  // Whether `rescaler` takes the shifts. Only a microcontroller sees it false.

  CONVKIT_INLINE static requantize_store raw(std::int32_t* to, isize row_step, isize columns) {
    return {nullptr, to, row_step, columns, nullptr, nullptr, {}, false, true};
  }

  template <int Rows, int Columns>
  CONVKIT_INLINE void write(vector (&tile)[Rows][Columns], isize row, isize column,
                            isize rows) const {
    if (sums != nullptr) {
      raw_store<std::int32_t>{sums, step}.write(tile, row, column, rows);
      return;
    }
    if (is_microcontroller && __builtin_expect(!vectorised, 0)) {
      std::int32_t values[Rows * Columns * vector::lanes];
      store_rows(tile, values, Columns * vector::lanes, Rows, Columns * vector::lanes);
      rescale_each(values, Rows, Columns * vector::lanes, multipliers + column, shifts + column,
                   ties_away);
      repeat<Rows * Columns>([&](int i) CONVKIT_INLINE_LAMBDA {
        tile[i / Columns][i % Columns] = vector::load(values + i * vector::lanes);
      });
    } else if (ties_away) {
      rescale_tile<true>(tile, column);
    } else {
      rescale_tile<false>(tile, column);
    }
    narrower<vector>::store(tile, limits, {output + row * step + column, step, rows, width});
  }

 private:
  template <bool TiesAway, int Rows, int Columns>
  CONVKIT_INLINE void rescale_tile(vector (&tile)[Rows][Columns], isize column) const {
    repeat<Columns>([&](int c) CONVKIT_INLINE_LAMBDA {
      const isize first = column + c * vector::lanes;
      const rescaler<vector> scale(multipliers + first, shifts + first);
      repeat<Rows>([&](int r) CONVKIT_INLINE_LAMBDA {
        tile[r][c] = scale.template apply<TiesAway>(tile[r][c]);
      });
    });
  }
};

// Calls body(write), where write(tile, row) stores one vector into a column of the store.
template <class Store, class Body>
CONVKIT_INLINE void with_column(const Store& store, isize column, Body body) {
  if constexpr (std::is_same_v<Store, requantize_store>) {
    if (store.sums == nullptr && store.vectorised &&
        !store.ties_away) {  // Worth keeping the parameters in registers.
      using vector = typename Store::vector;
      const rescaler<vector> scale(store.multipliers + column, store.shifts + column);
      body([&](vector(&tile)[1][1], isize row) CONVKIT_INLINE_LAMBDA {
        tile[0][0] = scale.template apply<false>(tile[0][0]);
        narrower<vector>::store(tile, store.limits,
                                {store.output + row * store.step + column, 0, 1, store.width});
      });
      return;
    }
  }
  body([&](auto& tile, isize row) CONVKIT_INLINE_LAMBDA { store.write(tile, row, column, 1); });
}

// For outputs that only `finish` can write.
template <class Sum>
struct finished_store : raw_store<Sum> {
  isize width;

  CONVKIT_INLINE static finished_store raw(Sum* to, isize row_step, isize columns) {
    return {{to, row_step}, columns};
  }
};

CONVKIT_END_DETAIL
