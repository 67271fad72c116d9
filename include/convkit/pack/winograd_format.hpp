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
  isize tile, kernel, stride;  // The stride is one or two.
  isize taps, points;          // Of one subkernel.
  const double* factors;       // The weight transform, as [point][tap].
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
};

// Transforms the weights of `Count` filters side by side, so that the compiler can vectorise it.
template <int Count>
class weight_transform {
 public:
  using values = double[Count];

  constexpr explicit weight_transform(const tile_shape& shape) : y_(shape.y), x_(shape.x) {}

  // For one channel of one subkernel, get(y, x, values) reads each tap, and put(point, values)
  // takes each point.
  template <class Get, class Put>
  CONVKIT_INLINE constexpr void operator()(isize subkernel, Get get, Put put) {
    isize rows = 0;
    for (isize ky = quotient(subkernel, x_.stride); ky < y_.kernel; ky += y_.stride, ++rows) {
      isize count = 0;
      for (isize kx = subkernel & (x_.stride - 1); kx < x_.kernel; kx += x_.stride)
        get(ky, kx, line_[count++]);
      for (isize px = 0; px < x_.points; ++px)
        combine(x_.factors + px * x_.taps, line_, count, columns_[px][rows]);
    }
    for (isize py = 0; py < y_.points; ++py) {
      for (isize px = 0; px < x_.points; ++px) {
        values point{};
        combine(y_.factors + py * y_.taps, columns_[px], rows, point);
        put(py * x_.points + px, point);
      }
    }
  }

 private:
  CONVKIT_INLINE static constexpr void combine(const double* factors, const values* terms,
                                               isize count, values& to) {
    values total{};
    for (isize i = 0; i < count; ++i) {
      CONVKIT_UNROLL
      for (int f = 0; f < Count; ++f) total[f] += factors[i] * terms[i][f];
    }
    CONVKIT_UNROLL
    for (int f = 0; f < Count; ++f) to[f] = total[f];
  }

  tile_side y_, x_;
  values line_[max_points]{}, columns_[max_points][max_points]{};
};

// A transformed integer input and weight are at most 4 and 9 times the largest plain one, and no
// sum on the way to an output exceeds their product for each term.
constexpr bool winograd_sums_fit(const geometry& g, int largest_input, int largest_weight) {
  return wide{g.z.kernel} * g.channels <= INT32_MAX / (36 * largest_input * largest_weight);
}

// [panel][point][depth tap][subkernel and channel][filter], and then any plain copy.
template <class Loop>
struct winograd_format : format_defaults {
  using weight = typename Loop::weight;
  static constexpr bool repacks = false;

  using plain = matrix_format<Loop, true>;

  tile_shape shape;
  bool has_plain_copy;  // For wild tiles. The points have lost the weights' exact zeros and signs.

  [[nodiscard]] constexpr std::uint32_t id(const geometry& /*g*/) const {
    return fingerprint("winograd", shape.y.tile, shape.x.tile, shape.y.stride, shape.x.stride,
                       has_plain_copy);
  }
  static constexpr bool takes_nine_bit_weights(const geometry& g) {
    return winograd_sums_fit(g, 128, 255);
  }

  // A spare step keeps the points, which `pack` writes side by side, in different sets of the
  // cache.
  [[nodiscard]] constexpr wide tap_length(const geometry& g) const {
    const wide length = round_up(wide{shape.subkernels()} * g.channels, Loop::depth);
    return has_caches && length % 128 == 0 ? length + Loop::depth : length;
  }
  [[nodiscard]] constexpr wide transformed_size(const geometry& g) const {
    return capped_product(panels<Loop>(g).all_lanes(), shape.points(), g.z.kernel, tap_length(g));
  }
  [[nodiscard]] constexpr format_sizes sizes(const geometry& g) const {
    const wide copy = has_plain_copy ? plain::sizes(g).weights : 0;
    return {panels<Loop>(g).spare_lanes(), 0, transformed_size(g) + copy, copy};
  }

  template <class Readers>
  constexpr void pack(const geometry& g, Readers reader_of, std::int32_t /*zero_point*/,
                      weight* weights, std::int32_t* /*tap_terms*/) const {
    const panels<Loop> all(g);
    const auto length = static_cast<isize>(tap_length(g));
    for (isize i = 0; i < all.count(); ++i) {
      const panel p = all[i];
      // A few channels at a time, so that what is written stays in cache until its rows are whole.
      for (isize c = 0; c < g.channels; c += 16) {
        for (isize f = 0; f < p.filters; f += together) {
          const locator<Loop::depth> position{
              p.lane * shape.points() * g.z.kernel * length + f * Loop::depth, length, p.width};
          pack_some(g, reader_of, {p.filter + f, p.filter + lesser(f + together, p.filters)},
                    {c, lesser(c + 16, g.channels)}, position, weights,
                    std::make_integer_sequence<int, together>{});
        }
      }
    }
    if constexpr (!std::is_integral_v<weight>) {
      if (has_plain_copy) plain::pack(g, reader_of, 0, weights + transformed_size(g), nullptr);
    }
  }

 private:
  static constexpr int together = machine::small_code ? 1 : Loop::lanes;

  // The last filter also stands in for those that do not exist, whose sums are never stored.
  template <class Readers, int... Lanes>
  constexpr void pack_some(const geometry& g, Readers reader_of, range filters, range channels,
                           locator<Loop::depth> position, weight* weights,
                           std::integer_sequence<int, Lanes...> /*all*/) const {
    constexpr double scale = std::is_integral_v<weight> ? 1 << integer_weight_bits : 1;
    const decltype(reader_of(0)) readers[] = {
        reader_of(lesser(filters.first + Lanes, filters.last - 1))...};
    const isize point_step = position(g.z.kernel, 0) - position(0, 0);
    weight_transform<together> transform(shape);
    for (isize kz = 0; kz < g.z.kernel; ++kz) {
      for (isize subkernel = 0; subkernel < shape.subkernels(); ++subkernel) {
        for (isize c = channels.first; c < channels.last; ++c) {
          weight* const first = weights + position(kz, subkernel * g.channels + c);
          transform(
              subkernel,
              [&](isize y, isize x, double* taps) {
                const isize at = readers[0].offset(kz, y, x, c);
                ((taps[Lanes] = static_cast<double>(readers[Lanes][at])), ...);
              },
              [&](isize point, const double* values) {
                ((first[point * point_step + Lanes * Loop::depth] =
                      static_cast<weight>(scale * values[Lanes])),
                 ...);
              });
        }
      }
    }
  }
};

CONVKIT_END_DETAIL
