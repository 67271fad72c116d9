// Every convolution case of ONNX's conformance data, through every policy that takes it.
#include <glob.h>

#include <cmath>

#include "support/catch.hpp"
#include "support/protobuf.hpp"
#include "support/trial.hpp"

using namespace test;

namespace {

// Field numbers, from onnx.proto.
constexpr int model_graph = 7, graph_node = 1, graph_initializer = 5;
constexpr int node_input = 1, node_op_type = 4, node_attribute = 5;
constexpr int attribute_name = 1, attribute_int = 3, attribute_string = 4, attribute_ints = 8;
constexpr int tensor_dims = 1, tensor_type = 2, tensor_name = 8, tensor_raw_data = 9;

number_type type_in(message& t) {
  const std::map<int, number_type> by_code{{1, type_of<float>()},
                                           {2, type_of<std::uint8_t>()},
                                           {3, type_of<std::int8_t>()},
                                           {6, type_of<std::int32_t>()}};
  return by_code.at(t.numbers(tensor_type).at(0));
}

std::vector<double> values_of(message t) {
  const std::string& raw = t.strings(tensor_raw_data).at(0);
  const number_type type = type_in(t);
  std::vector<double> values(raw.size() / type.bytes);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = type.load(&raw[i * type.bytes]);
  return values;
}

template <class Position>
std::vector<double> values_of(const message& t, std::size_t count, Position position) {
  const std::vector<double> stored = values_of(t);
  std::vector<double> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = stored.at(position(i));
  return values;
}

template <class T>
std::vector<T> converted(const std::vector<double>& values) {
  std::vector<T> result(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) result[i] = static_cast<T>(values[i]);
  return result;
}

class conv_case {
 public:
  explicit conv_case(const std::string& folder)
      : folder_(folder),
        graph_(message::read(folder + "model.onnx").strings(model_graph).at(0)),
        node_(graph_.strings(graph_node).at(0)),
        op_(node_.strings(node_op_type).at(0)) {}

  void check() {
    problem p = shape();
    // One case is far larger than the rest. Runs that limit their rounds take one image of it.
    if (p.input().count() > 100000 && std::getenv("CONVKIT_TEST_ROUNDS") != nullptr) p.batch = 1;
    const sample v = operands(p);
    const std::vector<double> expected =
        values_of(data("output_0"), p.output().count(),
                  [&](std::size_t i) { return p.output().position(i); });
    const bool is_real = op_ == "Conv" || op_ == "ConvTranspose";
    // ONNX's QLinearConv scales its sums in float and rounds once, so it may be one step away.
    const double tolerance = is_real ? 1e-5 * error_scale(p, v) : op_ == "QLinearConv" ? 1 : 0;
    const char* const types = is_real ? "float" : op_ == "ConvInteger" ? "uint8 to int32" : "uint8";
    for (const subject& s : subjects_for(p, types)) {
      if (s.has_raw_output() && op_ != "ConvInteger") continue;
      const std::vector<double> actual = outputs_of(s, p, v, layer_for(p));
      INFO(folder_ << " with " << s.name);
      CHECK(std::equal(actual.begin(), actual.end(), expected.begin(), expected.end(),
                       [&](double a, double e) { return std::abs(a - e) <= tolerance; }));
    }
  }

 private:
  message data(const std::string& name) {
    return message::read(folder_ + "test_data_set_0/" + name + ".pb");
  }

  message operand(std::size_t index) {
    for (const std::string& bytes : graph_.strings(graph_initializer)) {
      message t(bytes);
      if (t.strings(tensor_name).at(0) == node_.strings(node_input).at(index)) return t;
    }
    return data("input_" + std::to_string(index));
  }

  message attribute(const std::string& name) {
    for (const std::string& bytes : node_.strings(node_attribute)) {
      message a(bytes);
      if (a.strings(attribute_name).at(0) == name) return a;
    }
    return message("");
  }

  // Empty for an operand that the node leaves out.
  std::vector<double> list(std::size_t index) {
    return index < node_.strings(node_input).size() ? values_of(operand(index))
                                                    : std::vector<double>{};
  }

  message weights() { return operand(op_ == "QLinearConv" ? 3 : 1); }

  sample operands(const problem& p) {
    sample v;
    v.input = values_of(operand(0), p.input().count(),
                        [&](std::size_t i) { return p.input().position(i); });
    v.weights =
        values_of(weights(), p.weight_count(), [&](std::size_t i) { return p.weight_position(i); });
    if (op_ == "QLinearConv") {
      v.input_steps = {static_cast<float>(list(1).at(0)), static_cast<int>(list(2).at(0))};
      v.weight_scales = converted<float>(list(4));
      v.weight_zero_points = converted<std::int32_t>(list(5));
      v.output_steps = {static_cast<float>(list(6).at(0)), static_cast<int>(list(7).at(0))};
      v.bias = list(8);
    } else if (op_ == "ConvInteger") {
      if (!list(2).empty()) v.input_steps.zero_point = static_cast<int>(list(2)[0]);
      v.weight_zero_points = converted<std::int32_t>(list(3));
    } else {
      v.bias = list(2);
    }
    return v;
  }

  convkit::layer layer_for(const problem& p) {
    const std::vector<std::string> auto_pad = attribute("auto_pad").strings(attribute_string);
    if (auto_pad.empty()) return p.layer();
    REQUIRE((auto_pad[0] == "SAME_LOWER" || auto_pad[0] == "SAME_UPPER"));
    return auto_pad[0] == "SAME_LOWER" ? p.layer().pad_same_lower() : p.layer().pad_same();
  }

  problem shape() {
    const std::vector<int> input = operand(0).numbers(tensor_dims);
    const std::vector<int> kernel = weights().numbers(tensor_dims);
    const std::vector<int> output = data("output_0").numbers(tensor_dims);
    const std::vector<int> groups = attribute("group").numbers(attribute_int);
    const std::size_t rank = input.size() - 2;
    problem p;
    p.transposed = op_ == "ConvTranspose";
    const auto get = [&](const char* name, std::size_t i, int otherwise) {
      const std::vector<int> values = attribute(name).numbers(attribute_ints);
      return values.empty() ? otherwise : values.at(i);
    };
    const auto axis = [&](std::size_t i) {
      dimension a{input[2 + i],
                  kernel[2 + i],
                  get("strides", i, 1),
                  get("dilations", i, 1),
                  get("pads", i, 0),
                  get("pads", rank + i, 0),
                  get("output_padding", i, 0)};
      if (p.transposed) a.output_padding += std::max(get("output_shape", i, 0) - p.outputs(a), 0);
      // With auto_pad the library works out the padding, and this only sizes the buffers.
      if (!attribute("auto_pad").strings(attribute_string).empty()) {
        while (p.transposed ? p.outputs(a) > output[2 + i] : p.outputs(a) < output[2 + i])
          ++a.after;
      }
      REQUIRE(p.outputs(a) == output[2 + i]);
      return a;
    };
    p.batch = input[0];
    p.channels = input[1];
    p.filters = output[1];
    p.groups = groups.empty() ? 1 : groups[0];
    if (rank >= 3) p.z = axis(rank - 3);
    if (rank >= 2) p.y = axis(rank - 2);
    p.x = axis(rank - 1);
    p.planar = true;
    p.weight_layout = p.transposed ? convkit::iohw : convkit::oihw;
    return p;
  }

  std::string folder_;
  message graph_, node_;
  std::string op_;
};

}  // namespace

TEST_CASE("ONNX's convolution cases") {
  glob_t folders{};
  if (glob(CONVKIT_ONNX_DATA "/[np]*/*[cC]onv*/", 0, nullptr, &folders) != 0) {
    test::skip("there are no cases in " CONVKIT_ONNX_DATA);
    return;
  }
  const std::vector<std::string> names(folders.gl_pathv, folders.gl_pathv + folders.gl_pathc);
  globfree(&folders);
  CHECK(names.size() >= 50);
  for (const std::string& name : names) conv_case(name).check();
}
