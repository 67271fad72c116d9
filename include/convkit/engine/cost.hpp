// The cost model: rough cycles, which only have to rank the engines that can take a layer.
#pragma once

#include "../simd/halfwords.hpp"
#include "engine.hpp"

CONVKIT_BEGIN_DETAIL

template <class... Factors>
CONVKIT_INLINE constexpr float times(Factors... factors) {
  return (... * as_float(factors));
}

inline constexpr float line_start_cycles =
    machine::small_code ? machine::rectangle_cycles * machine::line_start_rectangles : 0;

// What takes an engine's rough estimate to a Cortex-M4's cycles, where it competes with the paired
// engines, whose estimates are in those.
template <class Format>
constexpr float to_m4_cycles(float factor) {
  return has_halfwords && Format::is_integer ? factor : 1;
}

// A line of pixels by `filters` filters, over `runs` runs of `length` inputs.
template <class Loop>
CONVKIT_COLD constexpr float line_cycles(isize pixels, isize filters, isize runs, isize length) {
  using sum = typename Loop::sum;
  const isize all_vectors = divide_up(filters, vec<sum>::lanes);
  const isize panels = divide_up(all_vectors, Loop::max_vectors);
  const isize tiles =
      divide_up(pixels, Loop::max_rows(static_cast<int>(divide_up(all_vectors, panels))));
  const float rows = times(pixels) / times(tiles);
  const float vectors = times(all_vectors) / times(panels);
  // A tile too small to hide its loads pays for them.
  const float step =
      greater(greater(rows, Loop::least_rows) * vectors * Loop::cycles, machine::step_latency) +
      times(rows + 2 * vectors, bytes_of<vec<sum>>) / machine::loaded_bytes_per_cycle;
  const float partial_step =
      length % Loop::depth != 0 && Loop::depth <= machine::deepest_gathered_step
          ? lesser(machine::partial_step_multiplies * machine::multiply_cycles,
                   machine::most_partial_step_cycles) *
                rows
          : 0;
  const float run = times(divide_up(length, Loop::depth), step) + partial_step +
                    (machine::small_code && vec<sum>::lanes == 1 ? machine::scalar_run_cycles
                                                                 : machine::run_cycles);
  return times(panels, machine::call_cycles +
                           times(tiles, times(runs, run) + machine::tile_cycles + rows * vectors));
}

// Turning `count` elements from planes to pixels, or back.
template <class T>
constexpr float interleave_cycles(float count) {
  if (transposes_squares<T>) return count * machine::square_element_cycles;
  if (std::is_integral_v<T>)
    return count * (machine::integer_element_multiplies * machine::multiply_cycles);
  return count * (machine::real_element_cycles + machine::real_vector_cycles / vec<float>::lanes);
}

// Reals are turned in whole squares, however few of their rows exist.
template <class T>
constexpr isize turned_channels(isize channels) {
  return std::is_integral_v<T> ? channels : round_up(channels, vec<float>::lanes);
}

// Copying some channels of inputs, whether to interleave them or to repeat them in the padding.
template <class T>
constexpr float input_copy_cycles(const geometry& g, float pixels, isize channels) {
  if (g.in.channel != 1) return interleave_cycles<T>(times(pixels, turned_channels<T>(channels)));
  return times(pixels, channels, machine::padded_input_copies * machine::copy_cycles, bytes_of<T>) /
         bytes_of<vec<float>>;
}

// Of outputs that a kernel gives `columns` at a time.
template <class Format>
constexpr float planar_output_cycles(const geometry& g, isize columns) {
  using output = typename Format::output;
  const float turned = std::is_integral_v<output> ? 1
                                                  : times(turned_channels<output>(g.x.output),
                                                          turned_channels<output>(columns)) /
                                                        times(g.x.output, columns);
  return g.out.channel == 1 ? 0
                            : interleave_cycles<output>(times(g.pixels(), g.all_filters(), turned));
}

// From sums to stored values, for the whole output.
template <class Format>
CONVKIT_COLD constexpr float output_cycles(const geometry& g) {
  const float vectors = times(g.pixels(), g.groups, divide_up(g.filters, Format::lanes));
  const bool lacks_squares = transposes_squares<typename Format::output> && g.filters < square_side;
  return times(vectors, machine::vector_cycles,
               Format::requantizes ? machine::requantize_vectors : 1) +
         times(planar_output_cycles<Format>(g, g.filters),
               lacks_squares ? machine::no_squares_factor : 1);
}

// Adds the time to read `bytes` of weights `passes` times. Beyond the cache, it partly overlaps the
// computation.
constexpr float with_weight_traffic(float compute, wide bytes, isize passes) {
  if (!has_caches || bytes <= machine::l2_bytes) return compute;
  const float traffic = times(
      bytes, passes,
      bytes <= machine::l3_bytes ? machine::l3_cycles_per_byte : machine::memory_cycles_per_byte);
  const float hidden = lesser(compute, traffic);
  return greater(compute, traffic) +
         machine::unhidden_factor * hidden * (hidden / greater(compute, traffic));
}

CONVKIT_END_DETAIL
