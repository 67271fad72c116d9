// The description of one convolution, as the caller gives it. Plans validate it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "activation.hpp"
#include "integer.hpp"

CONVKIT_BEGIN_CORE

enum class tensor_order { nhwc, nchw };
inline constexpr tensor_order nhwc = tensor_order::nhwc;
inline constexpr tensor_order nchw = tensor_order::nchw;

// O counts all the filters, and I the channels of a group. In `iohw` alone, I counts all the
// channels and O the filters of a group. A depth goes before the height.
enum class weight_order { ohwi, oihw, hwio, iohw, hwoi };
inline constexpr weight_order ohwi = weight_order::ohwi;
inline constexpr weight_order oihw = weight_order::oihw;
inline constexpr weight_order hwio = weight_order::hwio;
inline constexpr weight_order iohw = weight_order::iohw;
inline constexpr weight_order hwoi = weight_order::hwoi;

// What the padding holds, as in PyTorch.
enum class padding_mode { zeros, reflect, replicate, circular };
inline constexpr padding_mode zeros = padding_mode::zeros;
inline constexpr padding_mode reflect = padding_mode::reflect;
inline constexpr padding_mode replicate = padding_mode::replicate;
inline constexpr padding_mode circular = padding_mode::circular;

// The axis of a stream, and of causal padding.
enum class time_direction { along_height, along_width };
inline constexpr time_direction along_height = time_direction::along_height;
inline constexpr time_direction along_width = time_direction::along_width;

struct shape {
  int batch;
  int height;
  int width;
  int channels;

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr std::size_t size() const {
    return static_cast<std::size_t>(detail::wide{batch} * height * width * channels);
  }
};

namespace detail {

enum class padding_rule { given, same_upper, same_lower };

struct axis_fields {
  wide input, kernel, stride, dilation, pad_before, pad_after, output_padding;
};

struct pitch_fields {
  wide row, pixel, plane, image;
};

struct layer_fields {
  wide batch, channels, filters, groups;
  axis_fields z, y, x;
  pitch_fields input_pitch, output_pitch;
  padding_rule padding;
  padding_mode pad_mode;
  bool rounds_up;
  bool is_transposed;
  tensor_order layout;
  weight_order weight_layout;
  activation_fields activation;
  bool is_causal;
  bool has_time_axis;
  time_direction time_axis;

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr bool has_time_along_x() const {
    return has_time_axis ? time_axis == along_width : y.input == 1 && y.kernel == 1;
  }
};

// Lets the library, and only the library, read what a builder holds.
struct access {
  template <class Builder>
  CONVKIT_ALWAYS_INLINE static constexpr const auto& fields(const Builder& builder) {
    return builder.fields_;
  }
};

}  // namespace detail

// Each call returns a changed copy. Depth comes before height, and height before width.
class [[nodiscard]] layer {
  using size = std::int64_t;
  friend detail::access;
  using fields = detail::layer_fields;

  // These come first, or clang may need them in a constant expression before it has defined them.
  template <class Field>
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer with(Field fields::* field,
                                                           detail::same<Field> value) const {
    layer next = *this;
    next.fields_.*field = value;
    return next;
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer with_axes(size detail::axis_fields::* field,
                                                                size z, size y, size x) const {
    layer next = *this;
    next.fields_.z.*field = z;
    next.fields_.y.*field = y;
    next.fields_.x.*field = x;
    return next;
  }

 public:
  CONVKIT_ALWAYS_INLINE constexpr layer() : fields_{} {
    fields_.groups = 1;
    fields_.z = fields_.y = fields_.x = {0, 0, 1, 1, 0, 0, 0};
  }

  // In this order, whatever the layout.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer input(size batch, size depth, size height,
                                                            size width, size channels) const {
    layer next = with_axes(&detail::axis_fields::input, depth, height, width);
    next.fields_.batch = batch;
    next.fields_.channels = channels;
    return next;
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer input(size batch, size height, size width,
                                                            size channels) const {
    return input(batch, 1, height, width, channels);
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer filters(size count, size depth, size height,
                                                              size width) const {
    return with(&fields::filters, count)
        .with_axes(&detail::axis_fields::kernel, depth, height, width);
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer filters(size count, size height,
                                                              size width) const {
    return filters(count, 1, height, width);
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer stride(size depth, size height,
                                                             size width) const {
    return with_axes(&detail::axis_fields::stride, depth, height, width);
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer stride(size height, size width) const {
    return stride(1, height, width);
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer dilation(size depth, size height,
                                                               size width) const {
    return with_axes(&detail::axis_fields::dilation, depth, height, width);
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer dilation(size height, size width) const {
    return dilation(1, height, width);
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer groups(size count) const {
    return with(&fields::groups, count);
  }

  // Each input adds its window to the output, which the padding then crops.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer transposed(bool is_transposed = true) const {
    return with(&fields::is_transposed, is_transposed);
  }

  // Extra outputs after the last, for a transposed layer.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer output_padding(size depth, size height,
                                                                     size width) const {
    return with_axes(&detail::axis_fields::output_padding, depth, height, width);
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer output_padding(size height,
                                                                     size width) const {
    return output_padding(0, height, width);
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer pad(size front, size top, size left,
                                                          size back, size bottom,
                                                          size right) const {
    return with(&fields::padding, detail::padding_rule::given)
        .with_axes(&detail::axis_fields::pad_before, front, top, left)
        .with_axes(&detail::axis_fields::pad_after, back, bottom, right);
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer pad(size top, size left, size bottom,
                                                          size right) const {
    return pad(0, top, left, 0, bottom, right);
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer pad_mode(padding_mode mode) const {
    return with(&fields::pad_mode, mode);
  }

  // TensorFlow's SAME and ONNX's SAME_UPPER: an odd pixel of padding goes after the image.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer pad_same() const {
    return with(&fields::padding, detail::padding_rule::same_upper);
  }

  // ONNX's SAME_LOWER: an odd pixel of padding goes before the image.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer pad_same_lower() const {
    return with(&fields::padding, detail::padding_rule::same_lower);
  }

  // On the time axis, in place of its other padding: (kernel - 1) * dilation before, and none
  // after.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer pad_causal() const {
    return with(&fields::is_causal, true);
  }

  // The default is the height, or the width where the input and the kernel both have height 1.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer time_axis(time_direction direction) const {
    return with(&fields::has_time_axis, true).with(&fields::time_axis, direction);
  }

  // Rounds the output size up, adding padding after the image for the last window.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer ceil_mode(bool rounds_up = true) const {
    return with(&fields::rounds_up, rounds_up);
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer layout(tensor_order order) const {
    return with(&fields::layout, order);
  }

  // A wrong order has the right size, so it cannot be detected.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer weight_layout(weight_order order) const {
    return with(&fields::weight_layout, order);
  }

  // Distances in elements between rows, pixels, planes and images, where zero means dense. A plane
  // is a channel in NCHW, and the whole image in NHWC.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer input_pitch(size row, size pixel = 0,
                                                                  size plane = 0,
                                                                  size image = 0) const {
    return with(&fields::input_pitch, {row, pixel, plane, image});
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer output_pitch(size row, size pixel = 0,
                                                                   size plane = 0,
                                                                   size image = 0) const {
    return with(&fields::output_pitch, {row, pixel, plane, image});
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr layer activation(
      CONVKIT_NAMESPACE::activation function) const {
    return with(&fields::activation, function.fields_);
  }

 private:
  fields fields_;
};

CONVKIT_END_CORE
