// The planar kernel: a row of pixels across the lanes, for one filter or a few.
#pragma once

#include "format.hpp"
#include "multiply.hpp"

CONVKIT_BEGIN_DETAIL

// Output i reads coordinates first + i * stride + tap * dilation of a row of `size` pixels.
// A tile's filters have adjacent weights.
template <class Input, class Weight>
struct sweep_job {
  const Input* inputs;
  isize pixel_step;
  isize first, stride, dilation, size;
  const Weight* weights;
  isize taps, tap_step;
  tap_loop rows, channels;
  const float* start;
};

template <class Format, class Weight, int Filters>
class sweeper {
  using input = typename Format::input;
  using store = typename Format::store;
  using job = sweep_job<input, Weight>;
  static constexpr isize lanes = Format::lanes;

 public:
  static constexpr int vectors = Filters == 1 ? registers<float> / 4 : registers<float> / 8;

  // Computes `count` outputs into the columns of the store's first `filters` rows.
  CONVKIT_INLINE static void run(const job& row, const store& target, isize count, isize filters) {
    const bool in_reach = row.pixel_step == 1 && row.stride <= 3;
    const isize reach = vectors * lanes * row.stride + (row.taps - 1) * row.dilation;
    for (isize at = 0; at < count;) {
      const isize coordinate = row.first + at * row.stride;
      const bool whole = in_reach && coordinate >= 0 && coordinate + reach <= row.size &&
                         at + vectors * lanes <= count;
      const isize width = whole ? vectors * lanes : lesser(lanes, count - at);
      const auto kernel = !whole            ? tile<0, 1>
                          : row.stride == 1 ? tile<1, vectors>
                          : row.stride == 2 ? tile<2, vectors>
                                            : tile<3, vectors>;
      kernel(row, target, at, width, filters);
      at += width;
    }
  }

 private:
  // Stride zero stands for any stride, at any place in the row.
  template <int Stride, int Vectors>
  CONVKIT_NOINLINE static void tile(const job& row, const store& target, isize at, isize width,
                                    isize filters) {
    vec<float> totals[Filters][Vectors];
    CONVKIT_UNROLL
    for (int i = 0; i < Filters * Vectors; ++i) {
      totals[i / Vectors][i % Vectors] = vec<float>::broadcast(row.start[i / Vectors]);
    }
    for (isize tap = 0; tap < row.taps; ++tap) {
      const isize coordinate = row.first + at * row.stride + tap * row.dilation;
      const range inside =
          Stride == 0 ? steps_inside(coordinate, row.stride, width, row.size) : range{0, lanes};
      if (inside.size() == 0) continue;
      const input* const first =
          row.inputs + (coordinate + inside.first * row.stride) * row.pixel_step;
      for (isize c = 0; c < row.channels.count; ++c) {
        for (isize r = 0; r < row.rows.count; ++r) {
          add<Stride>(totals, first + (c * row.channels.input_step + r * row.rows.input_step),
                      row.weights + (tap * row.tap_step + c * row.channels.weight_step +
                                     r * row.rows.weight_step),
                      row.stride * row.pixel_step, inside);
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
