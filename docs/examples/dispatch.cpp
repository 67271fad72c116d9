// One binary for any processor. Link it with convkit::dispatch, and build it with no -march flag.
#include <convkit/dispatch.hpp>
#include <cstdio>
#include <vector>

int main() {
  const auto layer = convkit::layer{}.input(1, 8, 8, 20).filters(20, 3, 3);
  const convkit::any_convolution<std::int8_t> any_size{layer.input(1, 30, 30, 20)};
  const auto conv = any_size.resized(1, 8, 8);

  const std::vector<std::int8_t> ones(conv.weights_size(), 1);
  std::vector<std::int8_t> output(conv.output_size());
  std::vector<char> packed(conv.packed_bytes());
  std::vector<char> scratch(conv.workspace_bytes());
  const auto scales = convkit::quantization{}.input(1, 0).weights(1).output(4, 0);
  convkit::status result = any_size.pack(ones, {}, scales, {packed.data(), packed.size()});
  if (result.ok())
    result =
        conv.run(ones, {packed.data(), packed.size()}, output, {scratch.data(), scratch.size()});
  std::printf("%s on %s: %s\n", conv.name(), conv.backend(), result.message());
  return result.ok() && output == std::vector<std::int8_t>(output.size(), 45) ? 0 : 1;
}
