// The matrix kernel that direct, im2col and Winograd share: a line of pixels by a panel of filters.
//
// It cuts a `gemm_job` into register tiles, which cover its rows exactly, and gives each tile to a
// store. The store's width picks the tile's, and the store handles a last vector that is partial.
#pragma once

#include <utility>

#include "../dsp/line.hpp"
#include "../helium/line.hpp"
#include "start.hpp"

CONVKIT_BEGIN_DETAIL

// What a fixed layer knows of its tiles, so that it compiles no others: how many vectors wide they
// may be, and the length of a line that is short enough to inline. Zero means unknown.
template <int LeastVectors = 0, int MostVectors = 0, int Line = 0>
struct known_tiles {
  static constexpr int least_vectors = LeastVectors, most_vectors = MostVectors, line = Line;
  using of_any_line = known_tiles<LeastVectors, MostVectors>;
};

// A tile of one row has too few sums to hide the latency of its multiplies. So a matrix-vector
// product folds the run into several rows that each take a share of it, and adds them up.
template <class Loop, int Vectors>
CONVKIT_INLINE void accumulate_one_row(vec<float> (&tile)[1][Vectors],
                                       const typename Loop::input* a,
                                       const typename Loop::weight* w, isize length, bool folds) {
  constexpr int ways = registers<float> >= 32 || Vectors <= 2 ? 4 : 2;
  constexpr isize lanes = vec<float>::lanes;
  if (folds) {
    vec<float> shares[ways][Vectors];
    CONVKIT_UNROLL
    for (int i = 0; i < ways * Vectors; ++i)
      shares[i / Vectors][i % Vectors] = i < Vectors ? tile[0][i] : vec<float>::broadcast(0.0F);
    for (; length >= ways; length -= ways, a += ways, w += lanes * ways * Vectors) {
      CONVKIT_UNROLL
      for (int i = 0; i < ways * Vectors; ++i) {
        vec<float>& part = shares[i / Vectors][i % Vectors];
        part = multiply_add(part, vec<float>::load(w + i * lanes),
                            vec<float>::broadcast(a[i / Vectors]));
      }
    }
    repeat<Vectors>([&](int v) CONVKIT_INLINE_LAMBDA {
      tile[0][v] = shares[0][v] + shares[1][v];
      if constexpr (ways == 4) tile[0][v] = tile[0][v] + (shares[2][v] + shares[3][v]);
    });
  }
  Loop::accumulate(tile, a, 0, w, length, {});
}

// The state of the loops around the inner one. It is one struct, so that `set_aside` can move it
// out of the registers. Alike fields lie apart: compilers would pair them in vector loads, which
// stall after two stores.
template <class Loop, class Store>
struct tile_walk {
  struct cursor {
    const typename Loop::input* inputs;
    isize left;
    const typename Loop::weight* weights;

    CONVKIT_INLINE void advance(const tap_loop& loop) {
      inputs += loop.input_step;
      weights += loop.weight_step;
    }
  };

  isize row;
  const gemm_job<Loop>* job;
  cursor outer;
  const Store* store;
  cursor inner;
  isize tiles;
  lookahead ahead;
};

template <class Loop, int Rows, int Vectors>
CONVKIT_INLINE void accumulate_run(vec<typename Loop::sum> (&tile)[Rows][Vectors],
                                   const gemm_job<Loop>& job, const typename Loop::input* a,
                                   const typename Loop::weight* w,
                                   [[maybe_unused]] lookahead ahead) {
  if constexpr (Rows == 1 && std::is_same_v<typename Loop::sum, float> && Loop::depth == 1 &&
                !machine::small_code) {
    accumulate_one_row<Loop>(tile, a, w, job.length, job.is_alone);
  } else {
    Loop::accumulate(tile, a, job.row_step, w, job.length, ahead);
  }
}

template <class Loop, class Store, int Rows, int Vectors>
CONVKIT_INLINE void accumulate_runs(vec<typename Loop::sum> (&tile)[Rows][Vectors],
                                    tile_walk<Loop, Store>& at) {
  at.outer = {at.job->inputs + at.row * at.job->row_step, at.job->outer.count, at.job->weights};

  for (;; at.outer.advance(at.job->outer)) {
    at.inner = {at.outer.inputs, at.job->inner.count, at.outer.weights};
    for (;; at.inner.advance(at.job->inner)) {
      const gemm_job<Loop>& job = *at.job;
      const auto* const a = opaque(at.inner.inputs);
      const auto* const w = at.inner.weights;
      const lookahead ahead = at.ahead;
      set_aside(at);
      accumulate_run(tile, job, a, w, ahead);
      set_aside(at);
      if (--at.inner.left == 0) break;
    }
    if (--at.outer.left == 0) break;
  }
}

// The same with the loops over the taps in registers, for a narrow group's short runs, and for
// sizes that are constants.
template <class Loop, int Rows, int Vectors>
CONVKIT_INLINE void accumulate_plainly(vec<typename Loop::sum> (&tile)[Rows][Vectors],
                                       const gemm_job<Loop> job, isize row) {
  for (isize i = 0; i < job.outer.count && job.length > 0; ++i) {
    const auto* const a = job.inputs + (row * job.row_step + i * job.outer.input_step);
    const auto* const w = job.weights + i * job.outer.weight_step;
    for (isize j = 0; j < job.inner.count; ++j)
      accumulate_run(tile, job, a + j * job.inner.input_step, w + j * job.inner.weight_step, {});
  }
}

// Adds up the ways of a narrow loop, and stores the tile. Rows of half a vector that follow each
// other go in pairs.
template <class Loop, class Store, int Rows>
CONVKIT_INLINE void write_narrow(vec<typename Loop::sum> (&tile)[Rows][1],
                                 const gemm_job<Loop>& job, const Store& store, isize row) {
  using vector = vec<typename Loop::sum>;
  const auto* const start = job.start;
  if constexpr (Rows % 2 == 0 && std::is_same_v<Store, clamp_store<float, float>>) {
    if (store.step == store.width && 2 * store.width == vector::lanes) {
      float twice[vector::lanes];
      repeat<2>([&](int i) CONVKIT_INLINE_LAMBDA {
        copy_bytes<sizeof twice / 2>(twice + i * store.width, start);
      });
      vector pairs[Rows / 2][1];
      repeat<Rows / 2>([&](int r) CONVKIT_INLINE_LAMBDA {
        pairs[r][0] = Loop::fold(tile[2 * r][0], tile[2 * r + 1][0]) + vector::load(twice);
      });
      Store doubled = store;
      doubled.step = doubled.width = vector::lanes;
      doubled.write(pairs, 0, row * vector::lanes / 2, Rows / 2);
      return;
    }
  }
  repeat<Rows>([&](int r) CONVKIT_INLINE_LAMBDA {
    tile[r][0] = Loop::fold(tile[r][0]) + vector::load(start);
  });
  if constexpr (Loop::takes_zero_points) {
    if (job.has_zero_points()) zero_point_terms<Loop, Rows>(job, {row, row + Rows}).add_to(tile);
  }
  store.write(tile, row, 0, Rows);
}

// Computes `tiles` register tiles of a line that has `all_tiles`, from row `first` on. Each
// prefetches its share of the job's `ahead`.
template <class Loop, class Store, int Rows, int Vectors>
CONVKIT_NOINLINE void tile_kernel(const gemm_job<Loop>& job, const Store& target, isize first,
                                  isize tiles, [[maybe_unused]] isize all_tiles) {
  tile_walk<Loop, Store> at{first, &job, {}, &target, {}, tiles, {}};
  if constexpr (Loop::prefetches) {
    constexpr isize step = Vectors * bytes_of<vec<typename Loop::sum>>;
    const isize share = job.ahead == 0 ? 0 : quotient(step - 1, greater(all_tiles, 2)) + 1;
    const isize before = first == 0 ? 0 : all_tiles - tiles;
    at.ahead = {job.ahead + before * (job.length / Loop::depth) * share, share};
  }
  for (; at.tiles > 0; at.row += Rows, --at.tiles) {
    at.job = opaque(at.job);
    vec<typename Loop::sum> tile[Rows][Vectors];
    start_tile<false>(tile, *at.job, {at.row, at.row + Rows});
    if constexpr (Loop::ways > 1) {
      accumulate_plainly(tile, *at.job, at.row);
      write_narrow(tile, *at.job, *opaque(at.store), at.row);
    } else {
      Loop::rearrange(tile);
      accumulate_runs(tile, at);
      Loop::rearrange(tile);
      if constexpr (Loop::prefetches)
        at.ahead.offset += at.job->length / Loop::depth * at.ahead.step;
      opaque(at.store)->write(tile, at.row, 0, Rows);
    }
  }
}

// The same for small code, which inlines it.
template <class Loop, class Store, int Rows, int Vectors>
CONVKIT_INLINE void multiply_tiles(const gemm_job<Loop>& job, const Store& store, isize first,
                                   isize tiles) {
  tile_walk<Loop, Store> at{first, &job, {}, &store, {}, tiles, {}};
  for (; at.tiles > 0; at.row += Rows, --at.tiles) {
    vec<typename Loop::sum> tile[Rows][Vectors];
    start_tile(tile, job, {at.row, at.row + Rows});
    if constexpr (Loop::ways > 1) {
      accumulate_plainly(tile, job, at.row);
      write_narrow(tile, job, store, at.row);
    } else {
      Loop::rearrange(tile);
      accumulate_runs(tile, at);
      Loop::rearrange(tile);
      store.write(tile, at.row, 0, Rows);
    }
  }
}

// Whole tiles and then single rows, inlined, which is all that small code can afford.
template <class Loop, class Store, int Vectors>
CONVKIT_INLINE void multiply_in_two_heights(const gemm_job<Loop>& job, const Store& store,
                                            range rows) {
  constexpr int most = Loop::max_rows(Vectors);
  const isize rest = rows.size() % most;
  multiply_tiles<Loop, Store, most, Vectors>(job, store, rows.first, rows.size() / most);
  if constexpr (most > 1)
    multiply_tiles<Loop, Store, 1, Vectors>(job, store, rows.last - rest, rest);
}

// Tiles of two rows and a last one of one, which share the code of the store.
template <class Loop, class Store, int Vectors>
CONVKIT_INLINE void multiply_in_pairs(const gemm_job<Loop>& job, const Store& store, range rows) {
  tile_walk<Loop, Store> at{rows.first, &job, {}, &store, {}, 0, {}};
  for (; at.row < rows.last; at.row += 2) {
    vec<typename Loop::sum> tile[2][Vectors];
    start_tile(tile, job, {at.row, lesser(at.row + 2, rows.last)});
    if (at.row + 1 < rows.last) {
      accumulate_runs(tile, at);
    } else {
      vec<typename Loop::sum> last[1][Vectors];
      repeat<Vectors>([&](int v) CONVKIT_INLINE_LAMBDA { last[0][v] = tile[0][v]; });
      accumulate_runs(last, at);
      repeat<Vectors>([&](int v) CONVKIT_INLINE_LAMBDA { tile[0][v] = last[0][v]; });
    }
    store.write(tile, at.row, 0, rows.last - at.row);
  }
}

// What a target's line kernel leaves.
template <class Loop, class Store, int Vectors, bool Folds>
CONVKIT_COMPACT void multiply_rest(passed<gemm_job<Loop>, Folds> job, passed<Store, Folds> store,
                                   range rows) {
  if constexpr (Loop::max_rows(Vectors) == 2) {
    multiply_in_pairs<Loop, Store, Vectors>(job, store, rows);
  } else {
    multiply_in_two_heights<Loop, Store, Vectors>(job, store, rows);
  }
}

// Tiles whose heights differ by at most one, unless the loop wants them even.
template <class Loop, class Store, int Vectors, int... Less>
CONVKIT_INLINE void multiply_evenly(const gemm_job<Loop>& job, const Store& store, isize rows,
                                    std::integer_sequence<int, Less...> /*heights*/) {
  using kernel = void (*)(const gemm_job<Loop>&, const Store&, isize, isize, isize);
  static constexpr kernel kernels[] = {tile_kernel<Loop, Store, Less + 1, Vectors>...};
  isize height = sizeof...(Less);
  if (rows <= height) return kernels[rows - 1](job, store, 0, 1, 1);
  const isize tiles = divide_up(rows, height);
  if constexpr (Loop::row_multiple > 1) {
    kernels[height - 1](job, store, 0, rows / height, tiles);
    if (rows % height != 0) kernels[rows % height - 1](job, store, rows - rows % height, 1, tiles);
    return;
  }

  while ((height - 1) * tiles >= rows) --height;  // Quicker than a division.
  const isize tall = rows - (height - 1) * tiles;
  kernels[height - 1](job, store, 0, tall, tiles);
  if (tall < tiles) kernels[height - 2](job, store, tall * height, tiles - tall, tiles);
}

// A line of `Line` rows from `First` on, inlined, so that all the job's sizes fold.
template <class Loop, int Vectors, int Line, int First = 0, class Store>
CONVKIT_INLINE void multiply_inline(const gemm_job<Loop>& job, const Store& store) {
  constexpr int most = Loop::max_rows(Vectors) * (Vectors == 1 ? Loop::inline_stretch : 1);
  constexpr int rows =
      Loop::row_multiple > 1 ? lesser(Line - First, most) : even_share(Line - First, most);
  constexpr int last = Line - (Line - First) % rows;
  CONVKIT_NO_UNROLL
  for (isize row = First; row < last; row += rows) {
    vec<typename Loop::sum> tile[rows][Vectors];
    start_tile(tile, job, {row, row + rows});
    Loop::rearrange(tile);
    accumulate_plainly(tile, job, row);
    Loop::rearrange(tile);
    if constexpr (Loop::ways > 1) {
      write_narrow(tile, job, store, row);
    } else {
      store.write(tile, row, 0, rows);
    }
  }
  if constexpr (last < Line) multiply_inline<Loop, Vectors, Line, last>(job, store);
}

// Multiplies `rows` rows, at least one, by a panel as wide as the store.
template <class Known = known_tiles<>, class Loop, class Store, bool Folds = false,
          int Vectors = Known::most_vectors == 0 ? Loop::max_vectors : Known::most_vectors>
CONVKIT_INLINE void multiply_line(const gemm_job<Loop>& job, const Store& store, isize rows) {
  if constexpr (Vectors > greater(Known::least_vectors, 1)) {
    if (store.width <= (Vectors - 1) * vec<typename Loop::sum>::lanes) {
      multiply_line<Known, Loop, Store, Folds, Vectors - 1>(job, store, rows);
      return;
    }
  }
  if constexpr (Known::line > 0) {
    if (rows == Known::line) {
      multiply_inline<Loop, Vectors, Known::line>(job, store);
      return;
    }
  }
  if constexpr (line_kernel<Loop, Store>::exists) {
    const isize done = line_kernel<Loop, Store>::run(job, store, rows);
    if (done < rows) multiply_rest<Loop, Store, Vectors, Folds>(job, store, {done, rows});
  } else if constexpr (machine::small_code) {
    multiply_in_two_heights<Loop, Store, Vectors>(job, store, {0, rows});
  } else {
    multiply_evenly<Loop, Store, Vectors>(
        job, store, rows, std::make_integer_sequence<int, Loop::max_rows(Vectors)>{});
  }
}

CONVKIT_END_DETAIL
