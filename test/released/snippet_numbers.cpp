#include <convkit/convkit.hpp>

inline constexpr auto dense = convkit::layer{}.input(1, 1, 1, 2).filters(1, 1, 1);
constexpr convkit::convolution<std::int8_t, convkit::reference> conv{dense};
static convkit::static_packed_weights<conv.packed_bytes()> packed;

int main() {
  const std::int8_t weights[] = {10, -20}, input[] = {7, 1};
  const std::int32_t bias[] = {40};
  const float scales[] = {0.25F};  // One, or one per filter.
  const auto steps = convkit::quantization{}.input(0.5F, 3).weights(scales).output(1.0F, -128);
  std::int8_t output[1];
  const bool ok = conv.pack(weights, bias, steps, packed).ok() &&
                  conv.run(input, packed, output, {}).ok();
  return ok && output[0] == -128 + 15 ? 0 : 1;
}
