#include "problem.hpp"

#include <algorithm>
#include <array>

namespace test {
namespace {

std::size_t index(int value) { return static_cast<std::size_t>(value); }

convkit::activation activation_of(const problem& p) {
  const std::array all{
      convkit::activation(),    convkit::relu(),     convkit::relu6(), convkit::clamp(p.a, p.b),
      convkit::leaky_relu(p.a), convkit::logistic(), convkit::tanh(),  convkit::soft_relu(),
      convkit::abs(),           convkit::square(),   convkit::sqrt(),  convkit::linear(p.a, p.b),
      convkit::hard_swish(),    convkit::silu()};
  return all.at(static_cast<std::size_t>(p.activation));
}

std::string list(std::initializer_list<int> values) {
  std::string text;
  for (const int value : values) text += (text.empty() ? "" : ",") + std::to_string(value);
  return text;
}

dimension random_dimension(dice& d, int kernel, int stride, int longest) {
  dimension a;
  a.kernel = kernel != 0 ? kernel : d.pick({1, 1, 2, 3, 3, 3, 4, 5, 7, 11});
  a.stride = stride != 0 ? stride : d.pick({1, 1, 1, 2, 2, 3, 4});
  a.dilation = d.pick({1, 1, 1, 1, 2, 3});
  a.input = d.between(1, longest);
  const int most_padding = d.pick({0, a.window() / 2, a.window() / 2, a.window() + 2});
  a.before = d.between(0, most_padding);
  a.after = d.between(0, most_padding);
  (d.one_in(2) ? a.input : a.after) += std::max(a.window() - a.before - a.input - a.after, 0);
  return a;
}

gaps random_gaps(dice& d) {
  if (!d.one_in(4)) return {};
  return {d.pick({0, 0, 1, 5}), d.pick({0, 1, 7}), d.pick({0, 3}), d.pick({0, 0, 9})};
}

problem any_problem(dice& d, const demands& wanted) {
  problem p;
  p.batch = d.pick({1, 1, 1, 2, 3});
  const bool is_long = d.one_in(5);
  const bool is_tall = d.one_in(3);
  p.y = random_dimension(d, wanted.kernel_height, wanted.stride,
                         is_long ? (is_tall ? 250 : 2) : d.pick({3, 9, 20}));
  p.x = random_dimension(d, wanted.kernel_width, wanted.stride,
                         is_long ? (is_tall ? 1 : 700) : d.pick({3, 9, 20}));
  const auto count = [&] { return d.between(1, d.pick({1, 4, 9, 20, 40, 140})); };
  if (wanted.depthwise || d.one_in(8)) {
    p.groups = p.channels = count();
    p.filters = p.groups * d.pick({1, 1, 1, 2, 3});
  } else {
    p.groups = d.pick({1, 1, 1, 1, 2, 3});
    p.channels = p.groups * (d.one_in(4) ? 4 * d.between(1, 8) : count());
    p.filters = p.groups * count();
  }
  p.planar = d.one_in(3);
  p.weight_layout = d.pick({convkit::ohwi, convkit::oihw, convkit::hwio});
  p.input_gaps = random_gaps(d);
  p.output_gaps = random_gaps(d);
  p.activation = static_cast<function>(
      d.between(0, static_cast<int>(d.one_in(3) ? function::silu : function::clamp)));
  p.a = static_cast<float>(d.between(-12, 4)) / 8;
  p.b = p.a + static_cast<float>(d.between(0, 24)) / 8;
  return p;
}

}  // namespace

std::size_t tensor::count() const {
  return index(batch) * index(height) * index(width) * index(channels);
}

std::size_t tensor::position(std::size_t i) const {
  const std::size_t c = i % index(channels);
  const std::size_t x = i / index(channels) % index(width);
  const std::size_t y = i / index(channels * width) % index(height);
  const std::size_t n = i / index(channels * width * height);
  return n * index(image_pitch()) + y * index(row_pitch()) + x * index(pixel_pitch()) +
         c * index(planar ? plane_pitch() : 1);
}

std::size_t problem::weight_position(std::size_t i) const {
  const std::size_t depth = index(channels / groups);
  const std::size_t taps = index(y.kernel * x.kernel);
  const std::size_t filter = i / (depth * taps);
  if (weight_layout == convkit::oihw) return (filter * depth + i % depth) * taps + i / depth % taps;
  return weight_layout == convkit::hwio ? i % (depth * taps) * index(filters) + filter : i;
}

convkit::layer problem::layer() const {
  const auto pitch = [](int gap, int value) { return gap == 0 ? 0 : value; };
  return convkit::layer{}
      .input(batch, y.input, x.input, channels)
      .filters(filters, y.kernel, x.kernel)
      .stride(y.stride, x.stride)
      .dilation(y.dilation, x.dilation)
      .groups(groups)
      .pad(y.before, x.before, y.after, x.after)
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

std::string problem::describe() const {
  return "input " + list({batch, y.input, x.input, channels}) + " filters " +
         list({filters, y.kernel, x.kernel}) + " stride " + list({y.stride, x.stride}) +
         " dilation " + list({y.dilation, x.dilation}) + " groups " + list({groups}) + " pad " +
         list({y.before, x.before, y.after, x.after}) + (planar ? " nchw" : " nhwc") +
         " weight layout " + list({static_cast<int>(weight_layout)}) + " gaps " +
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

problem random_problem(dice& d, const demands& wanted, double work) {
  for (;;) {
    const problem p = any_problem(d, wanted);
    const auto size =
        static_cast<double>(p.output().count()) + static_cast<double>(p.input().count()) / 8;
    if (size * (p.terms() + 20) <= work) return p;
  }
}

}  // namespace test
