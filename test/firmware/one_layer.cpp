// One fixed int8 layer and nothing else, to measure its code.
#include <convkit/convkit.hpp>

#include "../../docs/examples/firmware/board.hpp"

namespace {

using namespace convkit;
using chosen = CONVKIT_POLICY;

#ifdef CONVKIT_POINTWISE
constexpr layer description = layer{}.input(1, 6, 6, 128).filters(128, 1, 1);
#else
constexpr layer description = layer{}
                                  .input(1, 16, 16, 16)
                                  .filters(16, 3, 3)
                                  .pad_same()
                                  .activation(relu())
                                  .groups(std::is_same_v<chosen, depthwise<3, 1> > ? 16 : 1);
#endif
constexpr fixed_convolution<std::int8_t, description, chosen> conv;
constexpr std::int8_t ones[conv.weights_size()] = {1};
constexpr auto packed =
    conv.packed(ones, {}, quantization{}.input(1, 0).weights(0.1F).output(1, 0));

std::int8_t tensors[2][conv.input_size()];
static_workspace<conv.workspace_bytes()> scratch;

// In a section of its own, which is not counted.
__attribute__((noinline, flatten, section(".text.report"))) void report() {
  board::print(conv.name(), ": ", long{conv.workspace_bytes()}, " bytes of workspace, ",
               long{conv.packed_bytes()}, " packed\n");
}

}  // namespace

int firmware_main() {
  // As if the weights came from elsewhere, so that the compiler cannot see through them.
  const void* volatile weights = packed.data();
  report();
  return conv.run(tensors[0], {weights, packed.size()}, tensors[1], scratch).ok() ? 0 : 1;
}
