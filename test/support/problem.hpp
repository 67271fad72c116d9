// A layer, described without the library's help, so that the oracle shares none of its arithmetic.
#pragma once

#include <convkit/core/layer.hpp>
#include <cstddef>
#include <string>

#include "dice.hpp"

namespace test {

enum class function {
  none,
  relu,
  relu6,
  clamp,
  leaky_relu,
  logistic,
  tanh,
  soft_relu,
  abs,
  square,
  sqrt,
  linear,
  hard_swish,
  silu,
  gelu,
  gelu_tanh,
  elu,
  mish,
  hard_sigmoid
};
inline constexpr int function_count = static_cast<int>(function::hard_sigmoid) + 1;

struct dimension {
  int input = 1, kernel = 1, stride = 1, dilation = 1, before = 0, after = 0, output_padding = 0;

  [[nodiscard]] int window() const { return (kernel - 1) * dilation + 1; }
  [[nodiscard]] int output() const { return (before + input + after - window()) / stride + 1; }
  [[nodiscard]] int transposed_output() const {
    return (input - 1) * stride + window() + output_padding - before - after;
  }
};

struct image_size {
  int batch, depth, height, width;
};

// Unused elements after each pixel, row, plane and image.
struct gaps {
  int pixel = 0, row = 0, plane = 0, image = 0;

  [[nodiscard]] bool are_none() const { return pixel + row + plane + image == 0; }
};

struct tensor {
  int batch, depth, height, width, channels;
  bool planar;
  gaps gap;

  [[nodiscard]] int pixel_pitch() const { return (planar ? 1 : channels) + gap.pixel; }
  [[nodiscard]] int row_pitch() const { return width * pixel_pitch() + gap.row; }
  [[nodiscard]] int plane_pitch() const { return depth * height * row_pitch() + gap.plane; }
  [[nodiscard]] int image_pitch() const {
    return (planar ? channels : 1) * plane_pitch() + gap.image;
  }
  [[nodiscard]] std::size_t count() const;
  // Where element `i`, counted in NHWC order, is stored.
  [[nodiscard]] std::size_t position(std::size_t i) const;
  [[nodiscard]] std::size_t extent() const { return position(count() - 1) + 1; }
};

struct problem {
  int batch = 1, channels = 1, filters = 1, groups = 1;
  dimension z, y, x;
  bool transposed = false;
  convkit::padding_mode pad_mode = convkit::zeros;
  bool planar = false;
  convkit::weight_order weight_layout = convkit::ohwi;
  gaps input_gaps, output_gaps;
  function activation = function::none;
  float a = 0, b = 0;

  [[nodiscard]] bool has_depth() const {
    return z.input * z.kernel * z.stride * z.dilation > 1 ||
           z.before + z.after + z.output_padding > 0;
  }
  [[nodiscard]] bool has_clamp() const { return activation <= function::clamp; }
  [[nodiscard]] int outputs(const dimension& along) const {
    return transposed ? along.transposed_output() : along.output();
  }
  // Whether a layer of this kind can have the dimension.
  [[nodiscard]] bool is_valid(const dimension& along) const;
  [[nodiscard]] image_size size() const { return {batch, z.input, y.input, x.input}; }
  [[nodiscard]] tensor input() const {
    return {batch, z.input, y.input, x.input, channels, planar, input_gaps};
  }
  [[nodiscard]] tensor output() const {
    return {batch, outputs(z), outputs(y), outputs(x), filters, planar, output_gaps};
  }
  [[nodiscard]] int taps() const { return z.kernel * y.kernel * x.kernel; }
  [[nodiscard]] int terms() const { return taps() * (channels / groups); }
  [[nodiscard]] std::size_t weight_count() const {
    return static_cast<std::size_t>(filters) * static_cast<std::size_t>(terms());
  }
  // Where weight `i`, counted in OHWI order, is stored.
  [[nodiscard]] std::size_t weight_position(std::size_t i) const;
  [[nodiscard]] convkit::layer layer() const;
  // The same layer, pitches included, on another input.
  [[nodiscard]] convkit::layer layer_at(const image_size& other) const;
  [[nodiscard]] std::string describe() const;
};

// A square problem of one image, with the same padding all round.
problem square_problem(int size, int channels, int filters, int kernel, int pad = 0);

// What a policy asks of a layer. Zero stands for anything.
struct demands {
  int kernel_height = 0, kernel_width = 0, stride = 0;
  bool depthwise = false;
  bool narrow_groups = false;
  bool few_pixels = false;  // One or two, with no padding.

  [[nodiscard]] bool are_met_by(const problem& p) const;
};

// A valid problem that meets the demands, with about `work` multiplications at most. Seven in
// twelve are plain: 2-D, padded with zeros and not transposed.
problem random_problem(dice& d, const demands& wanted, double work = 2e5);
problem random_plain_problem(dice& d, const demands& wanted, double work = 2e5);

// A size at which `layer_at` is valid.
image_size random_other_size(dice& d, const problem& p);

}  // namespace test
