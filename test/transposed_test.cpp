// Transposed layers: their shapes, their refusals, and those that other libraries have got wrong.
#include <algorithm>

#include "support/expect.hpp"

using namespace test;
using convkit::status_code;

namespace {

problem upsampling(int size, int channels, int filters, int kernel, int stride, int pad = 0) {
  problem p = square_problem(size, channels, filters, kernel, pad);
  p.y.stride = p.x.stride = stride;
  p.transposed = true;
  return p;
}

// Crops the problem as SAME should, and checks that SAME then gives the same outputs.
void check_same(const subject& s, problem p, bool lower) {
  const convkit::layer same = lower ? p.layer().pad_same_lower() : p.layer().pad_same();
  for (dimension* const a : {&p.z, &p.y, &p.x}) {
    const int excess = a->window() + a->output_padding - a->stride;
    const int crop = std::max(excess, 0);
    a->before = lower ? crop - crop / 2 : crop / 2;
    a->after = crop - a->before;
    a->output_padding += crop - excess;
    REQUIRE(a->transposed_output() == a->input * a->stride);
  }
  dice d(p.describe());
  const sample v = random_sample(d, s, p);
  INFO(p.describe());
  expect_right(s, p, v);
  REQUIRE(s.make(same, {})->facts().output_size == p.output().count());
  CHECK((outputs_of(s, p, v, same) == outputs_of(s, p, v)));
}

}  // namespace

TEST_CASE("each input adds its weights to the output, unflipped, and the padding crops that",
          "[float_and_int8]") {
  problem p;
  p.transposed = true;
  p.x = {2, 3, 2, 1, 1, 0, 1};
  sample v = uniform_sample(p, 0, 0);
  v.input = {1, 10};
  v.weights = {1, 2, 3};
  for (const subject& s : subjects_for(p, "float"))
    CHECK(outputs_of(s, p, v) == std::vector<double>{2, 13, 20, 30, 0});
}

TEST_CASE("a transposed layer whose axes differ in kernel, stride, dilation and padding") {
  problem p = upsampling(50, 2, 3, 1, 1);
  p.y = {50, 3, 2, 3, 4, 4};
  p.x = {50, 5, 1, 1, 2, 2};
  const convkit::shape shape =
      subject_named("float automatic").make(p.layer(), {})->facts().output_shape;
  CHECK(shape.height == 97);
  CHECK(shape.width == 50);
  check_everywhere(p);
}

TEST_CASE("phases that write adjacent pixels run as one, with each filter's own bias and scale") {
  check_everywhere(upsampling(5, 7, 3, 2, 2));
  check_everywhere(upsampling(4, 3, 20, 6, 3, 3));
  problem p = upsampling(1, 9, 5, 1, 1);
  p.x = {21, 16, 8, 1, 4, 4};
  check_everywhere(p);
  p.x.output_padding = 2;
  check_everywhere(p);
}

TEST_CASE("transposed SAME at stride 2 doubles the image, for every kernel up to 10x10",
          "[large]") {
  for (int height = 1; height <= 10; ++height) {
    for (int width = 1; width <= 10; ++width) {
      problem p = upsampling(50, 1, 1, height, 2);
      p.x.input = 54;
      p.x.kernel = width;
      check_same(subject_named("int8 to int32 gemm"), p, false);
      if (height == width) check_same(subject_named("float automatic"), p, false);
    }
  }
}

TEST_CASE("transposed SAME crops the odd output after, and SAME_LOWER before") {
  dice d("transposed same");
  for (int round = 0; round < 150; ++round) {
    problem p = upsampling(1, 2, 2, 1, 1);
    for (dimension* const a : {&p.z, &p.y, &p.x})
      *a = {d.between(1, 4), d.between(1, 5), d.between(1, 4), d.between(1, 3), 0, 0,
            d.between(0, 2)};
    if (!d.one_in(4)) p.z = {};
    check_same(subject_named("int8 to int32 gemm"), p, d.one_in(2));
  }
}

TEST_CASE("output padding at stride 1 with dilation 2", "[any_type]") {
  for (const int groups : {1, 4}) {
    problem p = upsampling(5, 4, 4, 3, 1, 1);
    p.groups = groups;
    p.y.dilation = p.x.dilation = 2;
    p.y.output_padding = p.x.output_padding = 1;
    REQUIRE(p.output().height == 8);
    check_everywhere(p);
  }
}

TEST_CASE("a transposed batch of several, in each layout of weights", "[any_type]") {
  for (const convkit::weight_order order : {convkit::ohwi, convkit::iohw, convkit::hwoi}) {
    problem p = upsampling(4, 6, 10, 3, 2, 1);
    p.batch = 3;
    p.groups = 2;
    p.weight_layout = order;
    check_everywhere(p);
  }
}

TEST_CASE("a stride larger than the kernel leaves gaps that hold the bias", "[float]") {
  const problem p = upsampling(3, 2, 3, 2, 3);
  check_everywhere(p);
  check_everywhere(upsampling(3, 5, 5, 1, 2));
  for (const subject& s : subjects_for(p, "float")) {
    sample v = uniform_sample(p, 1, 1);
    v.bias = {5, -6, 7};
    const std::vector<double> outputs = outputs_of(s, p, v);
    REQUIRE(outputs.size() == 8 * 8 * 3);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const bool is_gap = i / 3 % 8 % 3 == 2 || i / 3 / 8 % 3 == 2;
      REQUIRE(outputs[i] == v.bias[i % 3] + (is_gap ? 0 : 2));
    }
  }
}

TEST_CASE("a vocoder's upsampling") {
  problem p = upsampling(1, 32, 16, 1, 1);
  p.x = {31, 16, 8, 1, 4, 4};
  check_everywhere(p);
}

TEST_CASE("what a transposed layer cannot have, or only it can, is refused", "[float_and_int8]") {
  const problem p = upsampling(8, 4, 4, 3, 1);
  const convkit::layer good = p.layer();
  constexpr status_code invalid = status_code::invalid_layer;
  for (const subject& s : subjects_for(p)) {
    expect_refused(s, good.transposed(false).output_padding(0, 1), invalid, "output padding");
    expect_refused(s, good.transposed(false).output_padding(1, 0, 0), invalid, "output padding");
    expect_refused(s, good.output_padding(-1, 0), invalid, "padding");
    expect_refused(s, good.ceil_mode(), invalid, "");
    expect_refused(s, good.pad(5, 0, 5, 0), invalid, "");
    for (const auto mode : {convkit::reflect, convkit::replicate, convkit::circular})
      expect_refused(s, good.pad_mode(mode), invalid, "");
    for (const convkit::layer& huge :
         {good.input(1, 1 << 20, 8, 4).stride(1 << 20, 1), good.output_padding(0, INT64_MAX)}) {
      expect_refused(s, huge, status_code::size_overflow, "overflows");
    }
  }
}

TEST_CASE("a named policy checks a transposed layer's own kernel and stride") {
  problem p = upsampling(4, 4, 4, 6, 2);
  p.groups = 4;
  for (const char* name : {"float direct<3,1>", "float direct<3,2>", "float depthwise<3,1>"})
    expect_refused(subject_named(name), p.layer(), status_code::unsupported, "");
}
