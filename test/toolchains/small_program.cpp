// A little of everything, quick to compile, for compilers and flags that get no full test run.
#ifdef _WIN32
#include <windows.h>
#endif

#ifdef CONVKIT_TEST_ARDUINO
#include <math.h>
#include <stdlib.h>
// The function-like macros of Arduino.h. Only their names matter.
#define abs(x) not_a_function
#define min(a, b) not_a_function
#define max(a, b) not_a_function
#define round(x) not_a_function
#define constrain(x, low, high) not_a_function
#define sq(x) not_a_function
#define bit(b) not_a_function
#define word(...) not_a_function
#endif

#include <convkit/convkit.hpp>

namespace {

using namespace convkit;

constexpr auto dense = layer{}.input(1, 9, 21, 19).filters(21, 3, 3).pad_same();
constexpr auto separable = dense.filters(19, 3, 3).groups(19).activation((convkit::abs)());
constexpr auto fast = options{}.fast_math();

static_assert(half(-1.5F).bits() == 0xbe00 && half(-0.0F).bits() == 0x8000);
static_assert(half(0x1p-24F).bits() == 1 && half(0x1p-140F).bits() == 0);
static_assert(half(__builtin_inff()).bits() == 0x7c00 && half(__builtin_nanf("")).bits() > 0x7c00);
static_assert(half::from_bits(0xc248) == -3.140625F && half::from_bits(3) == 0x3p-24F);
static_assert(quantize_multiplier(0.375).multiplier == 3 << 29);

constexpr auto rooted = layer{}.input(1, 1, 1, 1).filters(1, 1, 1).activation(convkit::sqrt());
constexpr fixed_convolution<std::int8_t, rooted, reference> root;
constexpr std::int8_t seven[] = {7};
constexpr auto table =
    root.packed(seven, {}, quantization{}.input(1, 0).weights(1.0F).output(1, 0));

// Inputs of one by weights of two, at a pixel away from the edges.
template <class T, const layer& Layer, class Policy>
bool sums_to(float expected) {
  constexpr fixed_convolution<T, Layer, Policy, T, fast> conv;
  static T input[conv.input_size()];
  static T weights[conv.weights_size()];
  static T output[conv.output_size()];
  static static_packed_weights<conv.packed_bytes()> packed;
  static static_workspace<conv.workspace_bytes()> scratch;
  for (T& value : input) value = T(1);
  for (T& value : weights) value = T(2);
  status packing;
  if constexpr (sizeof(T) == 1) {
    packing = conv.pack(weights, {}, quantization{}.input(1, 0).weights(1.0F).output(6, 0), packed);
  } else {
    packing = conv.pack(weights, {}, packed);
  }
  const T& middle = output[conv.output_size() / 2];
  return packing.ok() && conv.run(input, packed, output, scratch).ok() &&
         static_cast<float>(middle) == expected;
}

}  // namespace

int main() {
  std::int8_t result[1];
  const bool is_right = root.run(seven, table, result, {}).ok() && result[0] == 7 &&
                        sums_to<std::int8_t, dense, gemm>(57) &&
                        sums_to<std::int8_t, separable, depthwise<3, 1>>(3) &&
                        sums_to<float, dense, winograd<2, 2, 3, 3>>(342) &&
                        sums_to<half, dense, direct<3, 1>>(342) &&
                        sums_to<half, separable, depthwise<3, 1>>(18);
  return is_right ? 0 : 1;
}
