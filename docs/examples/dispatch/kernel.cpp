// Compiled once for each instruction set, with CONVOLVE naming the function. Only convkit's own
// types cross this boundary, and this file uses no other library's inline functions.
#include <convkit/convkit.hpp>

const char* CONVOLVE(const convkit::layer& layer, convkit::span<const float> weights,
                     convkit::span<const float> input, convkit::span<float> output,
                     convkit::packed_weights packed, convkit::workspace scratch) {
  const convkit::convolution<float, convkit::winograd<4, 4, 3, 3>> conv{layer};
  const bool ok =
      conv.pack(weights, {}, packed).ok() && conv.run(input, packed, output, scratch).ok();
  return ok ? convkit::backend() : nullptr;
}
