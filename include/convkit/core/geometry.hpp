// What an engine computes: an ordinary convolution from one view of a tensor to another.
#pragma once

#include <cstdint>

#include "layer.hpp"
#include "status.hpp"

CONVKIT_BEGIN_CORE
namespace detail {

// The coordinate in `stored` whose value an input coordinate has.
CONVKIT_INLINE_FOR_SPEED constexpr isize repeated_coordinate(range stored, isize at,
                                                             padding_mode mode) {
  if (mode == zeros || stored.contains(at)) return at;
  if (mode == circular) return stored.first + modulo(at - stored.first, stored.size());
  const isize edge = at < stored.first ? stored.first : stored.last - 1;
  return mode == reflect ? 2 * edge - at : edge;
}

// One spatial dimension. `output` and `pad` are the window of outputs to compute: one that starts
// further on has a smaller pad, which may be negative.
struct axis {
  isize input, output, kernel, stride, dilation, pad;
  // Padding that is not zeros counts as input, and only these coordinates are in memory.
  range stored;

  // The input coordinate that output `at` reads with tap `tap`. It may lie in the padding.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr isize source(isize at, isize tap = 0) const {
    return at * stride - pad + tap * dilation;
  }
  // The taps of output `at` that lie in the input.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr range taps_inside(isize at) const {
    return indices_inside(source(at), dilation, kernel, input);
  }
  // The outputs for which every tap lies in the input.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr range interior() const {
    return indices_inside(-pad, stride, output, input - (kernel - 1) * dilation);
  }
  // The outputs for which every tap is in memory.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr range stored_interior() const {
    return indices_inside(-pad - stored.first, stride, output,
                          stored.size() - (kernel - 1) * dilation);
  }
  // Whether these outputs are all among them.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr bool reads_stored(range outputs) const {
    return source(outputs.first) >= stored.first &&
           source(outputs.last - 1, kernel - 1) < stored.last;
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr bool is_padded() const {
    return pad > 0 || source(output - 1, kernel - 1) >= input;
  }
  // Whether output i reads input i alone.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr bool is_pointwise() const {
    return kernel == 1 && stride == 1 && pad == 0 && output == stored.size() && output == input;
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr isize stored_at(isize at, padding_mode mode) const {
    return repeated_coordinate(stored, at, mode);
  }
};

// Where a tensor's elements lie, in elements from the start of its buffer. The origin is where
// coordinates (0, 0, 0) would be, and may lie outside it.
struct tensor_view {
  isize origin, image, slice, row, pixel, channel;
};

// One 2-D slice of the output: of which image, and at what depth.
struct slice_index {
  isize image, z;
};

// How the geometries that run may differ from the one that their schedule was made for.
struct variation {
  bool outputs;  // They may have fewer, and so lack some of the schedule's blocks.
  bool rows;     // Their rows may follow each other where its own do not, or the reverse.
  bool taps;     // They may have fewer.
};

struct geometry {
  isize batch, groups;
  isize channels, filters;  // Both per group.
  axis z, y, x;
  tensor_view in, out;
  padding_mode pad_mode;
  variation varies;

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr isize slice_taps() const {
    return y.kernel * x.kernel;
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr isize taps() const {
    return z.kernel * slice_taps();
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr isize all_channels() const {
    return groups * channels;
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr isize all_filters() const {
    return groups * filters;
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr isize slices() const { return batch * z.output; }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr isize pixels() const {
    return slices() * y.output * x.output;
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr isize weight_count() const {
    return all_filters() * taps() * channels;
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr bool is_padded() const {
    return z.is_padded() || y.is_padded() || x.is_padded();
  }
  // Whether windows reach beyond a slice into padding that repeats the input.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr bool repeats_input() const {
    return pad_mode != zeros && (y.stored.size() < y.input || x.stored.size() < x.input);
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr bool is_planar() const {
    return in.channel != 1 && channels > 1;
  }
  // Whether a row of taps is one run of memory.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr bool has_dense_taps() const {
    return in.channel == 1 && x.dilation * in.pixel == channels;
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr slice_index slice_at(isize index) const {
    if (z.output == 1) return {index, 0};
    return {index / z.output, index % z.output};
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr isize output_at(slice_index slice, isize at_y,
                                                                isize at_x, isize filter) const {
    return out.origin + slice.image * out.image + slice.z * out.slice + at_y * out.row +
           at_x * out.pixel + filter * out.channel;
  }
  // The start of the input slice that a tap reads, which must be inside.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr isize input_slice(slice_index slice,
                                                                  isize tap) const {
    return in.origin + slice.image * in.image +
           z.stored_at(z.source(slice.z, tap), pad_mode) * in.slice;
  }
};

// A valid layer, which engines never see. If it is transposed, its strides and pads are those of
// the output.
struct resolved_layer : geometry {
  bool is_transposed, is_stream;
  weight_order weight_layout;
  activation_fields activation;
  isize input_extent, output_extent;  // From the first element through the last.
  isize merged_phases;  // How many phases of a transposed layer run as one. The plan sets it.
};

// Leaves room for the widest element, and for padding it out to whole tiles.
inline constexpr wide max_elements = lesser(wide{PTRDIFF_MAX / 8}, wide{1} << 44);

inline constexpr status size_overflow{status_code::size_overflow,
                                      "the size of a tensor or buffer overflows"};

CONVKIT_ALWAYS_INLINE constexpr status unsupported(const char* cause) {
  return {status_code::unsupported, cause};
}

}  // namespace detail
CONVKIT_END_CORE
