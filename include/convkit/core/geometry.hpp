// A validated layer, reduced to the sizes and strides that the loops use.
#pragma once

#include <cstdint>

#include "layer.hpp"
#include "status.hpp"

CONVKIT_BEGIN_CORE
namespace detail {

// One spatial dimension.
struct axis {
  isize input, output, kernel, stride, dilation, pad;

  // The input coordinate that output `at` reads with tap `tap`. It may lie in the padding.
  [[nodiscard]] CONVKIT_SHARED constexpr isize source(isize at, isize tap = 0) const {
    return at * stride - pad + tap * dilation;
  }
  // The taps of output `at` that lie in the image.
  [[nodiscard]] CONVKIT_SHARED constexpr range taps_inside(isize at) const {
    return steps_inside(source(at), dilation, kernel, input);
  }
  // The outputs for which every tap lies in the image.
  [[nodiscard]] CONVKIT_SHARED constexpr range interior() const {
    return steps_inside(-pad, stride, output, input - (kernel - 1) * dilation);
  }
  [[nodiscard]] CONVKIT_SHARED constexpr bool is_padded() const {
    return pad > 0 || source(output - 1, kernel - 1) >= input;
  }
};

// Distances in elements, and the count from the first element through the last.
struct strides {
  isize image, row, pixel, channel, extent;

  [[nodiscard]] CONVKIT_SHARED constexpr isize at(isize n, isize y, isize x, isize c) const {
    return n * image + y * row + x * pixel + c * channel;
  }
};

struct geometry {
  isize batch, groups;
  isize channels, filters;  // Both per group.
  axis y, x;
  strides in, out;
  weight_order weight_layout;
  activation_fields activation;

  [[nodiscard]] CONVKIT_SHARED constexpr isize taps() const { return y.kernel * x.kernel; }
  [[nodiscard]] CONVKIT_SHARED constexpr isize all_channels() const { return groups * channels; }
  [[nodiscard]] CONVKIT_SHARED constexpr isize all_filters() const { return groups * filters; }
  [[nodiscard]] CONVKIT_SHARED constexpr isize pixels() const {
    return batch * y.output * x.output;
  }
  [[nodiscard]] CONVKIT_SHARED constexpr isize weight_count() const {
    return all_filters() * taps() * channels;
  }
  // Whether a row of taps is one run of memory.
  [[nodiscard]] CONVKIT_SHARED constexpr bool has_dense_taps() const {
    return in.channel == 1 && x.dilation * in.pixel == channels;
  }
};

// The same layer with x and y exchanged. The order of its taps is not.
CONVKIT_SHARED constexpr geometry transposed(const geometry& g) {
  geometry result = g;
  result.y = g.x;
  result.x = g.y;
  result.in = {g.in.image, g.in.pixel, g.in.row, g.in.channel, g.in.extent};
  result.out = {g.out.image, g.out.pixel, g.out.row, g.out.channel, g.out.extent};
  return result;
}

// The same layer as one long row of pixels, where it is one column of interleaved pixels, or is
// pointwise and its rows follow each other.
CONVKIT_SHARED constexpr geometry flattened(geometry g) {
  const bool is_column = g.x.output == 1 && g.x.kernel == 1 && !g.x.is_padded();
  if (is_column && g.y.kernel > 1 && g.in.channel == 1 && g.out.channel == 1) return transposed(g);
  const bool pointwise =
      g.taps() == 1 && g.y.stride == 1 && g.x.stride == 1 && !g.y.is_padded() && !g.x.is_padded();
  if (!pointwise || g.in.row != g.x.input * g.in.pixel || g.out.row != g.x.input * g.out.pixel) {
    return g;
  }
  g.x.input *= g.y.input;
  g.y.input = g.y.output = 1;
  if (g.in.image == g.x.input * g.in.pixel && g.out.image == g.x.input * g.out.pixel) {
    g.x.input *= g.batch;
    g.batch = 1;
  }
  g.x.output = g.x.input;
  return g;
}

inline constexpr wide max_dimension = wide{1} << 30;
inline constexpr wide max_step = wide{1} << 20;
// Leaves room for the widest element, and for padding it out to whole tiles.
inline constexpr wide max_elements = lesser(wide{PTRDIFF_MAX / 8}, wide{1} << 44);

inline constexpr status size_overflow{status_code::size_overflow,
                                      "the size of a tensor or buffer overflows"};

CONVKIT_SHARED constexpr status invalid_layer(const char* cause) {
  return {status_code::invalid_layer, cause};
}

CONVKIT_SHARED constexpr status resolve_axis(const layer_fields& layer, axis_fields a,
                                             axis& result) {
  if (a.input < 1) return invalid_layer("the input height and width must be positive");
  if (a.kernel < 1) return invalid_layer("the kernel height and width must be positive");
  if (a.stride < 1 || a.stride > max_step) return invalid_layer("a stride must be from 1 to 2^20");
  if (a.dilation < 1 || a.dilation > max_step) {
    return invalid_layer("a dilation must be from 1 to 2^20");
  }
  if (greater(a.input, a.kernel) > max_dimension) return size_overflow;

  const wide window = (a.kernel - 1) * a.dilation + 1;
  if (layer.padding != padding_rule::given) {
    const wide total = greater(round_up(a.input, a.stride) - a.stride + window - a.input, 0);
    a.pad_before = (total + (layer.padding == padding_rule::same_lower ? 1 : 0)) / 2;
    a.pad_after = total - a.pad_before;
  }
  if (lesser(a.pad_before, a.pad_after) < 0) return invalid_layer("padding must not be negative");
  if (greater(a.pad_before, a.pad_after) > max_dimension) return size_overflow;
  const wide padded = a.pad_before + a.input + a.pad_after;
  if (padded > max_dimension) return size_overflow;
  if (window > padded) return invalid_layer("the kernel is larger than the padded input");

  const bool rounds_up = layer.rounds_up && layer.padding == padding_rule::given;
  const wide output = (padded - window + (rounds_up ? a.stride - 1 : 0)) / a.stride + 1;
  result = {static_cast<isize>(a.input),
            static_cast<isize>(output),
            static_cast<isize>(a.kernel),
            static_cast<isize>(a.stride),
            static_cast<isize>(a.kernel == 1 ? 1 : a.dilation),
            static_cast<isize>(a.pad_before)};
  return {};
}

CONVKIT_SHARED constexpr status resolve_strides(const layer_fields& layer, pitch_fields pitch,
                                                wide height, wide width, wide channels,
                                                strides& result) {
  if (lesser(lesser(pitch.row, pitch.pixel), lesser(pitch.plane, pitch.image)) < 0) {
    return invalid_layer("a pitch must not be negative");
  }
  const bool planar = layer.layout == nchw;
  const wide pixel_size = planar ? 1 : channels;
  const wide pixel = pitch.pixel != 0 ? pitch.pixel : pixel_size;
  const wide row = pitch.row != 0 ? pitch.row : capped_product(width, pixel);
  const wide plane = pitch.plane != 0 ? pitch.plane : capped_product(height, row);
  const wide planes = planar ? capped_product(channels, plane) : plane;
  const wide image = pitch.image != 0 ? pitch.image : planes;
  if (greater(greater(pixel, row), greater(planes, capped_product(layer.batch, image))) >
      max_elements) {
    return size_overflow;
  }

  const wide row_size = capped_product(width - 1, pixel) + pixel_size;
  const wide plane_size = capped_product(height - 1, row) + row_size;
  if (pixel < pixel_size) return invalid_layer("a pixel pitch is smaller than a pixel");
  if (row < row_size) return invalid_layer("a row pitch is smaller than a row");
  if (plane < plane_size) return invalid_layer("a plane pitch is smaller than a plane");
  const wide image_size = planes - plane + plane_size;
  if (image < image_size) return invalid_layer("an image pitch is smaller than an image");
  result = {static_cast<isize>(image), static_cast<isize>(row), static_cast<isize>(pixel),
            static_cast<isize>(planar && channels > 1 ? plane : 1),
            static_cast<isize>((layer.batch - 1) * image + image_size)};
  return {};
}

CONVKIT_SHARED constexpr status check_activation(const activation_fields& function) {
  if (function.kind != activation_kind::clamp) {
    if (is_finite(function.a) && is_finite(function.b)) return {};
    return invalid_layer("an activation's parameters must be finite");
  }
  if (is_nan(function.a) || is_nan(function.b) || function.a > function.b) {
    return invalid_layer("a clamp's bounds must be numbers with low <= high");
  }
  return {};
}

// Whether every offset that the windows of this axis form, inside the image or not, fits an isize.
CONVKIT_SHARED constexpr bool offsets_fit(const axis& a, isize pitch) {
  const wide reach = wide{a.output} * a.stride + wide{a.kernel} * a.dilation;
  return capped_product(reach, pitch) <= 4 * max_elements;
}

// Fills `g` if the layer is valid.
CONVKIT_SHARED constexpr status resolve(const layer_fields& layer, geometry& g) {
  if (layer.batch < 1) return invalid_layer("the input's batch must be positive");
  if (layer.channels < 1) return invalid_layer("the input's channel count must be positive");
  if (layer.filters < 1) return invalid_layer("the filter count must be positive");
  if (layer.groups < 1) return invalid_layer("the group count must be positive");
  if (layer.channels % layer.groups != 0 || layer.filters % layer.groups != 0) {
    return invalid_layer("the group count must divide both the channels and the filters");
  }
  if ((layer.layout != nhwc && layer.layout != nchw) || layer.weight_layout < ohwi ||
      layer.weight_layout > hwio) {
    return invalid_layer("the layout or weight layout is unknown");
  }
  if (greater(layer.batch, greater(layer.channels, layer.filters)) > max_dimension) {
    return size_overflow;
  }

  status result = check_activation(layer.activation);
  if (result.ok()) result = resolve_axis(layer, layer.y, g.y);
  if (result.ok()) result = resolve_axis(layer, layer.x, g.x);
  if (result.ok()) {
    result = resolve_strides(layer, layer.input_pitch, g.y.input, g.x.input, layer.channels, g.in);
  }
  if (result.ok()) {
    result =
        resolve_strides(layer, layer.output_pitch, g.y.output, g.x.output, layer.filters, g.out);
  }
  if (!result.ok()) return result;

  g.batch = static_cast<isize>(layer.batch);
  g.groups = static_cast<isize>(layer.groups);
  g.channels = static_cast<isize>(layer.channels / layer.groups);
  g.filters = static_cast<isize>(layer.filters / layer.groups);
  g.weight_layout = layer.weight_layout;
  g.activation = layer.activation;
  const bool fits =
      capped_product(layer.filters, g.y.kernel, g.x.kernel, g.channels) <= max_elements &&
      offsets_fit(g.y, g.in.row) && offsets_fit(g.x, g.in.pixel);
  return fits ? status{} : size_overflow;
}

}  // namespace detail
CONVKIT_END_CORE
