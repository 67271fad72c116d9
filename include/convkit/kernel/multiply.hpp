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
  repeat<Rows * Columns>([&](int i) CONVKIT_INLINE_LAMBDA {
    if (i > 0 && i % Columns == 0) from = opaque(from + step);
    vec<Sum>& x = tile[i / Columns][i % Columns];
    x = x + vec<Sum>::load(from + i % Columns * vec<Sum>::lanes);
  });
}

template <class Dot, int Rows, int Columns>
CONVKIT_INLINE void start_tile(vec<typename Dot::sum> (&tile)[Rows][Columns],
                               const typename Dot::sum* start) {
  using vector = vec<typename Dot::sum>;
  CONVKIT_UNROLL
  for (int r = 0; r < Rows; ++r) {
    if (Dot::loads_are_free) start = opaque(start);
    CONVKIT_UNROLL
    for (isize c = 0; c < Columns; ++c) {
      tile[r][c] = Dot::ways > 1 ? vector::broadcast(typename Dot::sum{})
                                 : vector::load(start + c * vector::lanes);
    }
  }
}

// A narrow group's runs are so short that the loops over the taps must stay in registers.
template <class Dot, int Rows>
CONVKIT_INLINE void accumulate_narrow(vec<typename Dot::sum> (&tile)[Rows][1], const product<Dot> p,
                                      isize row) {
  for (isize y = 0; y < p.outer.count && p.length > 0; ++y) {
    const auto* const a = p.inputs + (row * p.pixel_step + y * p.outer.input_step);
    const auto* const w = p.weights + y * p.outer.weight_step;
    for (isize x = 0; x < p.inner.count; ++x) {
      Dot::accumulate(tile, a + x * p.inner.input_step, p.pixel_step, w + x * p.inner.weight_step,
                      p.length, 0);
    }
  }
  CONVKIT_UNROLL
  for (int r = 0; r < Rows; ++r)
    tile[r][0] = Dot::fold(tile[r][0]) + vec<typename Dot::sum>::load(p.start);
}

// Computes `tiles` register tiles, from pixel `first` on.
template <class Dot, class Store, int Rows, int Columns>
CONVKIT_KERNEL void multiply_tiles(const product<Dot>& job, const Store& target, isize first,
                                   isize tiles) {
  using sum = typename Dot::sum;
  // Alike fields lie apart: compilers would pair them in vector loads, which stall after two
  // stores.
  struct cursor {
    const typename Dot::input* inputs;
    isize left;
    const typename Dot::weight* weights;
  };
  struct {
    isize row;
    const product<Dot>* job;
    cursor outer;
    const Store* store;
    cursor inner;
    isize tiles, ahead;
  } at{first, &job, {}, &target, {}, tiles, 0};
  for (; at.tiles > 0; at.row += Rows, --at.tiles) {
    if (!is_microcontroller) at.job = opaque(at.job);
    vec<sum> tile[Rows][Columns];
    start_tile<Dot>(tile, at.job->start);
    if constexpr (Dot::ways > 1) {
      accumulate_narrow(tile, *at.job, at.row);
    } else {
      at.outer = {at.job->inputs + at.row * at.job->pixel_step, at.job->outer.count,
                  at.job->weights};
      // Tiles take turns to prefetch the even and the odd lines.
      at.ahead = at.job->ahead + 64 * (at.row / Rows & 1);
      for (;;) {
        at.inner = {at.outer.inputs, at.job->inner.count, at.outer.weights};
        for (;;) {
          const product<Dot>& p = *at.job;
          const auto* const a = opaque(at.inner.inputs);
          const auto* const w = at.inner.weights;
          const isize ahead = at.ahead;
          set_aside(at);
          if constexpr (Rows == 1 && std::is_same_v<sum, float> && !is_microcontroller) {
            accumulate_one_row<Dot>(tile, a, w, p.length);
          } else {
            Dot::accumulate(tile, a, p.pixel_step, w, p.length, ahead);
          }
          set_aside(at);
          if (--at.inner.left == 0) break;
          at.inner.inputs += at.job->inner.input_step;
          at.inner.weights += at.job->inner.weight_step;
        }
        if (--at.outer.left == 0) break;
        at.outer.inputs += at.job->outer.input_step;
        at.outer.weights += at.job->outer.weight_step;
      }
    }
    const Store& store = is_microcontroller ? target : *opaque(at.store);
    if constexpr (std::is_same_v<Store, clamp_store<raw_sum<sum>, sum>> &&
                  (!is_microcontroller || !std::is_integral_v<sum>)) {
      if (store.adds) add_rows(tile, store.output + at.row * store.step, store.step);
    }
    store.write(tile, at.row, 0, Rows);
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
