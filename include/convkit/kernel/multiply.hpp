// The matrix kernel that direct, gemm and Winograd share: a line of pixels by a panel of filters.
#pragma once

#include <utility>

#include "dsp/line.hpp"
#include "helium/line.hpp"

CONVKIT_BEGIN_DETAIL

// A tile of one row has too few sums to hide the latency of its multiplies. So a matrix-vector
// product folds the run into several rows that each take a share of it, and adds them up.
template <class Dot, int Columns>
CONVKIT_INLINE void accumulate_one_row(vec<float> (&tile)[1][Columns], const typename Dot::input* a,
                                       const typename Dot::weight* w, isize length) {
  constexpr int ways = registers<float> >= 32 || Columns == 1 ? 4 : 2;
  constexpr isize lanes = vec<float>::lanes;
  vec<float> shares[ways][Columns];
  CONVKIT_UNROLL
  for (int i = 0; i < ways * Columns; ++i) {
    shares[i / Columns][i % Columns] = i < Columns ? tile[0][i] : vec<float>::broadcast(0.0F);
  }
  for (; length >= ways; length -= ways, a += ways, w += lanes * ways * Columns) {
    CONVKIT_UNROLL
    for (int i = 0; i < ways * Columns; ++i) {
      vec<float>& share = shares[i / Columns][i % Columns];
      share = multiply_add(share, vec<float>::load(w + i * lanes),
                           vec<float>::broadcast(a[i / Columns]));
    }
  }
  CONVKIT_UNROLL
  for (int i = 0; i < ways * Columns; ++i) {
    const vec<float> share = shares[i / Columns][i % Columns];
    tile[0][i % Columns] = i < Columns ? share : tile[0][i % Columns] + share;
  }
  Dot::accumulate(tile, a, 0, w, length, 0);
}

template <class Sum, int Rows, int Columns>
CONVKIT_INLINE void add_rows(vec<Sum> (&tile)[Rows][Columns], const Sum* from, isize step) {
  CONVKIT_UNROLL
  for (int r = 0; r < Rows; ++r) {
    if (r > 0) from = opaque(from + step);
    CONVKIT_UNROLL
    for (isize c = 0; c < Columns; ++c)
      tile[r][c] = tile[r][c] + vec<Sum>::load(from + c * vec<Sum>::lanes);
  }
}

// Computes `tiles` register tiles, from pixel `first` on.
template <class Dot, class Store, int Rows, int Columns>
CONVKIT_KERNEL void multiply_tiles(const product<Dot>& job, const Store& target, isize first,
                                   isize tiles) {
  using sum = typename Dot::sum;
  for (isize row = first; tiles > 0; row += Rows, --tiles) {
    const product<Dot>& p = is_microcontroller ? job : *opaque(&job);
    vec<sum> tile[Rows][Columns];
    const sum* start = p.start;
    CONVKIT_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if (Dot::loads_are_free) start = opaque(start);
      CONVKIT_UNROLL
      for (isize c = 0; c < Columns; ++c) tile[r][c] = vec<sum>::load(start + c * vec<sum>::lanes);
    }
    // Tiles take turns to prefetch the even and the odd lines.
    const isize ahead = p.ahead + 64 * (tiles & 1);
    const auto* a_row = p.inputs + row * p.pixel_step;
    const auto* w_row = p.weights;
    for (isize i = p.outer.count;;) {
      const auto* a = a_row;
      const auto* w = w_row;
      for (isize j = p.inner.count;;) {
        if constexpr (Rows == 1 && std::is_same_v<sum, float> && !is_microcontroller) {
          accumulate_one_row<Dot>(tile, opaque(a), w, p.length);
        } else {
          Dot::accumulate(tile, opaque(a), p.pixel_step, w, p.length, ahead);
        }
        if (--j == 0) break;
        a += p.inner.input_step;
        w += p.inner.weight_step;
      }
      if (--i == 0) break;
      a_row += p.outer.input_step;
      w_row += p.outer.weight_step;
    }
    const Store& store = is_microcontroller ? target : *opaque(&target);
    if constexpr (std::is_same_v<Store, clamp_store<raw_sum<sum>, sum>> && !is_microcontroller) {
      if (store.adds) add_rows(tile, store.output + row * store.step, store.step);
    }
    store.write(tile, row, 0, Rows);
  }
}

// Whole tiles and then single rows, which is all the code that a microcontroller can afford.
template <class Dot, class Store, int Columns>
CONVKIT_INLINE void multiply_in_two_heights(const product<Dot>& job, const Store& store,
                                            range pixels) {
  constexpr int most = Dot::max_rows(Columns);
  const isize rest = pixels.size() % most;
  multiply_tiles<Dot, Store, most, Columns>(job, store, pixels.first, pixels.size() / most);
  if (most > 1) multiply_tiles<Dot, Store, 1, Columns>(job, store, pixels.last - rest, rest);
}

template <class Dot, class Store, int Columns>
CONVKIT_COMPACT void multiply_rest(product<Dot> job, Store store, range pixels) {
  multiply_in_two_heights<Dot, Store, Columns>(job, store, pixels);
}

// Elsewhere, the heights of a line's tiles differ by at most one.
template <class Dot, class Store, int Columns, int... Less>
CONVKIT_INLINE void multiply_columns(const product<Dot>& job, const Store& store, isize pixels,
                                     std::integer_sequence<int, Less...> /*heights*/) {
  if constexpr (line_kernel<Dot, Store>::exists) {
    const isize done = line_kernel<Dot, Store>::run(job, store, pixels);
    if (done < pixels) multiply_rest<Dot, Store, Columns>(job, store, {done, pixels});
  } else if constexpr (is_microcontroller) {
    multiply_in_two_heights<Dot, Store, Columns>(job, store, {0, pixels});
  } else {
    using kernel = void (*)(const product<Dot>&, const Store&, isize, isize);
    static constexpr kernel kernels[] = {multiply_tiles<Dot, Store, Less + 1, Columns>...};
    isize rows = sizeof...(Less);
    const isize tiles = divide_up(pixels, rows);
    while ((rows - 1) * tiles >= pixels) --rows;  // Quicker than a division.
    const isize tall = pixels - (rows - 1) * tiles;
    kernels[rows - 1](job, store, 0, tall);
    if (tall < tiles) kernels[rows - 2](job, store, tall * rows, tiles - tall);
  }
}

// Multiplies `pixels` pixels, at least one, by a panel as wide as the store.
template <class Dot, class Store, int Columns = Dot::max_columns>
CONVKIT_INLINE void multiply_line(const product<Dot>& job, const Store& store, isize pixels) {
  if constexpr (Columns > 1) {
    if (store.width <= (Columns - 1) * vec<typename Dot::sum>::lanes) {
      multiply_line<Dot, Store, Columns - 1>(job, store, pixels);
      return;
    }
  }
  multiply_columns<Dot, Store, Columns>(job, store, pixels,
                                        std::make_integer_sequence<int, Dot::max_rows(Columns)>{});
}

CONVKIT_END_DETAIL
