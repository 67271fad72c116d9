// Winograd's part of the cost model.
#pragma once

#include "../pack/panels.hpp"
#include "cost.hpp"
#include "winograd_error.hpp"
#include "winograd_tiles.hpp"

CONVKIT_BEGIN_DETAIL

// Of one tile, whose inputs are transformed `input_passes` times.
template <class Format, class Loop>
constexpr float transform_cycles(const tile_shape& shape, const geometry& g, isize input_passes) {
  const auto pass = [](isize lines, const tile_side& side, isize stored) {
    return side.points == 1
               ? 0
               : times(lines,
                       times(side.points, 1 + machine::point_pair_vectors * times(side.points)) +
                           times(stored));
  };
  const tile_side& y = shape.y;
  const tile_side& x = shape.x;
  const float inward = pass(x.points, y, y.points) + pass(y.points, x, x.points);
  const float outward = pass(x.points, y, y.tile) + pass(y.tile, x, x.tile);
  const float vectors = times(divide_up(g.channels, Format::lanes),
                              g.channels < Format::lanes ? machine::partial_load_factor : 1);
  const float copied = g.is_planar() ? times(y.points, x.tile + 1, g.channels) : 0;
  const float reading = vectors * inward * machine::vector_cycles +
                        interleave_cycles<typename Format::input>(copied) +
                        times(machine::point_line_cycles, y.points + x.points) +
                        2 * machine::call_cycles;
  constexpr bool is_slow = machine::small_code && Format::lanes == 1 && Format::is_integer;
  return (times(input_passes, g.z.kernel, shape.subkernels(), reading) +
          times(divide_up(g.filters, Format::lanes), outward, machine::vector_cycles) +
          times(panels<Loop>(g).per_group(), machine::call_cycles)) *
         (is_slow ? machine::scalar_integer_transform_factor : 1);
}

// Of the whole geometry, with `held` channels in the workspace at a time.
template <class Format, class Loop>
constexpr float winograd_cycles(const tile_shape& shape, const geometry& g, const schedule& s,
                                isize held) {
  const tile_map map(g, shape, trims_edges<typename Format::sum>);
  const auto tiles = static_cast<isize>(map.tiles());
  const isize slabs = divide_up(g.channels, held);
  const isize input_passes = slabs == 1 ? 1 : divide_up(panels<Loop>(g).per_group(), s.panels);
  const auto at_a_point = [&](isize rows) {
    const isize depth = shape.subkernels() * divide_up(g.channels, slabs);
    const isize runs = divide_up(depth, s.run);
    // Each run after the first adds to the products: in memory, unless the kernel holds them.
    const bool is_held = Loop::holds_points && g.z.kernel == 1 && !machine::in_order;
    const isize calls = is_held ? 1 : runs;
    const float adding = times(rows, divide_up(g.filters, Format::lanes),
                               times(slabs * calls - 1, machine::copy_cycles) +
                                   times(slabs, runs - calls, machine::multiply_cycles));
    const float line = line_cycles<Loop>(rows, g.filters, g.z.kernel, divide_up(depth, calls));
    return times(slabs, calls, line) + adding;
  };
  const float blocks = times(s.blocks - 1, map.over_points(s.rows, at_a_point)) +
                       map.over_points(tiles - (s.blocks - 1) * s.rows, at_a_point);
  float compute =
      times(g.groups,
            blocks + times(tiles, transform_cycles<Format, Loop>(shape, g, input_passes))) +
      output_cycles<Format>(g);
  if constexpr (has_caches) {
    constexpr float most_crowding = 1e3F;  // So that its square cannot overflow the cycles.
    const float crowding = lesser(times(s.workspace) / times(machine::l2_bytes), most_crowding);
    compute *= 1 + times(machine::crowding_factor, Format::lanes, crowding, crowding);
  }
  compute *= to_m4_cycles<Format>(machine::m4_winograd_factor);
  if (!is_accurate(shape)) compute *= machine::fast_tile_margin;
  // The weights that are read, which leaves out their format's spare steps.
  return with_weight_traffic(
      compute,
      capped_product(panels<Loop>(g).all_lanes(), shape.points(), g.z.kernel, shape.subkernels(),
                     g.channels, bytes_of<typename Loop::weight>),
      s.blocks);
}

CONVKIT_END_DETAIL
