// Other ways to see the same convolution, which give an engine longer lines.
#pragma once

#include "../core/geometry.hpp"
#include "../simd/target.hpp"

CONVKIT_BEGIN_DETAIL

enum class reshaping {
  none,
  flattened,  // Pointwise rows that follow each other become one.
  swapped,    // x and y change places. The order of the taps does not.
};

CONVKIT_INLINE constexpr void swap_axes(geometry& g) {
  const auto swap = [](auto& a, auto& b) CONVKIT_INLINE_LAMBDA {
    const auto first = a;
    a = b;
    b = first;
  };
  swap(g.y, g.x);
  swap(g.in.row, g.in.pixel);
  swap(g.out.row, g.out.pixel);
}

CONVKIT_INLINE constexpr void flatten(geometry& g) {
  constexpr axis single{1, 1, 1, 1, 1, 0, {0, 1}};
  isize length = g.x.input;
  const auto follows = [&](isize in, isize out) {
    return in == length * g.in.pixel && out == length * g.out.pixel;
  };
  if (g.varies.rows || !g.y.is_pointwise() || !g.x.is_pointwise() || !follows(g.in.row, g.out.row))
    return;
  length *= g.y.input;
  g.y = single;
  if (g.z.is_pointwise()) {
    length *= g.z.input;
    g.z = single;
    if (follows(g.in.image, g.out.image)) {
      length *= g.batch;
      g.batch = 1;
    }
  }
  g.x = {length, length, 1, 1, 1, 0, {0, length}};
}

CONVKIT_INLINE_FOR_SPEED constexpr void reshape(geometry& g, reshaping how) {
  if (how == reshaping::flattened) flatten(g);
  if (how == reshaping::swapped) swap_axes(g);
}

CONVKIT_COLD constexpr geometry reshaped(const geometry& layer, reshaping how) {
  geometry g = layer;
  reshape(g, how);
  return g;
}

// For the matrix engines, a column of interleaved pixels is a line too.
constexpr reshaping longest_lines(const geometry& g) {
  const bool is_column = g.x.output == 1 && g.x.kernel == 1 && !g.x.is_padded();
  return is_column && g.y.kernel > 1 && g.in.channel == 1 && g.out.channel == 1
             ? reshaping::swapped
             : reshaping::flattened;
}

CONVKIT_END_DETAIL
