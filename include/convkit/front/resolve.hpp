// Validates a layer as the caller gave it, and works out its sizes and pitches.
#pragma once

#include "../core/geometry.hpp"
#include "../simd/target.hpp"

CONVKIT_BEGIN_DETAIL

inline constexpr wide max_dimension = wide{1} << 30;
inline constexpr wide max_step = wide{1} << 20;

constexpr status invalid_layer(const char* cause) { return {status_code::invalid_layer, cause}; }

// `a` is one of the layer's own axes.
constexpr bool is_causal(const layer_fields& layer, const axis_fields& a) {
  return layer.is_causal && &a == (layer.has_time_along_x() ? &layer.x : &layer.y);
}

constexpr bool has_same_padding(const layer_fields& layer, const axis_fields& a) {
  return layer.padding != padding_rule::given && !is_causal(layer, a);
}

constexpr status check_axis(const layer_fields& layer, const axis_fields& a) {
  if (a.input < 1) return invalid_layer("the input depth, height and width must be positive");
  if (a.kernel < 1) return invalid_layer("the kernel depth, height and width must be positive");
  if (a.stride < 1 || a.stride > max_step) return invalid_layer("a stride must be from 1 to 2^20");
  if (a.dilation < 1 || a.dilation > max_step)
    return invalid_layer("a dilation must be from 1 to 2^20");
  if (a.output_padding < 0 || (a.output_padding > 0 && !layer.is_transposed))
    return invalid_layer("output padding needs a transposed layer, and must not be negative");
  if (greater(greater(a.input, a.kernel), a.output_padding) > max_dimension) return size_overflow;
  if (layer.padding != padding_rule::given || is_causal(layer, a)) return {};
  if (lesser(a.pad_before, a.pad_after) < 0) return invalid_layer("padding must not be negative");
  return greater(a.pad_before, a.pad_after) > max_dimension ? size_overflow : status{};
}

// Makes the padding part of the input, as far as the last window reaches.
constexpr status repeat_input(padding_mode mode, isize pad_after, axis& a) {
  const isize beyond = a.source(a.output - 1, a.kernel - 1) + 1 - a.input;
  if (mode == reflect && greater(a.pad, greater(pad_after, beyond)) >= a.input)
    return invalid_layer("padding that is to reflect the input must be smaller than the input");
  a.stored = {a.pad, a.pad + a.input};
  a.input = a.stored.last + greater(beyond, 0);
  a.pad = 0;
  return {};
}

// What an axis is padded by, or a transposed one cropped by.
struct axis_pads {
  wide before, after;
};

constexpr wide window_of(const axis_fields& a) { return (a.kernel - 1) * a.dilation + 1; }

// How many more positions the windows span than the tensor that they slide over has.
constexpr wide excess_of(const layer_fields& layer, const axis_fields& a) {
  const isize last_stride = (static_cast<isize>(a.input) - 1) % static_cast<isize>(a.stride) + 1;
  return window_of(a) - (layer.is_transposed ? a.stride - a.output_padding : last_stride);
}

constexpr axis_pads pads_of(const layer_fields& layer, const axis_fields& a) {
  if (is_causal(layer, a)) return {window_of(a) - 1, 0};
  if (layer.padding == padding_rule::given) return {a.pad_before, a.pad_after};
  const wide all = greater(excess_of(layer, a), 0);
  const wide before = (all + (layer.padding == padding_rule::same_lower ? 1 : 0)) / 2;
  return {before, all - before};
}

CONVKIT_COLD constexpr status resolve_axis(const layer_fields& layer, const axis_fields& a,
                                           axis& result) {
  const status fields = check_axis(layer, a);
  if (!fields.ok()) return fields;
  const auto input = static_cast<isize>(a.input);
  const auto stride = static_cast<isize>(a.stride);
  const wide window = window_of(a);
  const bool is_same = has_same_padding(layer, a);
  const wide excess = excess_of(layer, a);
  const axis_pads sides = pads_of(layer, a);
  const wide pads = sides.before + sides.after;
  const wide padded = layer.is_transposed ? a.input * stride + greater(excess, is_same ? 0 : excess)
                                          : a.input + pads;
  if (padded > max_dimension) return size_overflow;
  if (layer.is_transposed && pads >= padded)
    return invalid_layer("the padding crops the whole output");
  if (window > padded) return invalid_layer("the kernel is larger than the padded input");

  const isize slack =
      static_cast<isize>(padded - window) + (layer.rounds_up && !is_same ? stride - 1 : 0);
  result = {input,
            layer.is_transposed ? static_cast<isize>(padded - pads) : slack / stride + 1,
            static_cast<isize>(a.kernel),
            stride,
            static_cast<isize>(a.kernel == 1 ? 1 : a.dilation),
            static_cast<isize>(sides.before),
            {0, input}};
  if (layer.pad_mode == zeros) return {};
  return repeat_input(layer.pad_mode, static_cast<isize>(sides.after), result);
}

struct tensor_size {
  isize depth, height, width;
  wide channels;
};

CONVKIT_COLD constexpr status resolve_view(const layer_fields& layer, const pitch_fields& pitch,
                                           tensor_size size, tensor_view& view, isize& extent) {
  if ((pitch.row | pitch.pixel | pitch.plane | pitch.image) < 0)
    return invalid_layer("a pitch must not be negative");
  const bool planar = layer.layout == nchw;
  const wide pixel_size = planar ? 1 : size.channels;
  const wide rows = wide{size.depth} * size.height;
  const wide pixel = pitch.pixel != 0 ? pitch.pixel : pixel_size;
  const wide row = pitch.row != 0 ? pitch.row : capped_product(size.width, pixel);
  const wide plane = pitch.plane != 0 ? pitch.plane : capped_product(rows, row);
  const wide planes = planar ? capped_product(size.channels, plane) : plane;
  const wide image = pitch.image != 0 ? pitch.image : planes;
  if (greater(greater(pixel, row), greater(planes, capped_product(layer.batch, image))) >
      max_elements)
    return size_overflow;

  const wide row_size = capped_product(size.width - 1, pixel) + pixel_size;
  const wide plane_size = capped_product(rows - 1, row) + row_size;
  if (pixel < pixel_size) return invalid_layer("a pixel pitch is smaller than a pixel");
  if (row < row_size) return invalid_layer("a row pitch is smaller than a row");
  if (plane < plane_size) return invalid_layer("a plane pitch is smaller than a plane");
  const wide image_size = planes - plane + plane_size;
  if (image < image_size) return invalid_layer("an image pitch is smaller than an image");
  view = {0,
          static_cast<isize>(image),
          static_cast<isize>(size.height * row),
          static_cast<isize>(row),
          static_cast<isize>(pixel),
          static_cast<isize>(planar && size.channels > 1 ? plane : 1)};
  extent = static_cast<isize>((layer.batch - 1) * image + image_size);
  return {};
}

constexpr status check_activation(const activation_fields& function) {
  if (function.kind != activation_kind::clamp) {
    if (is_finite(function.a) && is_finite(function.b)) return {};
    return invalid_layer("an activation's parameters must be finite");
  }
  if (is_nan(function.a) || is_nan(function.b) || function.a > function.b) {
    return invalid_layer("a clamp's bounds must be numbers with low <= high");
  }
  return {};
}

constexpr status check_counts(const layer_fields& layer) {
  if (layer.batch < 1) return invalid_layer("the input's batch must be positive");
  if (layer.channels < 1) return invalid_layer("the input's channel count must be positive");
  if (layer.filters < 1) return invalid_layer("the filter count must be positive");
  if (layer.groups < 1) return invalid_layer("the group count must be positive");
  if (layer.channels % layer.groups != 0 || layer.filters % layer.groups != 0) {
    return invalid_layer("the group count must divide both the channels and the filters");
  }
  if ((layer.layout != nhwc && layer.layout != nchw) || layer.weight_layout < ohwi ||
      layer.weight_layout > hwoi) {
    return invalid_layer("the layout or weight layout is unknown");
  }
  if (layer.pad_mode < zeros || layer.pad_mode > circular)
    return invalid_layer("the padding mode is unknown");
  if (layer.time_axis != along_height && layer.time_axis != along_width)
    return invalid_layer("the time axis is unknown");
  if (layer.is_transposed && (layer.rounds_up || layer.pad_mode != zeros)) {
    return invalid_layer("a transposed layer takes neither ceil_mode nor a pad_mode");
  }
  if (greater(layer.batch, greater(layer.channels, layer.filters)) > max_dimension)
    return size_overflow;
  return check_activation(layer.activation);
}

// The largest offset that the windows of an axis form, inside the tensors or not.
CONVKIT_COLD constexpr wide reach_of(const axis& a, bool is_transposed, isize input_pitch,
                                     isize output_pitch) {
  const wide window = wide{a.kernel} * a.dilation;
  if (!is_transposed) return capped_product(wide{a.output} * a.stride + window, input_pitch);
  return greater(capped_product(wide{2} * a.input + a.output / a.stride + window, input_pitch),
                 capped_product(wide{a.output} + a.stride, output_pitch));
}

// Whether every offset fits an isize.
constexpr bool offsets_fit(const resolved_layer& g) {
  const wide y = reach_of(g.y, g.is_transposed, g.in.row, g.out.row);
  const wide x = reach_of(g.x, g.is_transposed, g.in.pixel, g.out.pixel);
  const bool is_flat =
      g.z.input == 1 && g.z.output == 1 && g.z.kernel == 1 && g.z.pad == 0 && g.z.stride == 1;
  return (is_flat ? greater(y, x)
                  : y + x + reach_of(g.z, g.is_transposed, g.in.slice, g.out.slice)) <=
         4 * max_elements;
}

// Fills `g` if the layer is valid.
CONVKIT_COLD constexpr status resolve(const layer_fields& layer, resolved_layer& g) {
  status result = check_counts(layer);
  if (result.ok()) result = resolve_axis(layer, layer.y, g.y);
  if (result.ok()) result = resolve_axis(layer, layer.x, g.x);
  if (result.ok()) result = resolve_axis(layer, layer.z, g.z);
  if (result.ok()) {
    result = resolve_view(layer, layer.input_pitch,
                          {g.z.stored.size(), g.y.stored.size(), g.x.stored.size(), layer.channels},
                          g.in, g.input_extent);
  }
  if (result.ok()) {
    result =
        resolve_view(layer, layer.output_pitch, {g.z.output, g.y.output, g.x.output, layer.filters},
                     g.out, g.output_extent);
  }
  if (!result.ok()) return result;

  g.batch = static_cast<isize>(layer.batch);
  g.groups = static_cast<isize>(layer.groups);
  g.channels = static_cast<isize>(layer.channels) / g.groups;
  g.filters = static_cast<isize>(layer.filters) / g.groups;
  g.pad_mode = layer.pad_mode;
  g.is_transposed = layer.is_transposed;
  g.weight_layout = layer.weight_layout;
  g.activation = layer.activation;
  if (capped_product(layer.filters, g.z.kernel, g.y.kernel, g.x.kernel, g.channels) >
          max_elements ||
      !offsets_fit(g))
    return size_overflow;
  g.in.origin = -(g.z.stored.first * g.in.slice + g.y.stored.first * g.in.row +
                  g.x.stored.first * g.in.pixel);
  return {};
}

constexpr shape output_shape_of(const geometry& g) {
  return {static_cast<int>(g.batch), static_cast<int>(g.y.output), static_cast<int>(g.x.output),
          static_cast<int>(g.all_filters())};
}

CONVKIT_END_DETAIL
