// Passes that transform nothing, for a tile that is summed plainly. Its points are its inputs, and
// the first of its products along each axis are its outputs. They take one tile at a time.
#pragma once

#include "transforms.hpp"

CONVKIT_BEGIN_DETAIL

template <class Input>
CONVKIT_NOINLINE void copy_points(const input_patch<Input>& patch, point_lines<float> to,
                                  isize points, isize channels) {
  for (isize line = 0; line < to.count; ++line) {
    for (isize j = 0; j < points; ++j) {
      const Input* from = patch.padding;
      if (patch.lines_inside.contains(line) && patch.points_inside.contains(j))
        from = patch.data + (patch.origin + line * patch.line_step + patch.shifts->lines[line] +
                             j * patch.point_step + patch.shifts->points[j]);
      float* const target = to.data + line * to.line_step + j * to.point_step;
      for (isize c = 0; c < channels; c += vec<float>::lanes)
        store_up_to(load_up_to(as<float>{}, from + c, channels - c), target + c, channels - c);
    }
  }
}

template <int Points, class Input>
void copy_patch(const input_patch<Input>& patch, point_lines<float> to, isize channels) {
  copy_points(patch, to, Points, channels);
}

// Each sum is a tile of one point.
template <class Store>
void emit_sums(point_lines<const float> sums, const float* start, const Store& store, isize count) {
  sums.line_step = sums.point_step;
  emit_lines<1, 1>(sums, start, store, count);
}

template <class... Arguments>
void skip_pass(Arguments... /*unused*/) {}

template <class Format, class Y, class X>
constexpr transforms<Format> plain_passes_for() {
  constexpr int points = X::points > 1 ? X::points : Y::points;
  return {copy_patch<points>, copy_patch<points>, skip_pass, skip_pass, emit_sums};
}

CONVKIT_END_DETAIL
