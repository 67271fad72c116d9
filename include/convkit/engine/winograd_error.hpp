// How long a tile's sums over the channels may run before they break the float error bound.
#pragma once

#include "../pack/winograd_format.hpp"

CONVKIT_BEGIN_DETAIL

inline constexpr isize longest_run = 128;

// Whether short enough runs keep the tile within 1e-5 at every depth.
constexpr bool is_accurate(const tile_shape& shape) {
  return shape.y.error_gain * shape.x.error_gain <= 600;
}

// The square of the worst error of 10^8 outputs, in millionths of the manual's scale, when `depth`
// terms are summed in `runs` runs. It is fitted from above to bench/accuracy/. The transforms
// round as much as eight terms do, and the error of a lone run has the longest tail.
constexpr float squared_error(const tile_shape& shape, isize depth, isize runs) {
  const auto terms = static_cast<float>(8 + divide_up(depth, runs) + runs);
  const float tail = 0.003F + 0.0045F / static_cast<float>(runs);
  return shape.y.error_gain * shape.x.error_gain * terms * tail;
}

// The most terms that may be summed in a row.
constexpr isize run_length(const tile_shape& shape, const geometry& g, bool fast_math) {
  const float bound = fast_math || !is_accurate(shape) ? 50 : 10;
  // Further on, the bound grows faster than the error.
  const isize depth = lesser(g.channels, 512) * shape.subkernels() * g.z.kernel;
  isize runs = divide_up(depth, longest_run);
  while (runs * runs < depth && squared_error(shape, depth, runs) > bound * bound) ++runs;
  return divide_up(depth, runs);
}

CONVKIT_END_DETAIL
