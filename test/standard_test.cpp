// The int8 values that docs/numbers.md quotes against TensorFlow Lite Micro and LiteRT.
#include <convkit/convkit.hpp>
#include <cstdint>
#include <vector>

#include "support/catch.hpp"

namespace {

using convkit::quantization;

// The output of a fully connected layer whose sum is its bias.
int output_for(std::int32_t sum, const quantization& steps, convkit::activation function = {}) {
  const convkit::convolution<std::int8_t, convkit::reference> conv{
      convkit::layer{}.input(1, 1, 1, 1).filters(1, 1, 1).activation(function)};
  std::vector<char> packed(conv.packed_bytes());
  const std::int8_t weights[] = {1}, input[] = {0};
  const std::int32_t bias[] = {sum};
  std::int8_t output[1]{};
  REQUIRE(conv.pack(weights, bias, steps, {packed.data(), packed.size()}).ok());
  REQUIRE(conv.run(input, {packed.data(), packed.size()}, output, {}).ok());
  return output[0];
}

// What a table makes of the stored value `before`.
int table_entry(convkit::activation function, int before) {
  const auto steps =
      quantization{}.input(0.097F, 0).weights(1).preactivation(0.097F, -1).output(0.0534F, -110);
  return output_for(before + 1, steps, function);
}

}  // namespace

TEST_CASE("the scales multiply in double, as in TensorFlow Lite Micro") {
  CHECK(output_for(170892, quantization{}.input(0.035F, 0).weights(0.0024F).output(0.29F, 0)) ==
        49);
}

TEST_CASE("a product of scales in float gives the older per-tensor fully connected result") {
  CHECK(output_for(170892, quantization{}.input(1, 0).weights(0.035F * 0.0024F).output(0.29F, 0)) ==
        50);
}

TEST_CASE("a fully connected layer rounds twice, unlike LiteRT's") {
  CHECK(output_for(5, quantization{}.input(0.5F, 0).weights(0.5F).output(1, 0)) == 2);
}

TEST_CASE("a table holds the nearest step, where TensorFlow Lite Micro may be one away") {
  CHECK(table_entry(convkit::leaky_relu(0.1F), -97) == -127);  // Exactly, -127.44.
  CHECK(table_entry(convkit::hard_swish(), 78) == 34);         // Exactly, 33.502.
}
