// The depthwise kernel for few registers: one vector of channels runs the whole line, and only the
// outputs whose windows are open have sums.
//
// It does a `depthwise_job` with a 3x3 window and at least a vector of channels, and leaves any
// other to `depthwise_tile`.
#pragma once

#include <cstddef>

#include "tile.hpp"

CONVKIT_BEGIN_DETAIL

template <class Format, int Taps, int Stride>
class depthwise_rolling {
  using job = depthwise_job<Format>;
  using lanes = lanewise_of<Format>;
  using vector = vec<typename Format::sum>;
  static constexpr int open = divide_up(Taps, Stride);

 public:
  CONVKIT_INLINE void operator()(const job& line, store_of<Format> to, isize first,
                                 isize count) const {
    if constexpr (Taps == 3 && lanes::vectors == 1) {
      if (line.across.count == Taps && line.channels >= Format::lanes) {
        to.width = Format::lanes;
        // The last vector overlaps the one before it.
        for (isize c = 0;; c = lesser(c + Format::lanes, line.channels - Format::lanes)) {
          with_column(
              to, c, [&](auto write) CONVKIT_INLINE_LAMBDA { roll(line, c, first, count, write); });
          if (c == line.channels - Format::lanes) return;
        }
      }
    }
    depthwise_tile<Format, Taps, Stride>::run(line, to, first, count);
  }

 private:
  // What stays the same along the line.
  struct window {
    vector start[1];
    vector weights[Taps][Taps];
    isize offsets[Taps];  // Of the inputs across the line.
  };
  using open_sums = vector[open][1][1];  // The oldest output first.

  // Taps in the padding go into the start. Then they read some other input, with no weights.
  CONVKIT_INLINE static void load_window(window& w, const job& line, isize c) {
    w.start[0] = vector::load(line.start + c);
    CONVKIT_UNROLL
    for (int a = 0; a < Taps; ++a) {
      const bool is_inside = line.across_inside.contains(a);
      w.offsets[a] = (is_inside ? a : line.across_inside.first) * line.across.input_step;
      CONVKIT_UNROLL
      for (int k = 0; k < Taps; ++k) {
        w.weights[a][k] = lanes::load_weights(
            line.weights + (c + a * line.across.weight_step + k * line.weight_step));
        if (is_inside) continue;
        lanes::multiply(w.start, w.weights[a][k], lanes::broadcast(line.padding));
        w.weights[a][k] = lanes::broadcast({});
      }
    }
  }

  // Adds input(0) to input(Taps - 1), which the oldest output reads with tap `tap`.
  template <class Input>
  CONVKIT_INLINE static void add(open_sums& sums, const window& w, int tap, Input input) {
    CONVKIT_UNROLL
    for (int a = 0; a < Taps; ++a) {
      vector x = input(a);
      CONVKIT_UNROLL
      for (int i = 0; i < open; ++i) {
        if (tap >= i * Stride) lanes::multiply(sums[i][0], w.weights[a][tap - i * Stride], x);
      }
    }
  }

  CONVKIT_INLINE static void open_next(open_sums& sums, const window& w) {
    CONVKIT_UNROLL
    for (int i = 0; i < open; ++i)
      sums[i][0][0] = i + 1 < open ? sums[lesser(i + 1, open - 1)][0][0] : w.start[0];
  }

  // It starts early, with outputs that it does not write, to open the first one's window.
  template <class Write>
  CONVKIT_INLINE static void roll(const job& line, isize c, isize first, isize count, Write write) {
    vector padding = lanes::broadcast(line.padding);
    window w;
    load_window(w, line, c);
    open_sums sums;
    CONVKIT_UNROLL
    for (int i = 0; i < open; ++i) sums[i][0][0] = w.start[0];

    const auto size =
        static_cast<std::size_t>(line.across_inside.size() > 0 ? line.inputs.size : 0);
    const isize skipped = (first + 1 - open) * Stride + Taps - Stride;
    isize coordinate = line.inputs.first + skipped * line.inputs.spacing;
    const auto* from = displaced(line.tensor, line.inputs.origin + skipped * line.inputs.step + c);
    for (isize output = 1 - open; output < count; ++output) {
      CONVKIT_UNROLL
      for (int tap = Taps - Stride; tap < Taps; ++tap) {
        if (__builtin_expect(static_cast<std::size_t>(coordinate) < size, 1)) {
          add(sums, w, tap, [&](int a) CONVKIT_INLINE_LAMBDA {
            return lanes::load_input(displaced(from, w.offsets[a]));
          });
        } else if (Format::has_zero_point) {
          add(sums, w, tap, [&](int /*a*/) CONVKIT_INLINE_LAMBDA { return padding; });
        }
        coordinate += line.inputs.spacing;
        from = displaced(from, line.inputs.step);
        if (!Format::is_integer) from = opaque(from);
      }
      if (output >= 0) write(sums[0], output);
      open_next(sums, w);
    }
  }
};

CONVKIT_END_DETAIL
