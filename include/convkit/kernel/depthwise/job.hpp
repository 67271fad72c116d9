// The job of a depthwise kernel: one line of outputs, with channels across the lanes.
#pragma once

#include <cstddef>

#include "../../core/geometry.hpp"
#include "../epilogue/store.hpp"
#include "../gemm/job.hpp"

CONVKIT_BEGIN_DETAIL

// Where a line's inputs lie. Input j exists if first + j * spacing is in [0, size).
struct line_inputs {
  isize origin, step;  // In elements. The origin may lie outside the tensor.
  isize first, spacing, size;
  isize pitch;        // From one coordinate to the next.
  padding_mode mode;  // Unless it is `zeros`, one that does not exist repeats one that does.

  // How far on that one lies. Any input at all gets one that exists, so the product may wrap.
  [[nodiscard]] CONVKIT_INLINE isize shift(isize input) const {
    const isize at = first + input * spacing;
    const isize source = clamped(repeated_coordinate({0, size}, at, mode), 0, size - 1);
    return static_cast<isize>(static_cast<std::size_t>(source - at) *
                              static_cast<std::size_t>(pitch));
  }
};

// A kernel is compiled for a window of Taps taps at a Stride. For output i and channel c it
// computes
//   start[c] + sum over a < across.count, s < along.count, k < Taps of
//     tensor[inputs.origin + (i * Stride + k) * inputs.step
//            + a * across.input_step + across_shifts[a] + s * along.input_step + c]
//       * weights[k * weight_step + a * across.weight_step + s * along.weight_step + c].
// The kernel handles the edges: an input that does not exist is never read, and counts as `padding`
// or as the one that it repeats. Outputs are the store's rows, and channels its columns. `start`
// and the weights hold whole chunks. A window of one tap takes no shifts, and only `zeros`.
template <class Input, class Weight, class Sum>
struct typed_depthwise_job {
  using weight = Weight;

  const Input* tensor;
  line_inputs inputs;
  const weight* weights;
  isize weight_step;

  tap_loop across;             // Repeats the window across the line.
  range across_inside;         // The repeats that exist.
  const isize* across_shifts;  // Null, or how much further on each one really lies.
  bool has_second;  // Whether the second exists in all of a layer's jobs, so that its test folds.
  tap_loop along;   // Repeats a window of one tap along the line,
  isize dilation;   // this many coordinates at a time.
  bool has_second_along;  // Whether the second input of every window of the row exists.

  const Sum* start;
  isize channels;
  // With fewer channels than lanes, loads up to here may take the next pixels' values too.
  const Input* last_whole_load;
  Input padding;

  // Further lines across, this far apart. For the rolling kernel they have the same repeats inside.
  // The tile takes two at most, for which `across_inside` has `Stride` repeats more.
  isize lines, line_input_step, line_output_step;
};

template <class Format>
using depthwise_job =
    typed_depthwise_job<typename Format::input, typename lanewise_of<Format>::weight,
                        typename Format::sum>;

CONVKIT_END_DETAIL
