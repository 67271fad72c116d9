// The job of a depthwise kernel: one line of outputs, with channels across the lanes.
#pragma once

#include "../../core/geometry.hpp"
#include "../epilogue/store.hpp"
#include "../gemm/job.hpp"

CONVKIT_BEGIN_DETAIL

// Where a line's inputs lie. Input j exists if first + j * spacing is in [0, size).
struct line_inputs {
  isize origin, step;  // In elements. The origin may lie outside the tensor.
  isize first, spacing, size;
};

// Where a line's inputs really lie, if the padding repeats them. A shift is the distance from where
// the job has them.
struct repeated_inputs {
  static constexpr int most_across = machine::small_code ? 5 : 9;

  range stored;  // The coordinates along the line that are in memory.
  padding_mode mode;
  isize first, spacing;       // Input j has the coordinate first + j * spacing.
  isize pitch;                // From one coordinate to the next.
  bool shifts_across;         // Whether some repeat across the line has a shift,
  isize across[most_across];  // and if so, each one's.

  [[nodiscard]] CONVKIT_INLINE isize along_shift(isize input) const {
    const isize at = first + input * spacing;
    return (repeated_coordinate(stored, at, mode) - at) * pitch;
  }
  [[nodiscard]] CONVKIT_INLINE isize across_shift(isize repeat) const {
    return shifts_across ? across[repeat] : 0;
  }
  [[nodiscard]] CONVKIT_INLINE bool is_stored(isize input) const {
    return stored.contains(first + input * spacing);
  }
  // Adds their shifts to the offsets of `count` inputs from `input` on.
  CONVKIT_NOINLINE void shift(isize input, isize count, isize* offsets) const {
    for (; count > 0 && !is_stored(input); --count) *offsets++ += along_shift(input++);
    for (; count > 0 && !is_stored(input + count - 1); --count)
      offsets[count - 1] += along_shift(input + count - 1);
  }
};

// A kernel is compiled for a window of Taps taps at a Stride. For output i and channel c it
// computes
//   start[c] + sum over a < across.count, s < along.count, k < Taps of
//     tensor[inputs.origin + (i * Stride + k) * inputs.step + a * across.input_step + s *
//     along.input_step + c]
//       * weights[k * weight_step + a * across.weight_step + s * along.weight_step + c].
// The kernel handles the edges: an input that does not exist is never read, and counts as
// `padding`. Outputs are the store's rows, and channels its columns. `start` and the weights hold
// whole chunks.
template <class Input, class Weight, class Sum>
struct typed_depthwise_job {
  using weight = Weight;

  const Input* tensor;
  line_inputs inputs;
  const weight* weights;
  isize weight_step;

  tap_loop across;      // Repeats the window across the line.
  range across_inside;  // The repeats that exist.
  bool has_second;  // Whether the second exists in all of a layer's jobs, so that its test folds.
  tap_loop along;   // Repeats a window of one tap along the line,
  isize dilation;   // this many coordinates at a time.

  const Sum* start;
  isize channels;
  // With fewer channels than lanes, loads up to here may take the next pixels' values too.
  const Input* last_whole_load;
  Input padding;
  const repeated_inputs* repeated;  // Or null. A window of one tap takes none.
  // Further lines across, this far apart. For the rolling kernel they have the same repeats inside.
  // The tile takes two at most, for which `across_inside` has one repeat more.
  isize lines, line_input_step, line_output_step;
};

template <class Format>
using depthwise_job =
    typed_depthwise_job<typename Format::input, typename lanewise_of<Format>::weight,
                        typename Format::sum>;

CONVKIT_END_DETAIL
