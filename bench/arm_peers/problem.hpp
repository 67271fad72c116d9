// The data that each Arm peer is given, and the check of its output. The recorded cycles are of
// these scales and zero points, so it is not the data of layers/contender.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <vector>

#include "../shared/layer_list.hpp"
#include "../shared/plain_output.hpp"

namespace arm_peers {

// What running a peer returns; nothing if it does not take the layer.
using workspace_bytes = std::optional<size_t>;

// One layer's tensors. T is float or int8_t; weights are OHWI.
template <class T>
struct problem {
  static constexpr bool is_float = std::is_same_v<T, float>;
  static constexpr int input_zero = is_float ? 0 : -5;
  static constexpr int output_zero = is_float ? 0 : -100;
  static constexpr float scale = 1.0F / 128;  // of the input and of the weights
  static constexpr int slack = 16;            // XNNPACK may read past the end.
  using bias_type = std::conditional_t<is_float, float, int32_t>;

  bench::layer l;
  float output_scale = std::sqrt(float(l.filter_size())) / 200;
  uint32_t seed = 1;
  std::vector<T> input = random<T>(l.input_size() + slack);
  std::vector<T> weights = random<T>(size_t(l.cout) * l.filter_size());
  std::vector<bias_type> bias = random<bias_type>(l.cout);
  std::vector<T> output = std::vector<T>(l.output_size());

  template <class U>
  std::vector<U> random(size_t count) {
    std::vector<U> values(count);
    for (U& value : values) {
      seed = seed * 1664525U + 1013904223U;
      const int n = int((seed >> 16) % 255) - 127;
      value = is_float ? U(n / 127.0F) : U(n);
    }
    return values;
  }

  [[nodiscard]] double expected(size_t index) const {
    const double sum =
        bench::plain_output(l, input.data(), input_zero, weights.data(), bias.data(), int(index));
    if (is_float) return sum;
    return std::min(sum * scale * scale / output_scale + output_zero, 127.0);
  }

  // Largest error at 256 points, first and last included: in quantisation steps, or for float
  // relative to the typical size of an output.
  [[nodiscard]] double error() const {
    double worst = 0;
    for (size_t i = 0; i < 256; i++) {
      const size_t index = i == 1 ? output.size() - 1 : i * 2654435761U % output.size();
      const double difference = std::abs(output[index] - expected(index));
      if (std::isnan(difference)) return difference;
      worst = std::max(worst, difference);
    }
    return is_float ? worst / (std::sqrt(l.filter_size()) / 3) : worst;
  }
};

}  // namespace arm_peers
