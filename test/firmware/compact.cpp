// A run-time plan for any int8 layer and nothing else, to measure its code.
#include <convkit/convkit.hpp>

#include "../../docs/examples/firmware/board.hpp"

namespace {

const std::int8_t weights[] = {2, 3, 4, 5};
const std::int8_t input[] = {10, 20, 30};
const std::int32_t multiplier[] = {1 << 30};
const std::int32_t shift[] = {-1};
convkit::static_packed_weights<1024> packed;
convkit::static_workspace<1024> scratch;

}  // namespace

int firmware_main() {
  const volatile int width = 3;  // As if the layer came from a file.
  const convkit::convolution<std::int8_t, convkit::compact> conv{
      convkit::layer{}.input(1, 1, width, 1).filters(2, 1, 2)};
  std::int8_t output[4]{};
  const bool ok =
      conv.pack(weights, {}, convkit::quantization{}.multipliers(multiplier, shift), packed).ok() &&
      conv.run(input, packed, output, scratch).ok();
  return ok && output[0] == 20 && output[1] == 35 && output[2] == 33 && output[3] == 58 ? 0 : 1;
}
