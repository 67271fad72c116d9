// The quantisation that the benchmarks of features share.
#pragma once

#include <convkit/core/quantization.hpp>
#include <type_traits>

namespace bench {

template <class T>
convkit::quantization scales_with(bool has_weight_zero_points, bool has_residual) {
  constexpr int middle = std::is_unsigned_v<T> ? 128 : 0;
  constexpr int lowest = sizeof(T) == 1 ? middle - 128 : 0;
  auto scales = convkit::quantization{}.input(1, lowest).weights(3e-4F).output(1, lowest);
  scales = scales.weight_zero_points(middle + (has_weight_zero_points ? 9 : 0));
  return has_residual ? scales.residual(0.7F, middle) : scales;
}

}  // namespace bench
