#include "network.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace example {
namespace {

bool has_relu(const csv_row& op) {
  const std::string& name = op.text("activation");
  if (name != "NONE" && name != "RELU") op.fail("the activation must be NONE or RELU");
  return name == "RELU";
}

// TensorFlow Lite's two roundings, for a ratio below one.
std::int64_t rescale(std::int64_t value, double ratio) {
  const auto [multiplier, shift] = convkit::quantize_multiplier(ratio);
  const std::int64_t high = (value * multiplier + (1 << 30)) >> 31;
  return std::llround(std::ldexp(static_cast<double>(high), shift));
}

tensor add(const csv_row& op, tensor sum, const tensor& other) {
  if (sum.shape != other.shape || sum.reals.size() != other.reals.size())
    op.fail("the shapes of the addends differ");
  const bool relu = has_relu(op);
  for (std::size_t i = 0; i < sum.reals.size(); ++i) {
    sum.reals[i] = std::max(sum.reals[i] + other.reals[i], relu ? 0 : -HUGE_VALF);
  }
  if (sum.bytes.empty()) return sum;

  const double scales[] = {op.number<float>("input_scale"), op.number<float>("input2_scale"),
                           op.number<float>("output_scale")};
  const int zeros[] = {op.number<int>("input_zero_point"), op.number<int>("input2_zero_point"),
                       op.number<int>("output_zero_point")};
  const double common = 2 * std::max(scales[0], scales[1]);
  constexpr std::int64_t headroom = 1 << 20;
  for (std::size_t i = 0; i < sum.bytes.size(); ++i) {
    const std::int64_t total = rescale((sum.bytes[i] - zeros[0]) * headroom, scales[0] / common) +
                               rescale((other.bytes[i] - zeros[1]) * headroom, scales[1] / common);
    const std::int64_t value = rescale(total, common / (headroom * scales[2])) + zeros[2];
    sum.bytes[i] =
        static_cast<std::int8_t>(std::clamp<std::int64_t>(value, relu ? zeros[2] : -128, 127));
  }
  return sum;
}

template <class T>
std::vector<T> channel_means(const std::vector<T>& values, std::size_t channels) {
  std::vector<T> means(values.empty() ? 0 : channels);
  const std::size_t pixels = values.size() / channels;
  for (std::size_t c = 0; c < means.size(); ++c) {
    double sum = 0;
    for (std::size_t i = c; i < values.size(); i += channels) sum += values[i];
    const double mean = sum / static_cast<double>(pixels);
    means[c] = static_cast<T>(sizeof(T) == 1 ? std::round(mean) : mean);
  }
  return means;
}

tensor average_pool(const csv_row& op, const tensor& input) {
  if (op.number<int>("kernel_h") != input.shape.at(1) ||
      op.number<int>("kernel_w") != input.shape.at(2)) {
    op.fail("the pooling must cover the whole image");
  }
  const auto channels = static_cast<std::size_t>(input.shape.at(3));
  return {{1, 1, 1, input.shape[3]},
          channel_means(input.reals, channels),
          {},
          channel_means(input.bytes, channels)};
}

}  // namespace

network::network(std::string folder, convolution_maker make)
    : folder_(std::move(folder)),
      make_(std::move(make)),
      operators_(read_csv(folder_ + "/ops.csv")) {}

operation network::plan_convolution(const csv_row& op, const tensor& input) const {
  const auto number = [&](const char* column) { return op.number<int>(column); };
  const bool is_dense = op.text("op") == "FULLY_CONNECTED";
  const tensor weights = read(op.text("weights"));
  const tensor bias = read(op.text("bias"));
  const convkit::layer layer =
      convkit::layer{}
          .input(1, is_dense ? 1 : input.shape.at(1), is_dense ? 1 : input.shape.at(2),
                 is_dense ? weights.shape.at(1) : input.shape.at(3))
          .filters(bias.shape.at(0), number("kernel_h"), number("kernel_w"))
          .stride(number("stride_h"), number("stride_w"))
          .dilation(number("dilation_h"), number("dilation_w"))
          .pad(number("pad_top"), number("pad_left"), number("pad_bottom"), number("pad_right"))
          .groups(number("groups"))
          .weight_layout(op.text("op") == "DEPTHWISE_CONV_2D" ? convkit::hwio : convkit::ohwi)
          .activation(has_relu(op) ? convkit::relu() : convkit::activation{});
  if (weights.bytes.empty()) return make_({layer, weights, bias, {}});

  const auto input_scale = op.number<float>("input_scale");
  std::vector<float> scales = read(op.text("scales")).reals;
  // For a fully connected layer, TensorFlow Lite rounds the product of the two scales to float.
  for (float& scale : scales) scale *= is_dense ? input_scale : 1;
  return make_({layer, weights, bias,
                convkit::quantization{}
                    .input(is_dense ? 1 : input_scale, number("input_zero_point"))
                    .weights(scales)
                    .output(op.number<float>("output_scale"), number("output_zero_point"))});
}

tensor network::apply(std::size_t index, const tensor& input, const tensor& second) {
  const csv_row& op = operators_.at(index);
  const std::string& kind = op.text("op");
  if (kind == "ADD") return add(op, input, second);
  if (kind == "AVERAGE_POOL_2D") return average_pool(op, input);
  if (kind == "RESHAPE") return input;
  if (kind != "CONV_2D" && kind != "DEPTHWISE_CONV_2D" && kind != "FULLY_CONNECTED")
    op.fail("unknown operator " + kind);
  if (convolutions_.count(index) == 0) convolutions_[index] = plan_convolution(op, input);
  return convolutions_[index](input);
}

tensor network::logits(const tensor& input) {
  std::map<std::string, tensor> tensors{{"t00", input}, {"-", {}}};
  for (std::size_t i = 0; i < operators_.size(); ++i) {
    const csv_row& op = operators_[i];
    const auto named = [&](const char* column) -> const tensor& {
      if (tensors.count(op.text(column)) == 0)
        op.fail("no earlier operator gives " + op.text(column));
      return tensors[op.text(column)];
    };
    if (op.text("op") == "SOFTMAX") return named("input");
    tensors[op.text("output")] = apply(i, named("input"), named("input2"));
  }
  operators_.back().fail("the last operator must be SOFTMAX");
}

tensor slice(const tensor& batch, int index) {
  const auto part = [&](const auto& all) {
    const auto size = static_cast<std::ptrdiff_t>(all.size()) / batch.shape.at(0);
    return std::vector(all.begin() + index * size, all.begin() + (index + 1) * size);
  };
  if (index >= batch.shape.at(0)) throw std::runtime_error("a batch has too few entries");
  tensor one{batch.shape, part(batch.reals), {}, part(batch.bytes)};
  one.shape[0] = 1;
  return one;
}

bool matches(const tensor& actual, const tensor& expected, double tolerance) {
  const auto is_near = [&](double a, double e) {
    return std::abs(a - e) <= tolerance * (1 + std::abs(e));
  };
  return actual.bytes == expected.bytes &&
         std::equal(actual.reals.begin(), actual.reals.end(), expected.reals.begin(),
                    expected.reals.end(), is_near);
}

}  // namespace example
