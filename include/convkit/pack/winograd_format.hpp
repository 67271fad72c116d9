// The order of Winograd's transformed weights, and the transform itself.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../kernel/winograd/transforms.hpp"
#include "weight_formats.hpp"

CONVKIT_BEGIN_DETAIL

// One axis of a tile: `tile` outputs of a kernel of `kernel` taps. A strided kernel is the sum of
// `stride` subkernels, each of every stride-th tap, and they count as further channels.
struct tile_side {
  isize tile, kernel, stride;
  isize taps, points;     // Of one subkernel.
  const double* factors;  // The weight transform, as [point][tap].
  float error_gain;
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
  static constexpr tile_side side{Tile,
                                  Kernel,
                                  Stride,
                                  taps,
                                  points,
                                  weight_transform.factors,
                                  static_cast<float>(error_gain(Tile, taps))};
};

struct tile_shape {
  tile_side y, x;

  [[nodiscard]] constexpr isize points() const { return y.points * x.points; }
  [[nodiscard]] constexpr isize subkernels() const { return y.stride * x.stride; }

  // Calls put(point, value) for each point of one channel of one subkernel, at one depth tap.
  template <class Filter, class Put>
  constexpr void transform(const Filter& w, isize kz, isize subkernel, isize channel,
                           Put put) const {
    double taps[max_points][max_points]{};
    for (isize ky = subkernel / x.stride, i = 0; ky < y.kernel; ky += y.stride, ++i) {
      for (isize kx = subkernel % x.stride, j = 0; kx < x.kernel; kx += x.stride, ++j)
        taps[i][j] = static_cast<double>(w.at(kz, ky, kx, channel));
    }
    for (isize px = 0; px < x.points; ++px) {
      double along_x[max_points]{};
      for (isize i = 0; i < y.taps; ++i) {
        for (isize j = 0; j < x.taps; ++j) along_x[i] += x.factors[px * x.taps + j] * taps[i][j];
      }
      for (isize py = 0; py < y.points; ++py) {
        double value = 0;
        for (isize i = 0; i < y.taps; ++i) value += y.factors[py * y.taps + i] * along_x[i];
        put(py * x.points + px, value);
      }
    }
  }
};

// A transformed integer input and weight are at most 4 and 9 times the largest plain one, and no
// sum on the way to an output exceeds their product for each term.
constexpr bool winograd_sums_fit(const geometry& g, int largest_input, int largest_weight) {
  return wide{g.z.kernel} * g.channels <= INT32_MAX / (36 * largest_input * largest_weight);
}

// [panel][point][depth tap][subkernel and channel][filter]
template <class Loop>
struct winograd_format : format_defaults {
  using weight = typename Loop::weight;
  static constexpr bool repacks = false;

  tile_shape shape;

  [[nodiscard]] constexpr std::uint32_t id(const geometry& /*g*/) const {
    return fingerprint("winograd", shape.y.tile, shape.x.tile, shape.y.stride, shape.x.stride);
  }
  static constexpr bool takes_wide_weights(const geometry& g) {
    return winograd_sums_fit(g, 128, 255);
  }

  [[nodiscard]] constexpr wide tap_length(const geometry& g) const {
    return round_up(wide{shape.subkernels()} * g.channels, Loop::depth);
  }
  [[nodiscard]] constexpr format_sizes sizes(const geometry& g) const {
    const wide slots = panels<Loop>(g).slots();
    return {slots, 0, capped_product(slots, shape.points(), g.z.kernel, tap_length(g))};
  }
  static constexpr isize slot(const geometry& g, isize filter) {
    return panels<Loop>(g).slot(filter);
  }

  template <class Filter>
  constexpr void pack(const geometry& g, isize index, const Filter& w, std::int32_t /*zero_point*/,
                      weight* weights, std::int32_t* /*tap_terms*/) const {
    constexpr double scale = std::is_integral_v<weight> ? 1 << integer_weight_bits : 1;
    const panel home = panels<Loop>(g).holding(index);
    const auto length = static_cast<isize>(tap_length(g));
    const locator<Loop::depth> position{
        home.slot * shape.points() * g.z.kernel * length + (index - home.filter) * Loop::depth,
        length, home.width};
    for (isize kz = 0; kz < g.z.kernel; ++kz) {
      for (isize subkernel = 0; subkernel < shape.subkernels(); ++subkernel) {
        for (isize c = 0; c < g.channels; ++c) {
          shape.transform(w, kz, subkernel, c, [&](isize point, double value) {
            weights[position(point * g.z.kernel + kz, subkernel * g.channels + c)] =
                static_cast<weight>(scale * value);
          });
        }
      }
    }
  }
};

CONVKIT_END_DETAIL
