// uint8, 16x8, weight zero points, the quantised residual and tables.
#include <algorithm>
#include <array>
#include <cmath>

#include "support/expect.hpp"

using namespace test;
using convkit::status_code;

namespace {

// Wide enough for whole vectors and a tail.
problem layer_of_17(int groups) {
  problem p = square_problem(3, 17, 17, 3, 1);
  p.groups = groups;
  return p;
}

// Checks the one output of a layer whose sums are all `sum`, on every quantised subject of a type.
void expect_output(const std::string& type, sample v, double sum, double expected,
                   double residual = 0) {
  for (const int groups : {1, 17}) {
    const problem p = layer_of_17(groups);
    v.input.assign(p.input().count(), v.input_steps.zero_point);
    v.weights.assign(p.weight_count(), 1);
    v.bias.assign(17, sum);
    if (v.residual_steps) v.residual.assign(p.output().count(), residual);
    for (const subject& s : subjects_for(p, type)) {
      if (s.has_raw_output()) continue;
      const std::vector<double> outputs = outputs_of(s, p, v);
      INFO(s.name << " on a sum of " << sum);
      CHECK(outputs[0] == expected);
      CHECK((outputs == std::vector<double>(outputs.size(), outputs[0])));
    }
  }
}

sample with_ratio(float ratio, bool has_int32_bias = false) {
  sample v;
  v.weight_scales = {ratio};
  v.has_int32_bias = has_int32_bias;
  return v;
}

constexpr auto unit_scales = convkit::quantization{}.input(1, 0).weights(1.0F).output(1, 0);

void expect_invalid(const char* name, const convkit::quantization& bad, const std::string& word,
                    function activation = function::none, bool has_int8_weights = false) {
  problem p = square_problem(3, 2, 3, 3);
  p.activation = activation;
  sample v = uniform_sample(p, 1, 1);
  v.has_int8_weights = has_int8_weights;
  INFO(name);
  REQUIRE(packing(subject_named(name), p, v, unit_scales).ok());
  expect_status(packing(subject_named(name), p, v, bad), status_code::invalid_quantization, word);
}

}  // namespace

TEST_CASE("each uint8 filter has its own zero point", "[uint8]") {
  const problem p = square_problem(3, 1, 2, 2);
  sample v = uniform_sample(p, 130, 100);
  v.input_steps = {0.05F, 128};
  v.weight_scales = {0.02F};
  v.weight_zero_points = {5, 90};
  v.output_steps = {0.1F, 128};
  for (const subject& s : subjects_for(p, "uint8")) {
    const double first = s.has_raw_output() ? 760 : 136;
    const double second = s.has_raw_output() ? 80 : 129;
    INFO(s.name);
    CHECK(outputs_of(s, p, v) ==
          std::vector<double>{first, second, first, second, first, second, first, second});
  }
}

TEST_CASE("only uint8 weights with one scale round the product of the scales to float", "[uint8]") {
  sample v = with_ratio(0.0024F);
  v.input_steps.scale = 0.035F;
  v.output_steps.scale = 0.29F;
  expect_output("uint8", v, 170892, 50);
  v.has_int8_weights = true;
  expect_output("uint8", v, 170892, 49);
  v.has_int8_weights = false;
  v.weight_scales.assign(17, 0.0024F);
  expect_output("uint8", v, 170892, 49);
}

TEST_CASE("weights 255 from their zero point neither saturate nor wrap", "[uint8]") {
  for (const int groups : {1, 67}) {
    problem p = square_problem(4, 67, groups == 1 ? 5 : 67, 3, 1);
    p.groups = groups;
    for (const subject& s : subjects_for(p)) {
      if (s.input.kind != number_kind::integer || s.is_16x8()) continue;
      const int ends[] = {static_cast<int>(s.input.lowest()), static_cast<int>(s.input.highest())};
      for (int corner = 0; corner < 4; ++corner) {
        const int input_end = corner % 2;
        const int weight_end = corner / 2;
        sample v = uniform_sample(p, ends[input_end], ends[weight_end]);
        v.input_steps.zero_point = ends[1 - input_end];
        v.weight_zero_points = {ends[1 - weight_end]};
        v.output_steps.zero_point = ends[0] + 128;
        v.weight_scales = {0.0015F / static_cast<float>(p.terms())};
        expect_right(s, p, v);
      }
    }
  }
}

TEST_CASE("a long line of one channel keeps its partial sums apart", "[int8]") {
  problem p = square_problem(3, 1, 2, 3, 1);
  p.x.input = 400;
  sample v = uniform_sample(p, 3, -100);
  v.weight_zero_points = {127};
  v.weight_scales = {0.01F};
  for (const subject& s : subjects_for(p, "int8")) expect_right(s, p, v);
}

TEST_CASE("pack counts the weight zero point towards an overflow") {
  const problem p = square_problem(3, 8, 2, 3);
  for (const subject& s : subjects_for(p, "uint8")) {
    sample v = uniform_sample(p, 255, 0);
    v.weight_zero_points = {255};
    v.weight_scales = {0x1p-25F};
    v.output_steps.zero_point = 128;
    // Each weight is 255 from its zero point, which counts twice more for being 127 from 128.
    v.bias = {0, INT32_MIN + 72 * 255 * (255 + 2 * 127)};
    expect_right(s, p, v);
    v.bias[1] -= 1;
    CHECK(packing(s, p, v, v.quantization()).code() == status_code::accumulator_overflow);
  }
}

TEST_CASE("integer Winograd counts the kernel's depth and zero points towards its limit") {
  const subject& int8 = subject_named("int8 to int32 winograd<2,2,3,3>");
  problem p = square_problem(4, 1820, 1, 3);
  p.z = {2, 2};
  expect_right(int8, p, uniform_sample(p, -128, -128));
  ++p.channels;
  expect_refused(int8, p.layer(), status_code::accumulator_overflow, "");

  p = square_problem(4, 1800, 1, 3);
  sample v = uniform_sample(p, -128, -128);
  v.weight_zero_points = {127};
  expect_right(int8, p, v);

  const subject& uint8 = subject_named("uint8 winograd<2,2,3,3>");
  const auto extreme = [&] {
    sample values = uniform_sample(p, 255, 255);
    values.weight_scales = {0x1p-22F};
    return values;
  };
  p.channels = 917;
  expect_right(uint8, p, extreme());
  ++p.channels;
  expect_refused(uint8, p.layer(), status_code::accumulator_overflow, "");
  expect_right(subject_named("uint8 automatic"), p, extreme());
}

TEST_CASE("16x8 rounds once with an int64 bias, and twice with an int32 one", "[int16]") {
  for (const bool is_int32 : {false, true}) {
    expect_output("int16", with_ratio(0.00097656F, is_int32), 10000, 10);
    expect_output("int16", with_ratio(0.25F, is_int32), 5, is_int32 ? 2 : 1);
    expect_output("int16", with_ratio(0.25F, is_int32), -6, is_int32 ? -2 : -1);
    // The int64 rule keeps 15 bits of the multiplier.
    expect_output("int16", with_ratio(0x1.0001cp-10F, is_int32), 32000 << 10,
                  is_int32 ? 32001 : 32000);
  }
}

TEST_CASE("an extreme 16x8 bias saturates the output", "[int16]") {
  expect_output("int16", with_ratio(0x1p-31F), 0x1p63, 32767);
  expect_output("int16", with_ratio(0x1p-31F), -0x1p63, -32768);
  expect_output("int16", with_ratio(0x1p-31F), 0x1p45, 16384);
  expect_output("int16", with_ratio(0x1p20F), -0x1p45, -32768);
  expect_output("int16", with_ratio(0x1p20F, true), INT32_MAX, 32767);
}

TEST_CASE("16x8 sums do not wrap at any depth", "[int16]") {
  for (const int groups : {1, 3}) {
    for (const int terms : {600, 70000}) {
      problem p = square_problem(1, groups == 1 ? terms : 3, 3, 1);
      p.groups = groups;
      if (groups > 1) p.x = {terms, terms};
      for (const subject& s : subjects_for(p, "int16")) {
        const double unit = terms == 600 ? 0x1p17 : 0x1p24;
        const auto output_of = [&](double input, double weight, bool has_int32_bias) {
          sample v = uniform_sample(p, input, weight);
          v.weight_scales = {static_cast<float>(1 / unit)};
          v.has_int32_bias = has_int32_bias;
          if (has_int32_bias) v.bias.assign(3, 1);
          return outputs_of(s, p, v)[2];
        };
        INFO(s.name << " on " << p.describe());
        CHECK(output_of(32767, 127, false) == std::round(terms * 32767.0 * 127 / unit));
        CHECK(output_of(-32768, -128, false) == terms * 0x1p22 / unit);
        CHECK(output_of(32767, 127, true) == 0x1p31 / unit);
        CHECK(output_of(-32768, 127, true) == -0x1p31 / unit);
      }
    }
  }
}

TEST_CASE("with an int32 bias, only the whole 16x8 sum saturates", "[int16]") {
  const problem p = square_problem(1, 4000, 2, 1);
  sample v = uniform_sample(p, 32767, 127);
  std::fill(v.input.begin() + 2000, v.input.end(), -32767);
  v.has_int32_bias = true;
  v.bias = {123, -45};
  for (const subject& s : subjects_for(p, "int16")) CHECK(outputs_of(s, p, v) == v.bias);
}

TEST_CASE("a quantised residual meets the sum after that is rounded and saturated") {
  for (const char* type : {"int8", "uint8", "int16"}) {
    const bool is_wide = type == std::string("int16");
    const int zero = type == std::string("uint8") ? 128 : 0;
    sample v = with_ratio(1);
    v.preactivation_steps = {4, zero};
    v.residual_steps = {2, zero};
    v.output_steps = {1, zero};
    expect_output(type, v, 17 * 4 - 1, zero + 17 * 4 - 2 * 5, zero - 5);
    v.preactivation_steps.scale = 0.5F;
    expect_output(type, v, -100000, zero + (is_wide ? -16384 : -64) + 2 * 10, zero + 10);
  }
}

TEST_CASE("a term of a residual sum whose scale is tiny adds nothing") {
  for (const char* type : {"int8", "int16"}) {
    sample v = with_ratio(1);
    v.residual_steps = {1e-10F, 0};
    expect_output(type, v, 17, 17, 100);
    v.preactivation_steps = {1e-10F, 0};
    v.residual_steps = {1, 0};
    expect_output(type, v, 17, 100, 100);
  }
}

TEST_CASE("run takes a quantised residual if and only if pack was told of it", "[float_and_int8]") {
  const problem p = square_problem(4, 4, 4, 3, 1);
  for (const subject& s : subjects_for(p)) {
    if (!s.has_quantized_output()) continue;
    dice d(s.name);
    sample v = uniform_sample(p, 1, 1);
    add_residual(d, s, p, v);
    const auto conv = s.make(p.layer(), {});
    const bench b(s, p, v, conv->facts());
    run_buffers with = b.buffers();
    INFO(s.name);
    REQUIRE(conv->pack(b.weights(), {}, unit_scales, b.packed_target()).ok());
    expect_status(conv->run(with), status_code::unsupported, "residual");
    expect_status(conv->run_part(0, 0, with), status_code::unsupported, "residual");
    REQUIRE(conv->pack(b.weights(), {}, v.quantization(), b.packed_target()).ok());
    with.residual = {};
    CHECK(conv->run(with).code() == status_code::invalid_argument);
    CHECK(conv->run_part(0, 0, with).code() == status_code::invalid_argument);
    CHECK(b.output.is_untouched());
  }
}

TEST_CASE("a table lists its outputs lowest first, and the output range bounds them") {
  sample v = with_ratio(1);
  v.preactivation_steps = {2, 3};
  for (int i = 0; i < 256; ++i) v.int8_table.push_back(static_cast<std::int8_t>(127 - i));
  expect_output("int8", v, -1000, 127);
  expect_output("int8", v, 20, -14);
  v.low = -100;
  v.high = 100;
  expect_output("int8", v, 1000, -100);

  v.int8_table.clear();
  for (int i = 0; i < 256; ++i) v.uint8_table.push_back(static_cast<std::uint8_t>(255 - i));
  v.low = 10;
  v.high = 250;
  expect_output("uint8", v, -1000, 250);
  expect_output("uint8", v, 20, 242);
}

TEST_CASE("a zero point outside its type's range is refused") {
  for (const int bad : {-1, 256}) {
    expect_invalid("uint8 gemm", unit_scales.input(1, bad), "zero point");
    expect_invalid("uint8 to int32 gemm", unit_scales.input(1, bad), "zero point");
    expect_invalid("uint8 gemm", unit_scales.output(1, bad), "zero point");
    expect_invalid("uint8 gemm", unit_scales.weight_zero_points(bad), "zero point");
    expect_invalid("uint8 to int32 gemm", unit_scales.weight_zero_points(bad), "zero point");
    expect_invalid("uint8 gemm", unit_scales.residual(1, bad), "residual");
    expect_invalid("uint8 gemm", unit_scales.output_range(bad, bad), "range");
  }
  for (const std::int32_t bad : {-129, 128}) {
    const std::int32_t each[] = {0, 0, bad};
    expect_invalid("int8 gemm", unit_scales.weight_zero_points(each), "zero point");
    expect_invalid("uint8 gemm", unit_scales.weight_zero_points(bad), "zero point", function::none,
                   true);
    expect_invalid("int8 gemm", unit_scales.residual(1, bad), "residual");
  }
  const std::int32_t two[] = {0, 0};
  expect_invalid("int8 gemm", unit_scales.weight_zero_points(two), "one per filter");
}

TEST_CASE("16x8 refuses every zero point but zero") {
  for (const convkit::quantization& bad :
       {unit_scales.input(1, 1), unit_scales.output(1, -1), unit_scales.weight_zero_points(1)}) {
    expect_invalid("int16 gemm", bad, "zero point");
  }
  expect_invalid("int16 gemm", unit_scales.output_range(0, 32768), "range");
}

TEST_CASE("a bad table or residual is refused") {
  const std::array<std::int8_t, 257> signed_values{};
  const std::array<std::uint8_t, 256> unsigned_values{};
  const auto of_size = [&](std::size_t count) {
    return unit_scales.table({signed_values.data(), count});
  };
  for (const std::size_t count : {0U, 255U, 257U})
    expect_invalid("int8 gemm", of_size(count), "table");
  expect_invalid("int8 gemm", unit_scales.table(convkit::span<const std::int8_t>{nullptr, 256}),
                 "table");
  expect_invalid("int8 gemm", unit_scales.table(unsigned_values), "table");
  for (const char* name : {"uint8 gemm", "int16 gemm", "int8 to int32 gemm"})
    expect_invalid(name, of_size(256), "table");
  expect_invalid("int8 gemm", of_size(256).residual(1, 0), "residual");
  for (const char* name : {"int8 gemm", "uint8 gemm", "int16 gemm"}) {
    expect_invalid(name, unit_scales.residual(1, 0), "residual", function::tanh);
    for (const float scale : {0.0F, -1.0F, NAN, INFINITY})
      expect_invalid(name, unit_scales.residual(scale, 0), "residual");
  }
}
