// The order of Winograd's transformed weights, and the transform itself.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../../kernel/transform.hpp"
#include "forms.hpp"

CONVKIT_BEGIN_DETAIL

// One axis of a tile: `tile` outputs of a kernel of `kernel` taps. A strided kernel is the sum of
// `stride` slices, each of every stride-th tap, and the slices count as further channels.
struct tile_side {
  isize tile, kernel, stride;
  isize taps, points;     // Of one slice.
  const double* factors;  // The weight transform, as [point][tap].
  double error_gain;
};

template <int Tile, int Kernel, int Stride = 1>
struct tiling {
  static constexpr int tile = Tile;
  static constexpr int taps = divide_up(Kernel, Stride);
  static constexpr int points = Tile + taps - 1;

  struct matrix {
    double factors[points * taps];
  };
  static constexpr matrix weight_transform = [] {
    matrix m{};
    for (int i = 0; i < points * taps; ++i)
      m.factors[i] = weight_factor(points, i / taps, i % taps, taps);
    return m;
  }();
  static constexpr tile_side side{
      Tile, Kernel, Stride, taps, points, weight_transform.factors, error_gain(Tile, taps)};
};

struct tile_shape {
  tile_side y, x;

  [[nodiscard]] constexpr isize points() const { return y.points * x.points; }
  [[nodiscard]] constexpr isize slices() const { return y.stride * x.stride; }

  // Calls put(point, value) for each point of one channel of one slice of a filter.
  template <class Filter, class Put>
  constexpr void transform(const Filter& w, isize slice, isize channel, Put put) const {
    for (isize column = 0; column < x.points; ++column) {
      double rows[max_points]{};
      for (isize ky = slice / x.stride, i = 0; ky < y.kernel; ky += y.stride, ++i) {
        const double* factor = x.factors + column * x.taps;
        for (isize kx = slice % x.stride; kx < x.kernel; kx += x.stride) {
          rows[i] += *factor++ * static_cast<double>(w(ky * x.kernel + kx, channel));
        }
      }
      for (isize row = 0; row < y.points; ++row) {
        double value = 0;
        for (isize i = 0; i < y.taps; ++i) value += y.factors[row * y.taps + i] * rows[i];
        put(row * x.points + column, value);
      }
    }
  }
};

// [panel][point][slice and channel][filter]
template <class Dot>
struct winograd_form {
  using weight = typename Dot::weight;
  static constexpr int input_offset = 0;

  tile_shape shape;

  [[nodiscard]] constexpr isize id() const {
    return shape.y.tile << 4 | shape.x.tile << 8 | shape.y.stride << 12 | shape.x.stride << 14;
  }
  [[nodiscard]] constexpr wide point_length(const geometry& g) const {
    return round_up(wide{shape.slices()} * g.channels, Dot::depth);
  }
  [[nodiscard]] constexpr form_sizes sizes(const geometry& g) const {
    const wide slots = panels<Dot>(g).slots();
    return {slots, 0, capped_product(slots, shape.points(), point_length(g))};
  }
  static constexpr isize slot(const geometry& g, isize filter) {
    return panels<Dot>(g).slot(filter);
  }

  template <class Filter>
  constexpr void pack(const geometry& g, isize index, const Filter& w, std::int32_t /*zero_point*/,
                      weight* weights, std::int32_t* /*tap_terms*/) const {
    constexpr double scale = std::is_integral_v<weight> ? 1 << integer_weight_bits : 1;
    const panel home = panels<Dot>(g).holding(index);
    const auto length = static_cast<isize>(point_length(g));
    const locator<Dot::depth> position{
        home.slot * shape.points() * length + (index - home.filter) * Dot::depth, length,
        home.width};
    for (isize slice = 0; slice < shape.slices(); ++slice) {
      for (isize c = 0; c < g.channels; ++c) {
        shape.transform(w, slice, c, [&](isize point, double value) {
          weights[position(point, slice * g.channels + c)] = static_cast<weight>(scale * value);
        });
      }
    }
  }
};

CONVKIT_END_DETAIL
