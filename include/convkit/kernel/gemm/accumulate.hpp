// Adds a job's products to one register tile: the loops over the taps, around the inner loop.
#pragma once

#include <type_traits>

#include "inner_loop.hpp"
#include "job.hpp"

CONVKIT_BEGIN_DETAIL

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

// For a tile of two rows, of which the second may not exist.
template <class Loop, class Store, int Vectors>
CONVKIT_INLINE void accumulate_pair(vec<typename Loop::sum> (&tile)[2][Vectors],
                                    tile_walk<Loop, Store>& at, bool has_second) {
  if (has_second) {
    accumulate_runs(tile, at);
  } else {
    vec<typename Loop::sum> first[1][Vectors];
    repeat<Vectors>([&](int v) CONVKIT_INLINE_LAMBDA { first[0][v] = tile[0][v]; });
    accumulate_runs(first, at);
    repeat<Vectors>([&](int v) CONVKIT_INLINE_LAMBDA { tile[0][v] = first[0][v]; });
  }
}

CONVKIT_END_DETAIL
