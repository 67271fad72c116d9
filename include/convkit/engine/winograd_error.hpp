// How long a tile's sums over the channels may run before they break the float error bound.
#pragma once

#include "../pack/winograd_format.hpp"
#include "cost.hpp"

CONVKIT_BEGIN_DETAIL

inline constexpr isize longest_run = 128;

// Whether short enough runs keep the tile within 1e-5 at every depth.
constexpr bool is_accurate(const tile_shape& shape) {
  return shape.y.error_gain * shape.x.error_gain <= 600;
}

// The square of the worst error of 10^8 outputs, in millionths of the manual's scale, when `depth`
// terms are summed in runs of `run`. It is fitted from above to bench/accuracy/. The transforms
// round as much as eight terms do, and the error of a lone run has the longest tail.
constexpr float squared_error(const tile_shape& shape, isize depth, isize run) {
  const isize runs = divide_up(depth, run);
  const auto terms = as_float(8 + run + runs);
  const float tail = 0.003F + 0.0045F / as_float(runs);
  return shape.y.error_gain * shape.x.error_gain * terms * tail;
}

// Runs are whole multiples of this where they can be, since loops take so many steps at once.
inline constexpr isize run_multiple = 4;

// The length of the runs of `depth` terms, which have `most` at most.
constexpr isize even_run(isize depth, isize most) {
  return depth <= most ? depth : lesser(round_up(even_share(depth, most), run_multiple), most);
}

// The error bound's square, in the same unit. Half rounds 2^13 times as coarsely as float.
template <class Format>
constexpr float squared_bound(const tile_shape& shape, const geometry& g, bool fast_math) {
  if (Format::sums_halves) return 0x1p-48F * 1e12F * 2.25F * times(g.taps(), g.channels);
  return fast_math || !is_accurate(shape) ? 50 * 50 : 10 * 10;
}

// The most terms that may be summed in a row. In half, it is 0 if no run is short enough.
template <class Format>
constexpr isize run_length(const tile_shape& shape, const geometry& g, bool fast_math) {
  const float bound = squared_bound<Format>(shape, g, fast_math);
  // Further on, the bound grows faster than the error.
  const isize depth = lesser(g.channels, 512) * shape.subkernels() * g.z.kernel;
  isize run = even_run(depth, longest_run);
  while (squared_error(shape, depth, run) > bound) {
    if (run <= run_multiple || run * run <= depth) return Format::sums_halves ? 0 : run;
    run = even_run(depth, (run - 1) / run_multiple * run_multiple);
  }
  return run;
}

CONVKIT_END_DETAIL
