#include <convkit/convkit.hpp>

inline constexpr auto layer =
    convkit::layer{}.input(1, 56, 56, 64).filters(64, 3, 3).pad_same().activation(convkit::relu());
constexpr convkit::convolution<float, convkit::winograd<4, 4, 3, 3>> conv{layer};
static_assert(conv.validate().ok());

static convkit::static_packed_weights<conv.packed_bytes()> packed;
static convkit::static_workspace<conv.workspace_bytes()> scratch;
static float weights[conv.weights_size()], bias[64];  // OHWI, unless the layer says otherwise.
static float input[conv.input_size()], output[conv.output_size()];

int main() {
  if (!conv.pack(weights, bias, packed).ok()) return 1;          // Once.
  return conv.run(input, packed, output, scratch).ok() ? 0 : 1;  // Any number of times.
}
