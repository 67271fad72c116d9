// The NEON register tile: one load brings a pixel's inputs for four steps, used lane by lane.
#pragma once

#include "steps.hpp"

#ifdef CONVKIT_NEON

CONVKIT_BEGIN_DETAIL

template <class Step>
struct lane_loop : Step {
  using typename Step::input;
  using typename Step::sum;
  using typename Step::weight;

  template <int Rows, int Vectors>
  CONVKIT_INLINE static void accumulate(vec<sum> (&tile)[Rows][Vectors], const input* a,
                                        isize row_step, const weight* w, isize length,
                                        lookahead /*ahead*/) {
    constexpr isize block = 4 * Step::depth;
    const isize rest = length & (block - 1);
    for (const input* const end = a + (length - rest); a != end; a += block) {
      inputs x[Rows];
      CONVKIT_UNROLL
      for (int r = 0; r < Rows; ++r) x[r] = Step::load_four(a + r * row_step);
      step<0>(tile, x, w);
      step<1>(tile, x, w);
      step<2>(tile, x, w);
      step<3>(tile, x, w);
    }
    accumulate_rest(tile, a, row_step, w, rest);
  }

 protected:
  using inputs = decltype(Step::load_one(nullptr));

  // The same, one step at a time.
  template <int Rows, int Vectors>
  CONVKIT_INLINE static void accumulate_rest(vec<sum> (&tile)[Rows][Vectors], const input* a,
                                             isize row_step, const weight* w, isize length) {
    if (length == 0) return;
    asm volatile("" : "+r"(length));  // Or every tile would work out these loops' bounds.
    inputs x[Rows];
    for (; length >= Step::depth; length -= Step::depth, a += Step::depth) {
      CONVKIT_UNROLL
      for (int r = 0; r < Rows; ++r) x[r] = Step::load_one(a + r * row_step);
      step<0>(tile, x, w);
    }
    if constexpr (Step::depth > 1) {
      if (length == 0) return;
      CONVKIT_UNROLL
      for (int r = 0; r < Rows; ++r) {
        x[r] = Step::load_one(last_step<input, Step::depth>(a + r * row_step, length).elements);
      }
      step<0>(tile, x, w);
    }
  }

 private:
  template <int Lane, int Rows, int Vectors>
  CONVKIT_INLINE static void step(vec<sum> (&tile)[Rows][Vectors], const inputs (&x)[Rows],
                                  const weight*& w) {
    constexpr isize vector_size = vec<sum>::lanes * Step::depth;
    decltype(Step::load_weights(w)) weights[Vectors];
    CONVKIT_UNROLL
    for (int c = 0; c < Vectors; ++c, w += vector_size) weights[c] = Step::load_weights(w);
    CONVKIT_UNROLL
    for (int c = 0; c < Vectors; ++c) {
      CONVKIT_UNROLL
      for (int r = 0; r < Rows; ++r)
        tile[r][c] = Step::template multiply<Lane>(tile[r][c], weights[c], x[r]);
    }
    // Keeps the compiler from loading later steps' weights early, which would spill the tile.
    asm volatile("");
  }
};

CONVKIT_END_DETAIL

#endif
