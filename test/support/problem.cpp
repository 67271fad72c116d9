#include "problem.hpp"

#include <algorithm>
#include <array>

namespace test {
namespace {

std::size_t index(int value) { return static_cast<std::size_t>(value); }

convkit::activation activation_of(const problem& p) {
  const std::array all{convkit::activation(),
                       convkit::relu(),
                       convkit::relu6(),
                       convkit::clamp(p.a, p.b),
                       convkit::leaky_relu(p.a),
                       convkit::logistic(),
                       convkit::tanh(),
                       convkit::soft_relu(),
                       convkit::abs(),
                       convkit::square(),
                       convkit::sqrt(),
                       convkit::linear(p.a, p.b),
                       convkit::hard_swish(),
                       convkit::silu(),
                       convkit::gelu(),
                       convkit::gelu_tanh(),
                       convkit::elu(p.a),
                       convkit::mish(),
                       convkit::hard_sigmoid(p.a, p.b)};
  return all.at(static_cast<std::size_t>(p.activation));
}

std::string list(std::initializer_list<int> values) {
  std::string text;
  for (const int value : values) text += (text.empty() ? "" : ",") + std::to_string(value);
  return text;
}

convkit::layer axes_in_2d(const problem& p) {
  return convkit::layer{}
      .input(p.batch, p.y.input, p.x.input, p.channels)
      .filters(p.filters, p.y.kernel, p.x.kernel)
      .stride(p.y.stride, p.x.stride)
      .dilation(p.y.dilation, p.x.dilation)
      .pad(p.y.before, p.x.before, p.y.after, p.x.after)
      .output_padding(p.y.output_padding, p.x.output_padding);
}

convkit::layer axes_in_3d(const problem& p) {
  return convkit::layer{}
      .input(p.batch, p.z.input, p.y.input, p.x.input, p.channels)
      .filters(p.filters, p.z.kernel, p.y.kernel, p.x.kernel)
      .stride(p.z.stride, p.y.stride, p.x.stride)
      .dilation(p.z.dilation, p.y.dilation, p.x.dilation)
      .pad(p.z.before, p.y.before, p.x.before, p.z.after, p.y.after, p.x.after)
      .output_padding(p.z.output_padding, p.y.output_padding, p.x.output_padding);
}

}  // namespace

std::size_t tensor::count() const {
  return index(batch) * index(depth) * index(height) * index(width) * index(channels);
}

std::size_t tensor::position(std::size_t i) const {
  const std::size_t c = i % index(channels);
  const std::size_t x = i / index(channels) % index(width);
  const std::size_t row = i / index(channels * width) % index(depth * height);
  const std::size_t n = i / index(channels * width * height * depth);
  return n * index(image_pitch()) + row * index(row_pitch()) + x * index(pixel_pitch()) +
         c * index(planar ? plane_pitch() : 1);
}

bool problem::is_valid(const dimension& along) const {
  if (transposed) return along.transposed_output() > 0;
  return along.before + along.input + along.after >= along.window() &&
         (pad_mode != convkit::reflect || std::max(along.before, along.after) < along.input);
}

std::size_t problem::weight_position(std::size_t i) const {
  const std::size_t depth = index(channels / groups);
  const std::size_t width = index(filters / groups);
  const std::size_t area = index(taps());
  const std::size_t c = i % depth;
  const std::size_t tap = i / depth % area;
  const std::size_t filter = i / (depth * area);
  switch (weight_layout) {
    case convkit::ohwi: break;
    case convkit::oihw: return (filter * depth + c) * area + tap;
    case convkit::hwio: return (tap * depth + c) * index(filters) + filter;
    case convkit::iohw: return ((filter / width * depth + c) * width + filter % width) * area + tap;
    case convkit::hwoi: return (tap * index(filters) + filter) * depth + c;
  }
  return i;
}

convkit::layer problem::layer() const {
  const auto pitch = [](int gap, int value) { return gap == 0 ? 0 : value; };
  return (has_depth() ? axes_in_3d(*this) : axes_in_2d(*this))
      .groups(groups)
      .transposed(transposed)
      .pad_mode(pad_mode)
      .layout(planar ? convkit::nchw : convkit::nhwc)
      .weight_layout(weight_layout)
      .input_pitch(pitch(input_gaps.row, input().row_pitch()),
                   pitch(input_gaps.pixel, input().pixel_pitch()),
                   pitch(input_gaps.plane, input().plane_pitch()),
                   pitch(input_gaps.image, input().image_pitch()))
      .output_pitch(pitch(output_gaps.row, output().row_pitch()),
                    pitch(output_gaps.pixel, output().pixel_pitch()),
                    pitch(output_gaps.plane, output().plane_pitch()),
                    pitch(output_gaps.image, output().image_pitch()))
      .activation(activation_of(*this));
}

convkit::layer problem::layer_at(const image_size& other) const {
  return layer().input(other.batch, other.depth, other.height, other.width, channels);
}

std::string problem::describe() const {
  const auto each = [&](int dimension::* field) {
    return has_depth() ? list({z.*field, y.*field, x.*field}) : list({y.*field, x.*field});
  };
  return "input " + list({batch}) + "," + each(&dimension::input) + "," + list({channels}) +
         " filters " + list({filters}) + "," + each(&dimension::kernel) + " stride " +
         each(&dimension::stride) + " dilation " + each(&dimension::dilation) + " groups " +
         list({groups}) + " pad " + each(&dimension::before) + "," + each(&dimension::after) +
         (transposed ? " transposed, output padding " + each(&dimension::output_padding)
                     : " pad mode " + list({static_cast<int>(pad_mode)})) +
         (planar ? " nchw" : " nhwc") + " weight layout " +
         list({static_cast<int>(weight_layout)}) + " gaps " +
         list({input_gaps.pixel, input_gaps.row, input_gaps.plane, input_gaps.image,
               output_gaps.pixel, output_gaps.row, output_gaps.plane, output_gaps.image}) +
         " activation " + list({static_cast<int>(activation)});
}

problem square_problem(int size, int channels, int filters, int kernel, int pad) {
  problem p;
  p.channels = channels;
  p.filters = filters;
  p.y = p.x = {size, kernel, 1, 1, pad, pad};
  return p;
}

bool demands::are_met_by(const problem& p) const {
  const auto allows = [](int wanted, int actual) { return wanted == 0 || wanted == actual; };
  return allows(kernel_height, p.y.kernel) && allows(kernel_width, p.x.kernel) &&
         allows(stride, p.y.stride) && allows(stride, p.x.stride) &&
         (!depthwise || p.groups == p.channels);
}

}  // namespace test
