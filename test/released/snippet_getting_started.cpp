#include <convkit/convkit.hpp>
#include <cstdio>
#include <vector>

int main() {
  const auto layer = convkit::layer{}
                         .input(1, 56, 56, 8)  // Batch, height, width, channels.
                         .filters(16, 3, 3)    // Count, height, width.
                         .pad_same()
                         .weight_layout(convkit::oihw)  // As PyTorch stores them.
                         .activation(convkit::relu());
  // Leave out the policy to have one chosen.
  const convkit::convolution<float, convkit::direct<3, 1>> conv{layer};

  std::vector<float> weights(conv.weights_size(), 0.5F), bias(16, 1.0F);
  std::vector<float> input(conv.input_size(), 2.0F), output(conv.output_size());
  std::vector<char> packed(conv.packed_bytes()), scratch(conv.workspace_bytes());

  convkit::status result = conv.pack(weights, bias, {packed.data(), packed.size()});
  if (result.ok()) {
    result = conv.run(input, {packed.data(), packed.size()}, output,
                      {scratch.data(), scratch.size()});
  }
  std::printf("%s: %s\n", conv.name(), result.message());
  return result.ok() && output[0] == 33 ? 0 : 1;
}
