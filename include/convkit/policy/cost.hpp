// The cost model: rough cycles, which only have to rank the engines that can take a layer.
#pragma once

#include "plan.hpp"

CONVKIT_BEGIN_DETAIL

template <class... Factors>
constexpr double times(Factors... factors) {
  return (1.0 * ... * static_cast<double>(factors));
}

// One vector operation, with its share of the loads and stores around it.
inline constexpr double vector_cycles = is_microcontroller ? 1.5 : 0.6;
inline constexpr double call_cycles = 25;
// Weights up to these sizes stay in the first, second and third level of cache.
inline constexpr wide near_bytes = wide{24} << 10;
inline constexpr wide cached_bytes = wide{640} << 10;
inline constexpr wide shared_cache_bytes = wide{16} << 20;

// A line of pixels by `filters` filters, over `runs` runs of `length` inputs.
template <class Dot>
constexpr double line_cycles(isize pixels, isize filters, isize runs, isize length) {
  using sum = typename Dot::sum;
  const isize vectors = divide_up(filters, vec<sum>::lanes);
  const isize panels = divide_up(vectors, Dot::max_columns);
  const isize tiles =
      divide_up(pixels, Dot::max_rows(static_cast<int>(divide_up(vectors, panels))));
  const double rows = times(pixels) / times(tiles);
  const double columns = times(vectors) / times(panels);
  // A tile too small to hide its loads pays for them.
  const double step =
      greater(greater(rows, Dot::least_rows) * columns * Dot::cycles, is_microcontroller ? 0 : 3) +
      times(rows + 2 * columns, bytes_of<vec<sum>>) / 640;
  const double partial_step = length % Dot::depth != 0 && Dot::depth <= 4 ? 4 * rows : 0;
  const double run = times(divide_up(length, Dot::depth), step) + partial_step + 5;
  return times(panels, call_cycles + times(tiles, times(runs, run) + 8 + rows * columns));
}

// Turning `count` elements from planes to pixels, or back.
template <class T>
constexpr double interleave_cycles(double count) {
  return count * (std::is_integral_v<T> ? 1.5 : 0.25 + 0.6 / vec<float>::lanes);
}

template <class Format>
constexpr double planar_output_cycles(const geometry& g) {
  return g.out.channel == 1
             ? 0
             : interleave_cycles<typename Format::output>(times(g.pixels(), g.all_filters()));
}

// The last step from sums to stored values, for the whole output.
template <class Format>
constexpr double output_cycles(const geometry& g) {
  const double vectors = times(g.pixels(), g.groups, divide_up(g.filters, Format::lanes));
  return vectors * vector_cycles * (Format::requantizes ? 6 : 1) + planar_output_cycles<Format>(g);
}

// Adds the time to read `bytes` of weights `passes` times. Beyond the cache, it partly overlaps the
// computation.
constexpr double with_weight_traffic(double compute, wide bytes, isize passes) {
  if (is_microcontroller || bytes <= cached_bytes) return compute;
  const bool is_near = has_fast_shared_cache && bytes <= shared_cache_bytes;
  const double traffic = times(bytes, passes, is_near ? 0.03 : 0.2);
  const double hidden = lesser(compute, traffic);
  return greater(compute, traffic) + 0.5 * hidden * hidden / greater(compute, traffic);
}

CONVKIT_END_DETAIL
