// MLPerf Tiny's trained models against TensorFlow Lite: each operator, and then the logits.
#include <fstream>

#include "../docs/examples/model/network.hpp"
#include "support/catch.hpp"
#include "support/subject.hpp"

using example::tensor;

namespace {

test::array view(const tensor& t) {
  const auto of = [](const auto& values) {
    return test::array{const_cast<void*>(static_cast<const void*>(values.data())), values.size()};
  };
  return !t.reals.empty() ? of(t.reals) : !t.bytes.empty() ? of(t.bytes) : of(t.integers);
}

example::operation plan_automatic(const example::convolution_spec& spec) {
  const bool is_int8 = !spec.weights.bytes.empty();
  const std::shared_ptr<test::plan> conv =
      test::subject_named(is_int8 ? "int8 automatic" : "float automatic").make(spec.layer, {});
  const test::plan_facts facts = conv->facts();
  REQUIRE(facts.name != "reference");
  std::vector<char> packed(facts.packed_bytes);
  REQUIRE(
      conv->pack(view(spec.weights), view(spec.bias), spec.scales, {packed.data(), packed.size()})
          .ok());
  return [=, packed = std::move(packed)](const tensor& input) {
    const convkit::shape out = facts.output_shape;
    tensor output{{out.batch, out.height, out.width, out.channels}, {}, {}, {}};
    output.reals.resize(is_int8 ? 0 : out.size());
    output.bytes.resize(is_int8 ? out.size() : 0);
    std::vector<char> scratch(facts.workspace_bytes);
    REQUIRE(conv->run({view(input),
                       {packed.data(), packed.size()},
                       view(output),
                       {scratch.data(), scratch.size()},
                       {}})
                .ok());
    return output;
  };
}

// CONVKIT_TEST_INPUTS limits the inputs, for slow builds.
void check_model(const std::string& name, double layer_tolerance = 1e-5) {
  const std::string folder = CONVKIT_MODELS "/" + name;
  if (!std::ifstream(folder + "/ops.csv")) {
    test::skip("there is no " + folder);
    return;
  }
  example::network model(folder, plan_automatic);
  for (std::size_t i = 0; i + 1 < model.operators().size(); ++i) {
    const example::csv_row& op = model.operators()[i];
    const tensor second = op.text("input2") == "-" ? tensor{} : model.read(op.text("input2"));
    INFO("operator " << i);
    CHECK(example::matches(model.apply(i, model.read(op.text("input")), second),
                           model.read(op.text("output")), layer_tolerance));
  }
  const tensor inputs = model.read("inputs");
  const tensor logits = model.read("logits");
  const char* const limit = std::getenv("CONVKIT_TEST_INPUTS");
  for (int i = 0; i < std::min(inputs.shape[0], limit == nullptr ? INT32_MAX : std::stoi(limit));
       ++i) {
    INFO("input " << i);
    CHECK(
        example::matches(model.logits(example::slice(inputs, i)), example::slice(logits, i), 1e-4));
  }
}

}  // namespace

// Winograd's error follows a tile's largest values rather than each output's own, so ResNet's
// layers are held to the same tolerance as its logits.
TEST_CASE("ResNet-8 in float") { check_model("resnet8_f32", 1e-4); }
TEST_CASE("MobileNet in float") { check_model("vww_f32"); }
TEST_CASE("ResNet-8 in int8, bit for bit") { check_model("resnet8_int8"); }
TEST_CASE("DS-CNN in int8, bit for bit") { check_model("dscnn_int8"); }
TEST_CASE("MobileNet in int8, bit for bit") { check_model("vww_int8"); }
