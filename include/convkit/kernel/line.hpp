// The job of a matrix kernel, and the hook for a target that writes a whole line of it by hand.
#pragma once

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

// run(job, store, pixels) computes as many of the first pixels as it can, and returns that count.
template <class Dot, class Store>
struct line_kernel {
  static constexpr bool exists = false;
};

CONVKIT_END_DETAIL
