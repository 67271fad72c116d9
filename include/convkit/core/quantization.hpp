// How int8 values relate to real ones: real = scale * (value - zero_point).
#pragma once

#include <cstdint>

#include "layer.hpp"
#include "real_math.hpp"
#include "span.hpp"

CONVKIT_BEGIN_CORE

// Stands for multiplier * 2^(shift - 31), so a positive shift is to the left.
struct quantized_multiplier {
  std::int32_t multiplier;
  std::int32_t shift;
};

// Converts input_scale * weight_scale / output_scale, computed in double, as TensorFlow Lite does.
// A ratio that is negative or not finite gives a negative multiplier, which `pack` refuses.
[[nodiscard]] CONVKIT_SHARED constexpr quantized_multiplier quantize_multiplier(double ratio) {
  const std::uint64_t bits = detail::bits_of(ratio);
  if (bits << 1 == 0) return {0, 0};
  if (bits >> 52 >= 0x7ff) return {-1, 0};
  std::int32_t shift = static_cast<std::int32_t>(bits >> 52) - 1022;
  const std::uint64_t significand = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
  std::uint64_t multiplier = (significand + (1ULL << 21)) >> 22;
  if (multiplier == 1ULL << 31) {
    multiplier /= 2;
    ++shift;
  }
  if (shift < -31) return {0, 0};
  // From 31 on, every sum but zero saturates.
  return {static_cast<std::int32_t>(multiplier), detail::lesser(shift, 31)};
}

namespace detail {

struct affine {
  float scale;
  std::int32_t zero_point;
};

struct quantization_fields {
  affine input, output, preactivation;
  bool has_preactivation;
  bool has_one_scale;
  bool has_multipliers;
  float one_scale;
  span<const float> scales;
  span<const std::int32_t> multipliers, shifts;
  std::int32_t low, high;
};

}  // namespace detail

// Each call returns a changed copy. Arrays are borrowed until `pack` returns, and hold one value
// or one per filter.
class [[nodiscard]] quantization {
 public:
  CONVKIT_SHARED constexpr quantization()
      : fields_{{0, 0}, {0, 0}, {0, 0}, false, false, false, 0, {}, {}, {}, -128, 127} {}

  [[nodiscard]] CONVKIT_SHARED constexpr quantization input(float scale,
                                                            std::int32_t zero_point) const {
    quantization next = *this;
    next.fields_.input = {scale, zero_point};
    return next;
  }

  [[nodiscard]] CONVKIT_SHARED constexpr quantization weights(span<const float> scales) const {
    quantization next = *this;
    next.fields_.scales = scales;
    next.fields_.has_one_scale = next.fields_.has_multipliers = false;
    return next;
  }

  [[nodiscard]] CONVKIT_SHARED constexpr quantization weights(float scale) const {
    quantization next = weights(span<const float>{});
    next.fields_.one_scale = scale;
    next.fields_.has_one_scale = true;
    return next;
  }

  [[nodiscard]] CONVKIT_SHARED constexpr quantization output(float scale,
                                                             std::int32_t zero_point) const {
    quantization next = *this;
    next.fields_.output = {scale, zero_point};
    return next;
  }

  // The quantisation of the values that enter an activation table. The default is the output's.
  [[nodiscard]] CONVKIT_SHARED constexpr quantization preactivation(float scale,
                                                                    std::int32_t zero_point) const {
    quantization next = *this;
    next.fields_.preactivation = {scale, zero_point};
    next.fields_.has_preactivation = true;
    return next;
  }

  // In place of the scales, for callers without floating point.
  [[nodiscard]] CONVKIT_SHARED constexpr quantization multipliers(
      span<const std::int32_t> values, span<const std::int32_t> shifts) const {
    quantization next = *this;
    next.fields_.multipliers = values;
    next.fields_.shifts = shifts;
    next.fields_.has_multipliers = true;
    return next;
  }

  [[nodiscard]] CONVKIT_SHARED constexpr quantization zero_points(std::int32_t of_input,
                                                                  std::int32_t of_output) const {
    quantization next = *this;
    next.fields_.input.zero_point = of_input;
    next.fields_.output.zero_point = of_output;
    return next;
  }

  // Bounds on the stored output values, on top of the layer's activation.
  [[nodiscard]] CONVKIT_SHARED constexpr quantization output_range(std::int32_t low,
                                                                   std::int32_t high) const {
    quantization next = *this;
    next.fields_.low = low;
    next.fields_.high = high;
    return next;
  }

 private:
  friend detail::access;
  detail::quantization_fields fields_;
};

CONVKIT_END_CORE
