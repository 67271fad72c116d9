#include <convkit/convkit.hpp>

inline constexpr auto blur = convkit::layer{}.input(1, 8, 8, 1).filters(1, 3, 3).pad_same();
constexpr convkit::fixed_convolution<std::int8_t, blur> conv;

constexpr std::int8_t taps[] = {1, 2, 1, 2, 4, 2, 1, 2, 1};
constexpr auto steps = convkit::quantization{}.input(1, 0).weights(1.0F / 16).output(1, 0);
constexpr auto in_flash = conv.packed(taps, {}, steps);
static convkit::static_workspace<conv.workspace_bytes()> scratch;

int main() {
  static std::int8_t frame[conv.input_size()] = {64}, blurred[conv.output_size()];
  return conv.run(frame, in_flash, blurred, scratch).ok() && blurred[0] == 16 ? 0 : 1;
}
