// How quantised values relate to real ones: real = scale * (value - zero_point).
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
[[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr quantized_multiplier quantize_multiplier(
    double ratio) {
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

// One value, or the caller's array of one or of one per filter.
template <class T>
struct per_filter {
  bool is_array;
  T one;
  span<const T> array;

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr std::size_t size() const {
    return is_array ? array.size() : 1;
  }
  CONVKIT_ALWAYS_INLINE constexpr T operator[](isize filter) const {
    return is_array ? array.data()[array.size() == 1 ? 0 : filter] : one;
  }
};

[[maybe_unused]] static constexpr quantized_multiplier multiplier_of(float a, float b,
                                                                     float divisor) {
  return quantize_multiplier(static_cast<double>(a) * static_cast<double>(b) /
                             static_cast<double>(divisor));
}

// The activation of `levels` levels of one scale, in levels of another.
[[maybe_unused]] static constexpr std::int32_t activated_levels(const activation_fields& function,
                                                                std::int32_t levels, float from,
                                                                float to) {
  const double x = static_cast<double>(from) * levels;
  return nearest_integer(evaluate(function, x) / static_cast<double>(to));
}

struct quantization_fields {
  affine input, output, preactivation, residual;
  bool has_preactivation, has_residual, has_multipliers, has_range, has_table;
  per_filter<float> scales;
  per_filter<std::int32_t> weight_zero_points, multipliers, shifts;
  std::int32_t low, high;
  either_span<std::int8_t, std::uint8_t> table;
  // The builders that take scales set these, so that a program without scales links no doubles.
  quantized_multiplier (*multiplier_of)(float a, float b, float divisor);
  std::int32_t (*activated_levels)(const activation_fields&, std::int32_t, float from, float to);
};

}  // namespace detail

// Each call returns a changed copy. Arrays are borrowed until `pack` returns, and hold one value
// or one per filter.
class [[nodiscard]] quantization {
 public:
  CONVKIT_ALWAYS_INLINE constexpr quantization() : fields_{} { fields_.scales.is_array = true; }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr quantization input(float scale,
                                                                   std::int32_t zero_point) const {
    quantization next = *this;
    next.fields_.input = {scale, zero_point};
    return next;
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr quantization weights(
      span<const float> scales) const {
    quantization next = *this;
    next.fields_.scales = {true, 0, scales};
    next.fields_.has_multipliers = false;
    next.fields_.multiplier_of = detail::multiplier_of;
    return next;
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr quantization weights(float scale) const {
    quantization next = weights(span<const float>{});
    next.fields_.scales = {false, scale, {}};
    return next;
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr quantization weight_zero_points(
      span<const std::int32_t> values) const {
    quantization next = *this;
    next.fields_.weight_zero_points = {true, 0, values};
    return next;
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr quantization weight_zero_points(
      std::int32_t value) const {
    quantization next = *this;
    next.fields_.weight_zero_points = {false, value, {}};
    return next;
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr quantization output(float scale,
                                                                    std::int32_t zero_point) const {
    quantization next = *this;
    next.fields_.output = {scale, zero_point};
    next.fields_.activated_levels = detail::activated_levels;
    return next;
  }

  // Makes `run` add a residual of this quantisation, as TensorFlow Lite's ADD does.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr quantization residual(
      float scale, std::int32_t zero_point) const {
    quantization next = *this;
    next.fields_.residual = {scale, zero_point};
    next.fields_.has_residual = true;
    next.fields_.multiplier_of = detail::multiplier_of;
    return next;
  }

  // The activation, as the 256 stored outputs for the values of `preactivation`, lowest first.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr quantization table(
      detail::either_span<std::int8_t, std::uint8_t> values) const {
    quantization next = *this;
    next.fields_.table = values;
    next.fields_.has_table = true;
    return next;
  }

  // The quantisation of the values that enter a table or meet the residual. The default is the
  // output's.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr quantization preactivation(
      float scale, std::int32_t zero_point) const {
    quantization next = *this;
    next.fields_.preactivation = {scale, zero_point};
    next.fields_.has_preactivation = true;
    return next;
  }

  // In place of the scales, for callers without floating point.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr quantization multipliers(
      span<const std::int32_t> values, span<const std::int32_t> shifts) const {
    quantization next = *this;
    next.fields_.multipliers = {true, 0, values};
    next.fields_.shifts = {true, 0, shifts};
    next.fields_.has_multipliers = true;
    return next;
  }

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr quantization zero_points(
      std::int32_t of_input, std::int32_t of_output) const {
    quantization next = *this;
    next.fields_.input.zero_point = of_input;
    next.fields_.output.zero_point = of_output;
    return next;
  }

  // Bounds on the stored output values, on top of the layer's activation.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr quantization output_range(std::int32_t low,
                                                                          std::int32_t high) const {
    quantization next = *this;
    next.fields_.low = low;
    next.fields_.high = high;
    next.fields_.has_range = true;
    return next;
  }

 private:
  friend detail::access;
  detail::quantization_fields fields_;
};

CONVKIT_END_CORE
