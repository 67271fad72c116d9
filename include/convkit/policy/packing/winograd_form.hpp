// The order of Winograd's transformed weights, and the transform itself.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../../kernel/transform.hpp"
#include "forms.hpp"

CONVKIT_BEGIN_DETAIL

// One axis of a tile: Tile outputs of a kernel of Kernel taps. A strided kernel is the sum of
// Stride slices, each of every Stride-th tap, and the slices count as further channels.
template <int Tile, int Kernel, int Stride = 1>
struct tiling {
  static constexpr int tile = Tile;
  static constexpr int kernel = Kernel;
  static constexpr int stride = Stride;
  static constexpr int taps = divide_up(Kernel, Stride);
  static constexpr int points = Tile + taps - 1;

  struct matrix {
    double factors[points][taps];
  };
  static constexpr matrix weight_transform() {
    matrix m{};
    for (int i = 0; i < points * taps; ++i) {
      m.factors[i / taps][i % taps] = weight_factor(points, i / taps, i % taps, taps);
    }
    return m;
  }
  static constexpr matrix to_points = weight_transform();
};

// Calls put(point, value) for each point of one channel of one slice of a filter.
template <class Y, class X, class Filter, class Put>
constexpr void transform_filter(const Filter& w, isize slice, isize channel, Put put) {
  double rows[Y::taps][X::points]{};
  for (isize ky = slice / X::stride, i = 0; ky < Y::kernel; ky += Y::stride, ++i) {
    for (isize kx = slice % X::stride, j = 0; kx < X::kernel; kx += X::stride, ++j) {
      const auto value = static_cast<double>(w(ky * X::kernel + kx, channel));
      for (int x = 0; x < X::points; ++x) rows[i][x] += X::to_points.factors[x][j] * value;
    }
  }
  for (isize y = 0; y < Y::points; ++y) {
    for (isize x = 0; x < X::points; ++x) {
      double value = 0;
      for (int i = 0; i < Y::taps; ++i) value += Y::to_points.factors[y][i] * rows[i][x];
      put(y * X::points + x, value);
    }
  }
}

// [panel][point][slice and channel][filter]
template <class Dot, class Y, class X>
struct winograd_form {
  using weight = typename Dot::weight;
  static constexpr std::uint32_t id =
      Y::tile << 8 | X::tile << 12 | Y::stride << 16 | X::stride << 20;
  static constexpr int input_offset = 0;
  static constexpr isize points = isize{Y::points} * X::points;
  static constexpr isize slices = isize{Y::stride} * X::stride;

  static constexpr isize point_length(const geometry& g) {
    return round_up(slices * g.channels, Dot::depth);
  }
  static constexpr form_sizes sizes(const geometry& g) {
    const wide slots = panels<Dot>(g).slots();
    return {slots, 0, capped_product(slots, points, point_length(g))};
  }
  static constexpr isize slot(const geometry& g, isize filter) {
    return panels<Dot>(g).slot(filter);
  }

  template <class Filter>
  static constexpr void pack(const geometry& g, isize index, const Filter& w,
                             std::int32_t /*zero_point*/, weight* weights,
                             std::int32_t* /*tap_terms*/) {
    constexpr double scale = std::is_integral_v<weight> ? 1 << integer_weight_bits : 1;
    const panel home = panels<Dot>(g).holding(index);
    const locator<Dot::depth> position{
        home.slot * points * point_length(g) + (index - home.filter) * Dot::depth, point_length(g),
        home.width};
    for (isize slice = 0; slice < slices; ++slice) {
      for (isize c = 0; c < g.channels; ++c) {
        transform_filter<Y, X>(w, slice, c, [&](isize point, double value) {
          weights[position(point, slice * g.channels + c)] = static_cast<weight>(scale * value);
        });
      }
    }
  }
};

CONVKIT_END_DETAIL
