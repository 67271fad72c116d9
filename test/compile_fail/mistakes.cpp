// Each value of MISTAKE must stop the build with one readable message. Zero must compile.
#include <convkit/convkit.hpp>

using namespace convkit;

#ifndef MISTAKE
#define MISTAKE 0
#endif

inline constexpr layer good = layer{}.input(1, 8, 8, 4).filters(4, 3, 3);
inline constexpr layer bad = good.groups(3);
inline constexpr options frugal = options{}.max_workspace(0);
inline constexpr float weights[144]{};

// As a generated header has them, where GCC does not assume that an address differs from null.
inline constexpr std::int8_t taps[144]{};
inline constexpr std::int32_t offsets[4]{};
inline constexpr float scales[4]{1, 1, 1, 1};
inline constexpr auto quantized = fixed_convolution<std::int8_t, good, gemm>{}.packed(
    taps, offsets, quantization{}.input(1, 0).weights(scales).output(1, 0));

status run(span<const float> input, span<float> output) {
  constexpr fixed_convolution<float, good, gemm> conv;
  static static_workspace<conv.workspace_bytes() - (MISTAKE == 1 ? 1 : 0)> scratch;
  static static_packed_weights<conv.packed_bytes() - (MISTAKE == 2 ? 1 : 0)> packed;
  [[maybe_unused]] static constexpr auto in_flash =
      conv.packed({weights, MISTAKE == 3 ? 143 : 144}, {});
  return conv.run(input, packed, output, scratch);
}

#if MISTAKE == 4
fixed_convolution<float, bad> invalid_layer;
#elif MISTAKE == 5
fixed_convolution<float, good, direct<5, 1> > wrong_kernel;
#elif MISTAKE == 6
fixed_convolution<float, good, winograd<4, 4, 3, 3>, float, frugal> over_budget;
#elif MISTAKE == 7
convolution<double> wrong_type{good};
#elif MISTAKE == 8
convolution<std::int8_t, winograd<4, 4, 3, 3> > wrong_policy_for_type{good};
#elif MISTAKE == 9
convolution<float, winograd<8, 8, 3, 3> > too_many_points{good};
#elif MISTAKE == 10
convolution<float, direct<0, 1> > no_kernel{good};
#elif MISTAKE == 11
fixed_convolution<float, good, int> not_a_policy;
#elif MISTAKE == 12
qs8<8> too_many_bits;
#elif MISTAKE == 13
const status no_quantization = convolution<std::int8_t, reference>{good}.pack({}, {}, {});
#elif MISTAKE == 14
const auto stray_quantization =
    fixed_convolution<float, good, gemm>{}.packed(weights, {}, quantization{});
#elif MISTAKE == 15
fixed_point<std::int32_t, 4> too_wide;
#elif MISTAKE == 16
convolution<float, one_of<gemm, int> > not_all_policies{good};
#elif MISTAKE == 17
winograd_stages<float, gemm> no_tile{good};
#elif MISTAKE == 18
constexpr auto bad_zero_point = fixed_convolution<std::int8_t, good, gemm>{}.packed(
    taps, {}, quantization{}.input(1, 128).weights(scales).output(1, 0));
#elif MISTAKE == 19
inline constexpr layer limited = good.activation(relu6());
constexpr auto no_scale = fixed_convolution<std::int8_t, limited, gemm>{}.packed(
    taps, {}, quantization{}.multipliers(offsets, offsets));
#endif
