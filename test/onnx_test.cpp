// Every 1-D and 2-D Conv case of ONNX's conformance data, through every policy that takes it.
#include <glob.h>

#include <cmath>
#include <cstring>

#include "support/catch.hpp"
#include "support/protobuf.hpp"
#include "support/trial.hpp"

using namespace test;

namespace {

// Field numbers, from onnx.proto.
constexpr int model_graph = 7, graph_node = 1, graph_initializer = 5;
constexpr int node_input = 1, node_op_type = 4, node_attribute = 5;
constexpr int attribute_name = 1, attribute_int = 3, attribute_string = 4, attribute_ints = 8;
constexpr int tensor_dims = 1, tensor_name = 8, tensor_raw_data = 9;

template <class Position>
std::vector<double> values_of(message t, Position position) {
  const std::string& raw = t.strings(tensor_raw_data).at(0);
  std::vector<float> stored(raw.size() / sizeof(float));
  std::memcpy(stored.data(), raw.data(), raw.size());
  std::vector<double> values(stored.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = stored.at(position(i));
  return values;
}

class conv_case {
 public:
  explicit conv_case(const std::string& folder)
      : folder_(folder),
        graph_(message::read(folder + "model.onnx").strings(model_graph).at(0)),
        node_(graph_.strings(graph_node).at(0)) {}

  bool is_offered() {
    return node_.strings(node_op_type).at(0) == "Conv" &&
           operand(0).numbers(tensor_dims).size() <= 4;
  }

  void check() {
    const problem p = shape();
    // One case is far larger than the rest, and too slow for the builds that limit their inputs.
    if (p.input().count() > 100000 && std::getenv("CONVKIT_TEST_INPUTS") != nullptr) return;
    const std::vector<std::string> auto_pad = attribute("auto_pad").strings(attribute_string);
    sample v;
    v.input = values_of(operand(0), [&](std::size_t i) { return p.input().position(i); });
    v.weights = values_of(operand(1), [&](std::size_t i) { return p.weight_position(i); });
    if (node_.strings(node_input).size() > 2)
      v.bias = values_of(operand(2), [](std::size_t i) { return i; });
    const std::vector<double> expected =
        values_of(data("output_0"), [&](std::size_t i) { return p.output().position(i); });
    REQUIRE((auto_pad.empty() || auto_pad[0] == "SAME_LOWER"));
    for (const subject& s : subjects_for(p, "float")) {
      const std::vector<double> actual =
          outputs_of(s, p, v, auto_pad.empty() ? p.layer() : p.layer().pad_same_lower());
      const double tolerance = 1e-5 * error_scale(p, v);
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

  problem shape() {
    const std::vector<int> input = operand(0).numbers(tensor_dims);
    const std::vector<int> weights = operand(1).numbers(tensor_dims);
    const std::vector<int> output = data("output_0").numbers(tensor_dims);
    const std::vector<int> groups = attribute("group").numbers(attribute_int);
    const std::size_t rank = input.size() - 2;
    const auto get = [&](const char* name, std::size_t i, int otherwise) {
      const std::vector<int> list = attribute(name).numbers(attribute_ints);
      return list.empty() ? otherwise : list.at(i);
    };
    const auto axis = [&](std::size_t i) {
      dimension a{input[2 + i],           weights[2 + i],    get("strides", i, 1),
                  get("dilations", i, 1), get("pads", i, 0), get("pads", rank + i, 0)};
      // With auto_pad the library works out the padding, and this only sizes the buffers.
      while (a.output() < output[2 + i]) ++a.after;
      return a;
    };
    problem p;
    p.batch = input[0];
    p.channels = input[1];
    p.filters = weights[0];
    p.groups = groups.empty() ? 1 : groups[0];
    p.y = rank == 2 ? axis(0) : dimension{};
    p.x = axis(rank - 1);
    p.planar = true;
    p.weight_layout = convkit::oihw;
    return p;
  }

  std::string folder_;
  message graph_, node_;
};

}  // namespace

TEST_CASE("ONNX's Conv cases") {
  glob_t folders{};
  if (glob(CONVKIT_ONNX_DATA "/[np]*/*[cC]onv*/", 0, nullptr, &folders) != 0) {
    test::skip("there are no cases in " CONVKIT_ONNX_DATA);
    return;
  }
  const std::vector<std::string> names(folders.gl_pathv, folders.gl_pathv + folders.gl_pathc);
  globfree(&folders);
  int checked = 0;
  for (const std::string& name : names) {
    conv_case onnx(name);
    if (!onnx.is_offered()) continue;
    onnx.check();
    ++checked;
  }
  CHECK(checked >= 26);
}
