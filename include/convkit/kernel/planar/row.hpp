// The planar kernel: pixels across the lanes, for one filter or a few, in float.
#pragma once

#include "../epilogue/store.hpp"
#include "../gemm/job.hpp"

CONVKIT_BEGIN_DETAIL

// For output i of one line and filter f, the kernel computes
//   start[f] + sum over k < taps, a < across.count, c < channels.count of
//     inputs[(first + i * stride + k * dilation) * pixel_step + a * across.input_step + c *
//     channels.input_step]
//       * weights[k * tap_step + a * across.weight_step + c * channels.weight_step + f].
// It handles the line's ends: a coordinate outside [0, size) is never read, and counts as zero.
// Here alone, the store's rows are filters and its columns are pixels.
template <class Input, class Weight>
struct planar_job {
  const Input* inputs;
  isize pixel_step;
  isize first, stride, dilation, size;
  const Weight* weights;
  isize taps, tap_step;
  tap_loop across, channels;
  const float* start;
};

template <class Format, class Weight, int Filters>
class planar_row {
  using input = typename Format::input;
  using store = store_of<Format>;
  using job = planar_job<input, Weight>;
  static constexpr isize lanes = Format::lanes;

 public:
  static constexpr int vectors = Filters == 1 ? registers<float> / 4 : registers<float> / 8;

  // Computes `count` outputs into the columns of the store's first `filters` rows.
  CONVKIT_INLINE static void run(const job& line, const store& target, isize count, isize filters) {
    const bool in_reach = line.pixel_step == 1 && line.stride <= 3;
    const isize reach = vectors * lanes * line.stride + (line.taps - 1) * line.dilation;
    for (isize at = 0; at < count;) {
      const isize coordinate = line.first + at * line.stride;
      const bool whole = in_reach && coordinate >= 0 && coordinate + reach <= line.size &&
                         at + vectors * lanes <= count;
      const isize width = whole ? vectors * lanes : lesser(lanes, count - at);
      const auto kernel = !whole             ? tile<0, 1>
                          : line.stride == 1 ? tile<1, vectors>
                          : line.stride == 2 ? tile<2, vectors>
                                             : tile<3, vectors>;
      kernel(line, target, at, width, filters);
      at += width;
    }
  }

 private:
  // Stride zero stands for any stride, at any place in the line.
  template <int Stride, int Vectors>
  CONVKIT_NOINLINE static void tile(const job& line, const store& target, isize at, isize width,
                                    isize filters) {
    vec<float> totals[Filters][Vectors];
    CONVKIT_UNROLL
    for (int i = 0; i < Filters * Vectors; ++i) {
      totals[i / Vectors][i % Vectors] = vec<float>::broadcast(line.start[i / Vectors]);
    }
    for (isize tap = 0; tap < line.taps; ++tap) {
      const isize coordinate = line.first + at * line.stride + tap * line.dilation;
      const range inside =
          Stride == 0 ? indices_inside(coordinate, line.stride, width, line.size) : range{0, lanes};
      if (inside.size() == 0) continue;
      const input* const first =
          line.inputs + (coordinate + inside.first * line.stride) * line.pixel_step;
      for (isize c = 0; c < line.channels.count; ++c) {
        for (isize r = 0; r < line.across.count; ++r) {
          add<Stride>(totals, first + (c * line.channels.input_step + r * line.across.input_step),
                      line.weights + (tap * line.tap_step + c * line.channels.weight_step +
                                      r * line.across.weight_step),
                      line.stride * line.pixel_step, inside);
        }
      }
    }
    store to = target;
    to.width = width;
    to.write(totals, 0, at, filters);
  }

  template <int Stride, int Vectors>
  CONVKIT_INLINE static void add(vec<float> (&totals)[Filters][Vectors], const input* from,
                                 const Weight* w, [[maybe_unused]] isize step,
                                 [[maybe_unused]] range inside) {
    CONVKIT_UNROLL
    for (isize v = 0; v < Vectors; ++v) {
      vec<float> x;
      if constexpr (Stride > 0) {
        x = load_every(as<float>{}, from + v * lanes * Stride, constant<Stride>{});
      } else if (step != 1) {
        x = gather_lanes(as<float>{}, from, step, inside);
      } else {
        x = inside.size() == lanes ? vec<float>::load(from) : load_lanes(as<float>{}, from, inside);
      }
      CONVKIT_UNROLL
      for (int f = 0; f < Filters; ++f) {
        totals[f][v] = multiply_add(totals[f][v], x, static_cast<float>(w[f]));
      }
    }
  }
};

CONVKIT_END_DETAIL
