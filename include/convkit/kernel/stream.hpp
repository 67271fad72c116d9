// The depthwise kernel for few registers: one vector of channels runs the whole line, and only the
// outputs whose windows are open have sums.
#pragma once

#include <cstddef>

#include "slide.hpp"

CONVKIT_BEGIN_DETAIL

// For a square kernel and whole vectors of channels. It leaves the rest to `slider`.
template <class Format, int Taps, int Stride>
class streamer : public slider<Format, Taps, Stride> {
  using job = sliding_job<Format>;
  using lanes = lanewise<typename Format::input, typename Format::sum>;
  using vector = vec<typename Format::sum>;
  static constexpr int open = divide_up(Taps, Stride);

 public:
  CONVKIT_INLINE void operator()(const job& line, typename Format::store to, isize first,
                                 isize count) const {
    if (Taps != 3 || line.rows.count != Taps || line.channels < Format::lanes) {
      streamer::run(line, to, first, count);
      return;
    }
    to.width = Format::lanes;
    // The last vector overlaps the one before it.
    for (isize c = 0;; c = lesser(c + Format::lanes, line.channels - Format::lanes)) {
      with_column(to, c,
                  [&](auto write) CONVKIT_INLINE_LAMBDA { stream(line, c, first, count, write); });
      if (c == line.channels - Format::lanes) break;
    }
  }

 private:
  template <class Write>
  CONVKIT_INLINE static void stream(const job& line, isize c, isize first, isize count,
                                    Write write) {
    const vector padding = lanes::broadcast(line.padding);
    vector start[1] = {vector::load(line.start + c)};
    vector weights[Taps][Taps];
    isize offsets[Taps];
    // A row in the padding goes into the start. Then it reads some other row, with no weights.
    CONVKIT_UNROLL
    for (int r = 0; r < Taps; ++r) {
      const bool is_inside = line.rows_inside.contains(r);
      offsets[r] = (is_inside ? r : line.rows_inside.first) * line.rows.input_step;
      CONVKIT_UNROLL
      for (int k = 0; k < Taps; ++k) {
        weights[r][k] = lanes::load_weights(line.weights +
                                            (c + r * line.rows.weight_step + k * line.weight_step));
        if (is_inside) continue;
        lanes::multiply(start, weights[r][k], padding);
        weights[r][k] = lanes::broadcast({});
      }
    }

    vector sums[open][1][1];
    CONVKIT_UNROLL
    for (int i = 0; i < open; ++i) sums[i][0][0] = start[0];
    const isize size = line.rows_inside.size() > 0 ? line.size : 0;
    const isize skipped = (first + 1 - open) * Stride + Taps - Stride;
    isize coordinate = line.first + skipped * line.spacing;
    const auto* from = displaced(line.inputs, line.origin + skipped * line.input_step + c);
    for (isize output = 1 - open; output < count; ++output) {
      CONVKIT_UNROLL
      for (int newest = Taps - Stride; newest < Taps; ++newest) {
        const auto add = [&](auto input) CONVKIT_INLINE_LAMBDA {
          CONVKIT_UNROLL
          for (int r = 0; r < Taps; ++r) {
            const vector x = input(r);
            CONVKIT_UNROLL
            for (int i = 0; i < open; ++i) {
              if (newest >= i * Stride)
                lanes::multiply(sums[i][0], weights[r][newest - i * Stride], x);
            }
          }
        };
        if (__builtin_expect(static_cast<std::size_t>(coordinate) < static_cast<std::size_t>(size),
                             1)) {
          add([&](int r)
                  CONVKIT_INLINE_LAMBDA { return lanes::load_input(displaced(from, offsets[r])); });
        } else if (Format::has_zero_point) {
          add([&](int /*r*/) CONVKIT_INLINE_LAMBDA { return padding; });
        }
        coordinate += line.spacing;
        from = displaced(from, line.input_step);
      }
      if (output >= 0) write(sums[0], output);
      CONVKIT_UNROLL
      for (int i = 0; i < open; ++i)
        sums[i][0][0] = i + 1 < open ? sums[lesser(i + 1, open - 1)][0][0] : start[0];
    }
  }
};

CONVKIT_END_DETAIL
