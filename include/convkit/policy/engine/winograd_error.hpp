// How long a tile's sums over the channels may run before they break the float error bound.
#pragma once

#include "../packing/winograd_form.hpp"

CONVKIT_BEGIN_DETAIL

inline constexpr isize longest_run = 128;

// Whether short enough runs keep the tile within 1e-5 at every depth.
constexpr bool is_accurate(const tile_shape& shape) {
  return shape.y.error_gain * shape.x.error_gain <= 600;
}

// The square of the worst error of 10^8 outputs, in millionths of the manual's scale, when `depth`
// terms are summed in `runs` runs. It is fitted from above to bench/accuracy.cpp. The transforms
// round as much as eight terms do, and the error of a lone run has the longest tail.
constexpr double squared_error(const tile_shape& shape, isize depth, isize runs) {
  const auto terms = static_cast<double>(8 + divide_up(depth, runs) + runs);
  const double tail = 0.003 + 0.0045 / static_cast<double>(runs);
  return shape.y.error_gain * shape.x.error_gain * terms * tail;
}

// The most terms that may be summed in a row.
constexpr isize run_length(const tile_shape& shape, wide all_terms, bool fast_math) {
  const double bound = fast_math || !is_accurate(shape) ? 50 : 10;
  // Further on, the bound grows faster than the error.
  const auto depth = static_cast<isize>(lesser(all_terms, 512 * shape.slices()));
  isize runs = divide_up(depth, longest_run);
  while (runs * runs < depth && squared_error(shape, depth, runs) > bound * bound) ++runs;
  return divide_up(depth, runs);
}

CONVKIT_END_DETAIL
