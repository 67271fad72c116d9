// The matrix kernel that direct, gemm and Winograd share: a line of pixels by a panel of filters.
#pragma once

#include <utility>

#include "tile_store.hpp"

CONVKIT_BEGIN_DETAIL

// `count` runs of inputs, each `input_step` after the last, with weights `weight_step` apart.
struct tap_loop {
  isize count, input_step, weight_step;
};

// For pixel p and filter f, the kernel computes
//   start[f] + sum over i < outer.count, j < inner.count, k < length of
//     inputs[p * pixel_step + i * outer.input_step + j * inner.input_step + k] * W(i, j)[k][f].
// Both counts are at least one. `start` and W hold whole vectors.
template <class Dot>
struct product {
  const typename Dot::input* inputs;
  isize pixel_step;
  const typename Dot::weight* weights;
  const typename Dot::sum* start;
  isize length;
  tap_loop outer, inner;
  isize ahead = 0;  // How many bytes after its weights lie those that are worth prefetching.
};

inline constexpr tap_loop once{1, 0, 0};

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
CONVKIT_NOINLINE void multiply_tiles(const product<Dot>& job, const Store& target, isize first,
                                     isize tiles) {
  using sum = typename Dot::sum;
  for (isize row = first; tiles > 0; row += Rows, --tiles) {
    const product<Dot>& p = *opaque(&job);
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
    const Store& store = *opaque(&target);
    if constexpr (std::is_same_v<Store, clamp_store<raw_sum<sum>, sum>> && !is_microcontroller) {
      if (store.adds) add_rows(tile, store.output + row * store.step, store.step);
    }
    store.write(tile, row, 0, Rows);
  }
}

// Cuts the line into tiles whose heights differ by at most one.
template <class Dot, class Store, int Columns, int... Less>
CONVKIT_INLINE void multiply_columns(const product<Dot>& job, const Store& store, isize pixels,
                                     std::integer_sequence<int, Less...> /*heights*/) {
  using kernel = void (*)(const product<Dot>&, const Store&, isize, isize);
  static constexpr kernel kernels[] = {multiply_tiles<Dot, Store, Less + 1, Columns>...};
  const isize tiles = divide_up(pixels, sizeof...(Less));
  isize rows = sizeof...(Less);
  while ((rows - 1) * tiles >= pixels) --rows;  // Quicker than a division.
  const isize tall = pixels - (rows - 1) * tiles;
  kernels[rows - 1](job, store, 0, tall);
  if (tall < tiles) kernels[rows - 2](job, store, tall * rows, tiles - tall);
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
