// The corners of integer arithmetic: extremes, ties, overflow and bad quantisation.
#include <cmath>

#include "support/expect.hpp"

using namespace test;
using convkit::status_code;

TEST_CASE("no intermediate step saturates or wraps on extreme inputs", "[int8]") {
  for (const int groups : {1, 67}) {
    problem p = square_problem(4, 67, groups == 1 ? 5 : 67, 3, 1);
    p.groups = groups;
    for (const subject& s : subjects_for(p)) {
      if (s.input.kind == number_kind::real) continue;
      const number_type weight = sample{}.weight_type(s);
      for (int corner = 0; corner < 8; ++corner) {
        sample v = uniform_sample(p, corner % 2 == 0 ? s.input.highest() : s.input.lowest(),
                                  corner / 2 % 2 == 0 ? weight.highest() : weight.lowest());
        if (s.input.kind == number_kind::integer && !s.is_16x8() && corner >= 4)
          v.input_steps.zero_point =
              static_cast<int>(corner % 2 == 0 ? s.input.lowest() : s.input.highest());
        v.weight_scales = {0.006F / static_cast<float>(p.terms()) / 2};
        expect_right(s, p, v);
      }
    }
  }
}

TEST_CASE("integer Winograd is exact up to its limit of channels, and refuses more") {
  const subject& s = subject_named("int8 to int32 winograd<2,2,3,3>");
  const problem p = square_problem(4, 3640, 1, 3);
  expect_right(s, p, uniform_sample(p, -128, -128));
  const problem deeper = square_problem(4, 3641, 1, 3);
  CHECK(s.make(deeper.layer(), {})->facts().verdict.code() == status_code::accumulator_overflow);
  expect_right(subject_named("int8 automatic"), deeper, uniform_sample(deeper, -128, -128));
}

TEST_CASE("pack refuses exactly the filters that could overflow", "[int8]") {
  const problem p = square_problem(3, 8, 2, 3);
  for (const subject& s : subjects_for(p, "int8")) {
    for (int corner = 0; corner < 4; ++corner) {
      const bool is_input_low = corner % 2 == 0;
      const bool is_weight_low = corner < 2;
      const double sign = is_input_low == is_weight_low ? 1 : -1;
      sample v = uniform_sample(p, is_input_low ? -128 : 127, is_weight_low ? -128 : 127);
      v.input_steps.zero_point = is_input_low ? 127 : -128;
      v.weight_scales = {0x1p-25F};
      v.bias = {0, (sign > 0 ? INT32_MAX : INT32_MIN) - sign * 72 * 255 * std::abs(v.weights[0])};
      expect_right(s, p, v);
      v.bias[1] += sign;
      CHECK(packing(s, p, v, v.quantization()).code() == status_code::accumulator_overflow);
    }
  }
}

TEST_CASE("a pruned channel gives the zero point, whatever its bias", "[int8]") {
  for (const int groups : {1, 4}) {
    problem p = square_problem(4, 4, 4, 3, 1);
    p.groups = groups;
    sample v = uniform_sample(p, 9, 0);
    v.input_steps.zero_point = -7;
    v.output_steps.zero_point = 11;
    v.bias = {0, INT32_MIN, INT32_MAX, INT32_MIN};
    v.weight_scales = {0.0F, 0.0F, -0.0F, 0x1p-30F};
    for (const subject& s : subjects_for(p, "int8")) {
      const std::vector<double> expected =
          s.output.bytes == 1 ? std::vector<double>{11, 11, 11, 9} : v.bias;
      const std::vector<double> outputs = outputs_of(s, p, v);
      INFO(s.name);
      for (std::size_t i = 0; i < outputs.size(); ++i) REQUIRE(outputs[i] == expected[i % 4]);
    }
  }
}

TEST_CASE("requantisation rounds twice, as TensorFlow Lite does", "[int8]") {
  for (const int groups : {1, 17}) {
    problem p = square_problem(3, 17, 17, 3, 1);
    p.groups = groups;
    for (const subject& s : subjects_for(p, "int8")) {
      if (s.output.bytes != 1) continue;
      const auto requantized = [&](double sum, std::int32_t multiplier, std::int32_t shift,
                                   int zero_point) {
        sample v = uniform_sample(p, 0, 0);
        v.bias.assign(17, sum);
        v.multipliers = {multiplier};
        v.shifts = {shift};
        v.output_steps.zero_point = zero_point;
        const std::vector<double> outputs = outputs_of(s, p, v);
        CHECK(outputs == std::vector<double>(outputs.size(), outputs[0]));
        return outputs[0];
      };
      INFO(s.name);
      CHECK(requantized(585, 1527099593, -6, -126) == -119);
      CHECK(requantized(-3, 1 << 30, 0, 0) == -1);   // The first tie goes up.
      CHECK(requantized(-6, 1 << 30, -1, 0) == -2);  // The second goes away from zero.
      CHECK(requantized(6, 1 << 30, -1, 0) == 2);
      CHECK(requantized(-1, 1 << 30, -1, 0) == 0);
      CHECK(requantized(1 << 30, 1 << 30, 4, 0) == 127);  // A left shift saturates.
      CHECK(requantized(-INT32_MAX, INT32_MAX, -31, 5) == 4);
      CHECK(requantized(INT32_MAX, INT32_MAX, -1, 127) == 127);
    }
  }
}

TEST_CASE("an output range that is one short of the whole is kept", "[int8]") {
  for (const int groups : {1, 17}) {
    problem p = square_problem(3, 17, 17, 3, 1);
    p.groups = groups;
    for (const subject& s : subjects_for(p, "int8")) {
      if (s.output.bytes != 1) continue;
      for (const bool is_high : {false, true}) {
        sample v = uniform_sample(p, 100, is_high ? 100 : -100);
        v.weight_scales = {0.25F};
        v.low = is_high ? -128 : -127;
        v.high = is_high ? 126 : 127;
        INFO(s.name);
        CHECK(outputs_of(s, p, v) == std::vector<double>(p.output().count(), is_high ? 126 : -127));
      }
    }
  }
}

TEST_CASE("fixed point rounds once, with ties up") {
  const problem p = square_problem(3, 1, 1, 3);
  for (const subject& s : subjects_for(p, "qs8<4>")) {
    CHECK(outputs_of(s, p, uniform_sample(p, 2, 4)) == std::vector<double>{5});
    CHECK(outputs_of(s, p, uniform_sample(p, -2, 4)) == std::vector<double>{-4});
  }
}

TEST_CASE("a bad quantization is refused with its cause") {
  const subject& s = subject_named("int8 gemm");
  problem p = square_problem(3, 2, 3, 3);
  const sample v = uniform_sample(p, 1, 1);
  const auto good = convkit::quantization{}.input(1, 0).weights(1.0F).output(1, 0);
  const auto expect = [&](const convkit::quantization& bad, const std::string& word) {
    expect_status(packing(s, p, v, bad), status_code::invalid_quantization, word);
  };
  REQUIRE(packing(s, p, v, good).ok());
  expect({}, "scale");
  for (const float scale : {0.0F, -0.0F, -1.0F, NAN, INFINITY}) {
    const float scales[] = {1, 1, scale};
    expect(good.input(scale, 0), "input scale");
    if (std::fpclassify(scale) != FP_ZERO) expect(good.weights(scales), "weight scale");
    expect(good.output(scale, 0), "output");
  }
  for (const int zero_point : {-129, 128}) {
    expect(good.input(1, zero_point), "input zero point");
    expect(good.output(1, zero_point), "output");
    expect(good.output_range(zero_point, zero_point), "range");
  }
  const float two[] = {1, 1};
  const std::int32_t one[] = {1};
  const std::int32_t negative[] = {-32};
  expect(good.weights(two), "one per filter");
  expect(good.output_range(1, 0), "range");
  expect(good.multipliers(negative, one), "multiplier");
  expect(good.multipliers(one, negative), "shift");
  expect(good.multipliers(one, {}), "one per filter");

  const auto integers = convkit::quantization{}.multipliers(one, one).zero_points(3, 4);
  CHECK(packing(s, p, v, integers).ok());
  p.activation = function::relu6;
  expect(integers, "scale");
  CHECK(subject_named("int8 to int32 gemm").make(p.layer(), {})->facts().verdict.code() ==
        status_code::unsupported);
}
