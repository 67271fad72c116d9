// Which layers are valid, and the shapes that the padding rules give.
#include <cmath>

#include "support/expect.hpp"

using namespace test;
using convkit::layer;
using convkit::status_code;

namespace {

constexpr layer valid = layer{}.input(1, 8, 8, 4).filters(4, 3, 3);

}  // namespace

TEST_CASE("an invalid layer is refused with its cause", "[any_type]") {
  const std::pair<layer, const char*> cases[] = {
      {layer{}, "batch"},
      {valid.input(1, 0, 8, 4), "height"},
      {valid.input(1, 8, -1, 4), "width"},
      {valid.input(1, 8, 8, 0), "channel"},
      {valid.filters(0, 3, 3), "filter"},
      {valid.filters(4, 3, 0), "kernel"},
      {valid.filters(4, 9, 3), "larger than the padded input"},
      {valid.dilation(1, 4), "larger than the padded input"},
      {layer{}.input(1, 2, 2, 6).filters(6, 3, 3).groups(2), "larger than the padded input"},
      {valid.stride(0, 1), "stride"},
      {valid.stride(1, 1 << 21), "stride"},
      {valid.dilation(-1, 1), "dilation"},
      {valid.groups(0), "group"},
      {valid.groups(3), "group"},
      {valid.filters(6, 3, 3).groups(4), "group"},
      {valid.pad(0, 0, -1, 0), "padding"},
      {valid.input_pitch(31), "row pitch"},
      {valid.input_pitch(0, 3), "pixel pitch"},
      {valid.output_pitch(0, 0, 143), "plane pitch"},
      {valid.layout(convkit::nchw).output_pitch(0, 0, 0, 143), "image pitch"},
      {valid.input_pitch(0, 0, 0, -1), "negative"},
      {valid.output_pitch(-1), "pitch"},
      {valid.layout(static_cast<convkit::tensor_order>(7)), "layout"},
      {valid.weight_layout(static_cast<convkit::weight_order>(7)), "layout"},
      {valid.activation(convkit::clamp(1, 0)), "clamp"},
      {valid.activation(convkit::clamp(NAN, 1)), "clamp"},
      {valid.activation(convkit::leaky_relu(INFINITY)), "finite"},
      {valid.activation(convkit::elu(NAN)), "finite"},
      {valid.activation(convkit::hard_sigmoid(1, INFINITY)), "finite"},
  };
  for (const subject& s : subjects_for(square_problem(8, 4, 4, 3))) {
    for (const auto& [bad, word] : cases) expect_refused(s, bad, status_code::invalid_layer, word);
    expect_refused(s, valid, status_code::invalid_argument, "workers",
                   convkit::options{}.workers(0));
  }
}

TEST_CASE("sizes that overflow are refused at once", "[any_type]") {
  constexpr int big = 1 << 30;
  for (const subject& s : all_subjects()) {
    for (const layer& huge :
         {layer{}.input(1, 4, 4, big).filters(1 << 28, 4, 4), valid.input(big, big, big, 4),
          valid.input(1, INT64_MAX, 8, 4), valid.pad(big, 0, big, 0), valid.pad(0, INT64_MAX, 0, 1),
          valid.input_pitch(INT64_MAX), valid.input_pitch(0, 0, 0, INT64_MAX),
          valid.layout(convkit::nchw).input_pitch(0, 0, INT64_MAX, 1),
          valid.output_pitch(0, INT64_MAX / 2), valid.filters(4, big, big).pad_same()}) {
      expect_refused(s, huge, status_code::size_overflow, "overflows");
    }
  }
}

TEST_CASE("SAME padding is TensorFlow's, and ONNX's SAME_LOWER its mirror") {
  const subject& s = subject_named("int8 to int32 gemm");
  dice d("same");
  for (int round = 0; round < 300; ++round) {
    problem p;
    const bool lower = d.one_in(2);
    p.pad_mode = d.pick({convkit::zeros, convkit::zeros, convkit::replicate, convkit::circular});
    for (dimension* const a : {&p.z, &p.y, &p.x}) {
      if (a == &p.z && !d.one_in(4)) continue;
      *a = {d.between(1, 9), d.between(1, 5), d.between(1, 4), d.between(1, 3), 0, 0};
      const int outputs = (a->input + a->stride - 1) / a->stride;
      const int total = std::max((outputs - 1) * a->stride + a->window() - a->input, 0);
      a->before = lower ? total - total / 2 : total / 2;
      a->after = total - a->before;
      REQUIRE(a->output() == outputs);
    }
    const sample v = random_sample(d, s, p);
    REQUIRE(outputs_of(s, p, v, lower ? p.layer().pad_same_lower() : p.layer().pad_same()) ==
            outputs_of(s, p, v));
  }
}

TEST_CASE("ceil mode pads after the image for one more window", "[float_and_int8]") {
  dice d("ceil");
  for (int round = 0; round < 150; ++round) {
    const problem floor = random_problem(d, {}, 2e4);
    problem ceil = floor;
    ceil.output_gaps = {};
    for (dimension* const a : {&ceil.z, &ceil.y, &ceil.x}) {
      while ((a->before + a->input + a->after - a->window()) % a->stride != 0) ++a->after;
    }
    if (ceil.transposed || !ceil.is_valid(ceil.z) || !ceil.is_valid(ceil.y) ||
        !ceil.is_valid(ceil.x))
      continue;
    const layer rounded = floor.layer().output_pitch(0).ceil_mode();
    const subject& s = subject_named("int8 automatic");
    const sample v = random_sample(d, s, ceil);
    REQUIRE(outputs_of(s, ceil, v, rounded) == outputs_of(s, ceil, v));
  }
}
