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
#endif
