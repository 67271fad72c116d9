// Uses every name that the manual of version 0.1.0 documents. This file never changes.
#define CONVKIT_NAMESPACE released
#define CONVKIT_VERSION_NAMESPACE frozen
#define CONVKIT_SCALAR 1
#define CONVKIT_IN_ORDER 1

#include <cmath>
#include <convkit/convkit.hpp>
#include <convkit/thread_pool.hpp>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string_view>
#include <type_traits>
#include <vector>

namespace ck = released;

namespace {

using floats = std::vector<float>;
using plain = ck::convolution<float, ck::reference>;
using ck::status_code;

int failures = 0;

void expect(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::printf("names.cpp:%d: failed\n", line);
  ++failures;
}

template <class... Enumerators>
constexpr bool count_from_zero(Enumerators... values) {
  int next = 0;
  return ((static_cast<int>(values) == next++) && ...);
}

static_assert(CONVKIT_VERSION_MAJOR * 10000 + CONVKIT_VERSION_MINOR * 100 + CONVKIT_VERSION_PATCH >=
              100);
static_assert(std::is_same_v<ck::layer, released::frozen::layer>);
static_assert(std::string_view(ck::backend()).substr(0, 6) == "scalar");

static_assert(count_from_zero(status_code::ok, status_code::invalid_layer,
                              status_code::invalid_argument, status_code::invalid_quantization,
                              status_code::size_overflow, status_code::accumulator_overflow,
                              status_code::unsupported, status_code::over_budget,
                              status_code::null_buffer, status_code::short_buffer,
                              status_code::overlapping_buffers, status_code::not_packed));
static_assert(count_from_zero(ck::tensor_order::nhwc, ck::tensor_order::nchw));
static_assert(count_from_zero(ck::weight_order::ohwi, ck::weight_order::oihw,
                              ck::weight_order::hwio));
static_assert(ck::nhwc == ck::tensor_order::nhwc && ck::nchw == ck::tensor_order::nchw);
static_assert(ck::ohwi == ck::weight_order::ohwi && ck::oihw == ck::weight_order::oihw &&
              ck::hwio == ck::weight_order::hwio);

static_assert(std::is_same_v<ck::convolution<float>, ck::convolution<float, ck::automatic, float>>);
static_assert(std::is_trivially_copyable_v<plain>);
static_assert(std::is_same_v<plain::bias_type, float>);
static_assert(std::is_same_v<ck::convolution<std::int8_t, ck::reference>::bias_type, std::int32_t>);

static_assert(ck::half(1.0F).bits() == 0x3c00 && ck::half::from_bits(0xc000) == -2.0F);
static_assert(std::is_same_v<ck::qs8<4>, ck::fixed_point<std::int8_t, 4>>);
static_assert(std::is_same_v<ck::qs16<9>, ck::fixed_point<std::int16_t, 9>>);
static_assert(ck::qs8<4>(1.5F).raw() == 24 && ck::qs8<4>(100.0F).raw() == 127);
static_assert(static_cast<float>(ck::qs16<8>::from_raw(-64)) == -0.25F);

constexpr ck::quantized_multiplier quarter = ck::quantize_multiplier(0.25);
static_assert(quarter.multiplier == 1 << 30 && quarter.shift == -1);

constexpr ck::layer row(int width, int taps) {
  return ck::layer{}.input(1, 1, width, 1).filters(1, 1, taps);
}

// One 3x3 filter of ones, on a 4x4 image that counts from 0.
constexpr auto box = ck::layer{}.input(1, 4, 4, 1).filters(1, 3, 3);
constexpr float ones[] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
constexpr float ramp[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
const floats box_sums{45, 54, 81, 90};

bool is_close(const floats& values, const floats& wanted) {
  bool result = values.size() == wanted.size();
  for (std::size_t i = 0; result && i < values.size(); ++i) {
    result = std::fabs(values[i] - wanted[i]) <= 1e-5F * (1 + std::fabs(wanted[i]));
  }
  return result;
}

// Packs and runs without a bias. A refusal gives no values.
template <class Out, class Plan, class Weights, class Input, class... Steps>
std::vector<Out> outputs(const Plan& conv, const Weights& weights, const Input& input,
                         const Steps&... steps) {
  std::vector<char> bytes(conv.packed_bytes()), spare(conv.workspace_bytes());
  const ck::packed_weights packed{bytes.data(), bytes.size()};
  const ck::workspace scratch{spare.data(), spare.size()};
  std::vector<Out> output(conv.output_size());
  const bool ok = conv.validate().ok() && conv.pack(weights, {}, steps..., packed).ok() &&
                  conv.run(input, packed, output, scratch).ok();
  return ok ? output : std::vector<Out>{};
}

floats convolved(const ck::layer& layer, const floats& weights, const floats& input) {
  return outputs<float>(plain{layer}, weights, input);
}

void check_sizes() {
  constexpr plain conv{ck::layer{}.input(2, 7, 12, 6).filters(8, 3, 2).stride(2, 3).groups(2)};
  constexpr ck::shape shape = conv.output_shape();
  static_assert(shape.batch == 2 && shape.height == 3 && shape.width == 4 && shape.channels == 8);
  static_assert(shape.size() == 192 && conv.output_size() == 192);
  static_assert(conv.input_size() == 1008 && conv.weights_size() == 144);
  const auto [batch, height, width, channels] = shape;
  expect(batch == 2 && height == 3 && width == 4 && channels == 8);
}

void check_geometry() {
  const floats taps{1, 10}, line{1, 2, 3};
  expect(convolved(row(3, 2), taps, line) == floats{21, 32});
  expect(convolved(row(3, 2).dilation(1, 2), taps, line) == floats{31});
  expect(convolved(row(3, 2).stride(1, 2), taps, line) == floats{21});
  expect(convolved(row(3, 2).stride(1, 2).ceil_mode(), taps, line) == floats{21, 3});
  expect(convolved(row(3, 2).pad(0, 1, 1, 0), taps, line) == floats{10, 21, 32, 0, 0, 0});
  expect(convolved(row(3, 2).pad_same(), taps, line) == floats{21, 32, 3});
  expect(convolved(row(3, 2).pad_same_lower(), taps, line) == floats{10, 21, 32});

  const auto column = ck::layer{}.input(1, 2, 1, 1).filters(1, 1, 1);
  expect(convolved(column.input_pitch(2), {2}, line) == floats{2, 6});
  expect(convolved(column.output_pitch(2), {2}, line) == floats{2, 0, 4});
  const auto batch = column.input(2, 1, 1, 1);
  expect(convolved(batch.input_pitch(0, 0, 0, 2), {2}, line) == floats{2, 6});
  expect(convolved(batch.output_pitch(0, 0, 0, 2), {2}, line) == floats{2, 0, 4});
}

void check_layouts() {
  const auto layer = ck::layer{}.input(1, 1, 2, 2).filters(2, 1, 2);
  const floats weights{1, 2, 3, 4, 5, 6, 7, 8}, input{1, 10, 100, 1000};
  expect(convolved(layer.layout(ck::nhwc).weight_layout(ck::ohwi), weights, input) ==
         floats{4321, 8765});
  expect(convolved(layer.weight_layout(ck::oihw), weights, input) == floats{4231, 8675});
  expect(convolved(layer.weight_layout(ck::hwio), weights, input) == floats{7531, 8642});
  expect(convolved(layer.layout(ck::nchw), weights, input) == floats{4231, 8675});
  expect(convolved(layer.groups(2), {1, 2, 3, 4}, input) == floats{201, 4030});
}

void check_activations() {
  const auto gives = [](ck::activation function, const floats& wanted) {
    return is_close(convolved(row(2, 1).activation(function), {1}, {-1, 9}), wanted);
  };
  expect(gives(ck::relu(), {0, 9}));
  expect(gives(ck::relu6(), {0, 6}));
  expect(gives(ck::clamp(-0.5F, 2), {-0.5F, 2}));
  expect(gives(ck::leaky_relu(0.25F), {-0.25F, 9}));
  expect(gives(ck::logistic(), {0.268941F, 0.999877F}));
  expect(gives(ck::tanh(), {-0.761594F, 1}));
  expect(gives(ck::soft_relu(), {0.313262F, 9.000123F}));
  expect(gives(ck::abs(), {1, 9}));
  expect(gives(ck::square(), {1, 81}));
  expect(gives(ck::linear(2, 3), {1, 21}));
  expect(gives(ck::hard_swish(), {-0.333333F, 9}));
  expect(gives(ck::silu(), {-0.268941F, 8.998889F}));
  expect(is_close(convolved(row(1, 1).activation(ck::sqrt()), {1}, {9}), {3}));
}

// A fixed plan compiles only the algorithm that it picks.
template <class Policy>
bool sums_boxes() {
  return is_close(outputs<float>(ck::fixed_convolution<float, box, Policy>{}, ones, ramp),
                  box_sums);
}

void check_policies() {
  expect(sums_boxes<ck::automatic>());
  expect(sums_boxes<ck::winograd<2, 2, 3, 3>>());
  expect(sums_boxes<ck::direct<3, 1>>());
  expect(sums_boxes<ck::depthwise<3, 1>>());
  expect(sums_boxes<ck::gemm>());
  expect(sums_boxes<ck::one_of<ck::direct<5, 1>, ck::reference>>());
  expect(std::string_view(plain{box}.name()) == "reference");
}

constexpr auto two_workers =
    ck::options{}.workers(2).max_workspace(4096).max_packed(4096).fast_math(false);

void check_fixed_plans() {
  constexpr ck::fixed_convolution<float, box, ck::reference, float, two_workers> conv;
  static_assert(
      std::is_same_v<ck::fixed_convolution<float, box>,
                     ck::fixed_convolution<float, box, ck::automatic, float, ck::default_options>>);
  static constexpr float bias[] = {100};
  static constexpr auto in_flash = conv.packed(ones, bias);
  const ck::const_packed_weights view = in_flash;
  constexpr plain other{box, two_workers};
  constexpr std::size_t bytes = ck::shared_workspace_bytes(conv, other);
  static_assert(bytes >= conv.workspace_bytes() && bytes >= other.workspace_bytes());
  static ck::static_workspace<bytes> scratch;
  static ck::static_packed_weights<conv.packed_bytes()> packed;

  floats output(4);
  expect(conv.run(ramp, view, output, scratch).ok() && output == floats{145, 154, 181, 190});
  expect(conv.pack(ones, {}, packed).ok());
  expect(conv.run(ramp, packed, output, scratch, output).ok());
  expect(output == floats{190, 208, 262, 280});

  floats by_parts(4), by_executor(4), by_pool(4);
  for (std::size_t part = 0; part < conv.parts(); ++part) {
    expect(conv.run_part(part, part % 2, ramp, packed, by_parts, scratch).ok());
  }
  const auto backwards = [](std::size_t parts, std::size_t workers, const auto& task) {
    while (parts-- > 0) task(parts, workers - 1);
  };
  ck::thread_pool pool(2);
  expect(conv.run(backwards, ramp, packed, by_executor, scratch).ok());
  expect(conv.run(pool, ramp, packed, by_pool, scratch).ok());
  expect(by_parts == box_sums && by_executor == box_sums && by_pool == box_sums);
}

void check_refusals() {
  expect(plain{box.groups(2)}.validate().code() == status_code::invalid_layer);
  expect(plain{box, ck::options{}.workers(0)}.validate().code() == status_code::invalid_argument);
  expect(plain{box, ck::options{}.max_packed(1)}.validate().code() == status_code::over_budget);

  const plain conv{box};
  std::vector<char> bytes(conv.packed_bytes());
  const ck::const_packed_weights unpacked{bytes.data(), bytes.size()};
  floats output(16);
  const auto running = [&](ck::span<const float> input) {
    return conv.run(input, unpacked, output, {});
  };
  expect(running({nullptr, 16}).code() == status_code::null_buffer);
  expect(running({ramp, 15}).code() == status_code::short_buffer);
  expect(running(output).code() == status_code::overlapping_buffers);
  const ck::status result = running(ramp);
  expect(!result.ok() && result.code() == status_code::not_packed);
  expect(!std::string_view(result.message()).empty());
}

constexpr auto two_taps = row(2, 2);

void check_int8() {
  using bytes = std::vector<std::int8_t>;
  static constexpr std::int8_t weights[] = {10, -20}, input[] = {7, 1};
  const auto gives = [](const ck::quantization& steps, ck::activation function = {}) {
    const ck::convolution<std::int8_t, ck::reference> conv{two_taps.activation(function)};
    return outputs<std::int8_t>(conv, weights, input, steps);
  };
  // The sum is 80.
  constexpr auto steps = ck::quantization{}.input(0.5F, 3).weights(0.5F).output(1, -5);
  const float scales[] = {0.25F};
  const std::int32_t values[] = {quarter.multiplier}, shifts[] = {quarter.shift};
  expect(gives(steps) == bytes{15});
  expect(gives(steps.weights(scales)) == bytes{5});
  expect(gives(steps.output_range(-3, 12)) == bytes{12});
  expect(gives(steps.preactivation(16, 0), ck::abs()) == bytes{11});
  expect(gives(ck::quantization{}.multipliers(values, shifts).zero_points(3, -5)) == bytes{15});

  constexpr ck::fixed_convolution<std::int8_t, two_taps, ck::reference, std::int32_t> raw;
  static constexpr auto packed = raw.packed(weights, {}, steps);
  std::int32_t sum[1]{};
  expect(raw.run(input, packed, sum, {}).ok() && sum[0] == 80);
}

template <class T, class Out>
bool multiplies() {
  const T values[] = {T(1.5F), T(-0.5F)};
  const auto output =
      outputs<Out>(ck::fixed_convolution<T, two_taps, ck::reference, Out>{}, values, values);
  return output.size() == 1 && static_cast<float>(output[0]) == 2.5F;
}

void check_number_types() {
  expect(multiplies<ck::half, ck::half>());
  expect(multiplies<ck::half, float>());
  expect(multiplies<ck::qs8<4>, ck::qs8<3>>());
  expect(multiplies<ck::qs8<4>, ck::qs16<8>>());
  expect(multiplies<ck::qs16<8>, ck::qs16<10>>());
}

void check_stages() {
  const ck::winograd_stages<float, ck::winograd<2, 2, 3, 3>> stages{box};
  const ck::matrix_batch batch = stages.input_matrices();
  expect(batch.count == 16 && batch.rows == 1 && batch.columns == 1);
  expect(batch.row_stride >= batch.columns && batch.matrix_stride >= batch.columns);
  const ck::work_range points = stages.all_points();
  expect(points.first == 0 && points.last == 16);

  floats weights(stages.weight_matrices().size()), inputs(batch.size());
  floats products(stages.product_matrices().size()), output(4);
  std::vector<char> spare(stages.workspace_bytes());
  const ck::workspace scratch{spare.data(), spare.size()};
  const float bias[] = {100};
  expect(stages.transform_weights(ones, weights, stages.all_filters()).ok());
  expect(stages.transform_input(ramp, inputs, scratch, stages.all_tiles()).ok());
  expect(stages.multiply(inputs, weights, products, ck::work_range{0, 5}).ok());
  expect(stages.multiply(inputs, weights, products, ck::work_range{5, 16}).ok());
  expect(stages.transform_output(products, bias, output, scratch, stages.all_tiles()).ok());
  expect(is_close(output, {145, 154, 181, 190}));
}

}  // namespace

int main() {
  check_sizes();
  check_geometry();
  check_layouts();
  check_activations();
  check_policies();
  check_fixed_plans();
  check_refusals();
  check_int8();
  check_number_types();
  check_stages();
  return failures == 0 ? 0 : 1;
}
