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
  silu
};

struct dimension {
  int input = 1, kernel = 1, stride = 1, dilation = 1, before = 0, after = 0;

  [[nodiscard]] int window() const { return (kernel - 1) * dilation + 1; }
  [[nodiscard]] int output() const { return (before + input + after - window()) / stride + 1; }
};

// Unused elements after each pixel, row, plane and image.
struct gaps {
  int pixel = 0, row = 0, plane = 0, image = 0;
};

struct tensor {
  int batch, height, width, channels;
  bool planar;
  gaps gap;

  [[nodiscard]] int pixel_pitch() const { return (planar ? 1 : channels) + gap.pixel; }
  [[nodiscard]] int row_pitch() const { return width * pixel_pitch() + gap.row; }
  [[nodiscard]] int plane_pitch() const { return height * row_pitch() + gap.plane; }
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
  dimension y, x;
  bool planar = false;
  convkit::weight_order weight_layout = convkit::ohwi;
  gaps input_gaps, output_gaps;
  function activation = function::none;
  float a = 0, b = 0;

  [[nodiscard]] tensor input() const {
    return {batch, y.input, x.input, channels, planar, input_gaps};
  }
  [[nodiscard]] tensor output() const {
    return {batch, y.output(), x.output(), filters, planar, output_gaps};
  }
  [[nodiscard]] int terms() const { return y.kernel * x.kernel * (channels / groups); }
  [[nodiscard]] std::size_t weight_count() const {
    return static_cast<std::size_t>(filters) * static_cast<std::size_t>(terms());
  }
  // Where weight `i`, counted in OHWI order, is stored.
  [[nodiscard]] std::size_t weight_position(std::size_t i) const;
  [[nodiscard]] convkit::layer layer() const;
  [[nodiscard]] std::string describe() const;
};

// A square problem of one image, with the same padding all round.
problem square_problem(int size, int channels, int filters, int kernel, int pad = 0);

// What a policy asks of a layer. Zero stands for anything.
struct demands {
  int kernel_height = 0, kernel_width = 0, stride = 0;
  bool depthwise = false;

  [[nodiscard]] bool are_met_by(const problem& p) const;
};

// A valid problem that meets the demands, with about `work` multiplications at most.
problem random_problem(dice& d, const demands& wanted, double work = 2e5);

}  // namespace test
