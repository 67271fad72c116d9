// Draws layers.
#include <algorithm>

#include "problem.hpp"

namespace test {
namespace {

// What sets a layer apart from a plain 2-D one.
struct family {
  bool is_transposed = false, has_depth = false;
  convkit::padding_mode pad_mode = convkit::zeros;
};

family random_family(dice& d) {
  family f;
  const int kind = d.between(0, 11);
  f.is_transposed = kind == 7 || kind == 8;
  f.has_depth = kind == 9 || (kind > 6 && d.one_in(4));
  if (kind > 9) f.pad_mode = d.pick({convkit::reflect, convkit::replicate, convkit::circular});
  return f;
}

dimension random_dimension(dice& d, const family& f, int kernel, int stride, int longest) {
  dimension a;
  a.kernel = kernel != 0 ? kernel : d.pick({1, 1, 2, 3, 3, 3, 4, 5, 7, 11});
  a.stride = stride != 0 ? stride : d.pick({1, 1, 1, 2, 2, 3, 4});
  a.dilation = d.pick({1, 1, 1, 1, 2, 3});
  a.input = d.between(1, longest);
  const int most_padding = d.pick({0, a.window() / 2, a.window() / 2, a.window() + 2});
  a.before = d.between(0, most_padding);
  a.after = d.between(0, most_padding);
  if (f.is_transposed) {
    a.output_padding = d.one_in(3) ? d.between(0, a.stride + a.dilation) : 0;
    while (a.transposed_output() < 1) --(a.before > a.after ? a.before : a.after);
    return a;
  }
  (d.one_in(2) ? a.input : a.after) += std::max(a.window() - a.before - a.input - a.after, 0);
  if (f.pad_mode == convkit::reflect) a.input = std::max({a.input, a.before + 1, a.after + 1});
  return a;
}

gaps random_gaps(dice& d) {
  if (!d.one_in(4)) return {};
  return {d.pick({0, 0, 1, 5}), d.pick({0, 1, 7}), d.pick({0, 3}), d.pick({0, 0, 9})};
}

problem any_problem(dice& d, const family& f, const demands& wanted) {
  problem p;
  p.transposed = f.is_transposed;
  p.pad_mode = f.pad_mode;
  p.batch = d.pick({1, 1, 1, 2, 3});
  const bool is_long = d.one_in(5);
  const bool is_tall = d.one_in(3);
  if (f.has_depth) p.z = random_dimension(d, f, d.pick({1, 2, 3, 3, 3, 5, 8}), 0, 6);
  p.y = random_dimension(d, f, wanted.kernel_height, wanted.stride,
                         is_long ? (is_tall ? 250 : 2) : d.pick({3, 9, 20}));
  p.x = random_dimension(d, f, wanted.kernel_width, wanted.stride,
                         is_long ? (is_tall ? 1 : 700) : d.pick({3, 9, 20}));
  if (wanted.few_pixels && !f.is_transposed) {
    for (dimension* const a : {&p.y, &p.x}) {
      a->before = a->after = 0;
      a->input = a->window() + d.between(0, a->stride);
    }
  }
  const auto count = [&] { return d.between(1, d.pick({1, 4, 9, 20, 40, 140})); };
  if (wanted.narrow_groups || (!wanted.depthwise && d.one_in(16))) {
    p.groups = d.between(2, d.pick({3, 9, 20}));
    p.channels = p.groups * d.pick({1, 1, 2, 3, 4, 8});
    p.filters = p.groups * d.pick({1, 2, 2, 3, 4, 8});
  } else if (wanted.depthwise || d.one_in(8)) {
    p.groups = p.channels = count();
    p.filters = p.groups * d.pick({1, 1, 1, 2, 3});
  } else {
    p.groups = d.pick({1, 1, 1, 1, 2, 3});
    p.channels = p.groups * (d.one_in(4) ? 4 * d.between(1, 8) : count());
    p.filters = p.groups * count();
  }
  p.planar = d.one_in(3);
  p.weight_layout = d.pick({convkit::ohwi, convkit::ohwi, convkit::oihw, convkit::hwio,
                            convkit::hwio, convkit::iohw, convkit::hwoi});
  p.input_gaps = random_gaps(d);
  p.output_gaps = random_gaps(d);
  p.activation = static_cast<function>(
      d.between(0, d.one_in(3) ? function_count - 1 : static_cast<int>(function::clamp)));
  p.a = static_cast<float>(d.between(-12, 4)) / 8;
  p.b = p.a + static_cast<float>(d.between(0, 24)) / 8;
  return p;
}

double elements(const tensor& t) {
  return 1.0 * t.batch * t.depth * t.height * t.width * t.channels;
}

problem small_problem(dice& d, const family& f, const demands& wanted, double work) {
  // No 8-bit sum of this many terms can overflow.
  constexpr int most_terms = 20000;
  for (;;) {
    const problem p = any_problem(d, f, wanted);
    const double size = elements(p.output()) + elements(p.input()) / 8;
    const int phases = p.transposed ? p.z.stride * p.y.stride * p.x.stride : 1;
    if (size * (1.0 * p.terms() / phases + 20) <= work && p.terms() <= most_terms) return p;
  }
}

}  // namespace

problem random_problem(dice& d, const demands& wanted, double work) {
  return small_problem(d, random_family(d), wanted, work);
}

problem random_plain_problem(dice& d, const demands& wanted, double work) {
  return small_problem(d, {}, wanted, work);
}

image_size random_other_size(dice& d, const problem& p) {
  // Pitches are kept, and a larger image would outgrow them.
  const bool may_grow = p.input_gaps.are_none() && p.output_gaps.are_none();
  const auto other = [&](dimension a, int longest) {
    a.input = d.between(1, may_grow ? longest : a.input);
    while (!p.is_valid(a)) ++a.input;
    return a.input;
  };
  const int longest = p.transposed ? 16 : d.pick({4, 64});
  return {d.between(1, may_grow ? 2 : p.batch), p.has_depth() ? other(p.z, 4) : 1,
          other(p.y, longest), other(p.x, longest)};
}

}  // namespace test
