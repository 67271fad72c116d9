// One run-time `automatic` float plan and nothing else, to time the compiler.
#include <convkit/convkit.hpp>

using namespace convkit;

status convolve(const layer& description, span<const float> weights, span<const float> input,
                packed_weights packed, span<float> output, workspace scratch) {
  const convolution<float> conv{description};
  const status result = conv.pack(weights, {}, packed);
  return result.ok() ? conv.run(input, {packed.data(), packed.size()}, output, scratch) : result;
}
