// Chooses at run time between builds of kernel.cpp for SSE2, AVX2 (-mavx2 -mfma) and AVX-512
// (-mavx512vl -mavx512bw -mavx512dq -mavx512cd).
#include <cmath>
#include <convkit/convkit.hpp>
#include <cstdio>
#include <vector>

using convolver = const char*(const convkit::layer&, convkit::span<const float>,
                              convkit::span<const float>, convkit::span<float>,
                              convkit::packed_weights, convkit::workspace);
convolver convolve_sse2, convolve_avx2, convolve_avx512;

int main() {
  convolver* convolve = convolve_sse2;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) convolve = convolve_avx2;
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd")) {
    convolve = convolve_avx512;
  }

  const auto layer =
      convkit::layer{}.input(1, 8, 8, 20).filters(20, 3, 3).activation(convkit::hard_swish());
  const std::vector<float> ones(3600, 1);
  std::vector<float> output(720);
  static convkit::static_packed_weights<1 << 17> packed;
  static convkit::static_workspace<1 << 17> scratch;
  const char* const backend = convolve(layer, ones, ones, output, packed, scratch);
  bool is_right = backend != nullptr;
  for (const float sum : output) is_right = is_right && std::abs(sum - 180) < 1e-3F;
  std::printf("%s\n", is_right ? backend : "WRONG");
  return is_right ? 0 : 1;
}
