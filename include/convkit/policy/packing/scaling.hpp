// How integer sums become outputs: from a quantization for int8, and from the fractional bits for
// fixed point. Both give stage(), multiplier(filter) and activated(value), for the table.
#pragma once

#include <cstdint>

#include "../../core/fixed_point.hpp"
#include "../../core/geometry.hpp"
#include "../../core/quantization.hpp"
#include "../../kernel/finish.hpp"

CONVKIT_BEGIN_DETAIL

template <class Output>
class quantized_scaling {
  static constexpr bool is_raw = sizeof(Output) > 1;

 public:
  constexpr quantized_scaling(const geometry& g, const quantization_fields& q)
      : q_(q),
        function_(g.activation),
        filters_(static_cast<std::size_t>(g.all_filters())),
        before_(q.has_preactivation && !g.activation.is_clamp() ? q.preactivation : q.output) {}

  [[nodiscard]] constexpr status check() const {
    if (!is_int8(q_.input.zero_point)) return refuse("the input zero point is outside -128 to 127");
    if (is_raw) return {};
    if (!is_int8(q_.output.zero_point) || !is_int8(before_.zero_point)) {
      return refuse("the output or preactivation zero point is outside -128 to 127");
    }
    if (!is_int8(q_.low) || !is_int8(q_.high) || q_.low > q_.high) {
      return refuse("the output range must have -128 <= low <= high <= 127");
    }
    const bool needs_scale = !q_.has_multipliers || function_.kind > activation_kind::relu;
    if (needs_scale && !(is_scale(q_.output.scale) && is_scale(before_.scale))) {
      return refuse(q_.has_multipliers
                        ? "beside multipliers, this activation needs a positive output scale"
                        : "the output or preactivation scale is zero, negative or not finite");
    }
    return q_.has_multipliers ? check_multipliers() : check_scales();
  }

  [[nodiscard]] constexpr quantized_multiplier multiplier(isize filter) const {
    if (q_.has_multipliers) return {pick(q_.multipliers, filter), pick(q_.shifts, filter)};
    const float scale = q_.has_one_scale ? q_.one_scale : pick(q_.scales, filter);
    return quantize_multiplier(static_cast<double>(q_.input.scale) * static_cast<double>(scale) /
                               static_cast<double>(before_.scale));
  }

  [[nodiscard]] constexpr integer_stage stage() const {
    int8_range range{before_.zero_point, -128, 127};
    if (is_raw) {
      range = {0, function_.has_low() ? 0 : INT32_MIN, INT32_MAX};
    } else if (function_.has_high()) {
      range = {range.zero_point, bound(function_.a), bound(function_.b)};
    } else if (function_.is_clamp()) {
      range = {range.zero_point, function_.has_low() ? limited(0) : q_.low, q_.high};
    }
    // Ties matter only to negative sums, which a bound at the zero point hides.
    const bool ties_away = range.low < range.zero_point;
    return {range, 0, 0, static_cast<std::int8_t>(q_.input.zero_point), ties_away, true};
  }

  [[nodiscard]] constexpr std::int32_t activated(std::int32_t value) const {
    const double x = static_cast<double>(before_.scale) * (value - before_.zero_point);
    return limited(nearest_integer(evaluate(function_, x) / static_cast<double>(q_.output.scale)));
  }

 private:
  static constexpr status refuse(const char* cause) {
    return {status_code::invalid_quantization, cause};
  }
  static constexpr bool is_int8(std::int32_t value) { return value >= -128 && value <= 127; }
  static constexpr bool is_scale(float scale) {
    return is_finite(scale) && bits_of(scale) != 0 && bits_of(scale) >> 31 == 0;
  }

  template <class T>
  static constexpr T pick(span<const T> values, isize filter) {
    return values[values.size() == 1 ? 0 : static_cast<std::size_t>(filter)];
  }
  template <class T>
  [[nodiscard]] constexpr bool covers_filters(span<const T> values) const {
    return !is_null(values.data()) && (values.size() == 1 || values.size() == filters_);
  }

  [[nodiscard]] constexpr std::int32_t limited(wide steps) const {
    return static_cast<std::int32_t>(clamped(steps + q_.output.zero_point, q_.low, q_.high));
  }
  // TensorFlow Lite divides in float here.
  [[nodiscard]] constexpr std::int32_t bound(float real) const {
    const float reach = lesser(q_.output.scale, 1e35F) * 512;
    return limited(
        nearest_integer(static_cast<double>(clamped(real, -reach, reach) / q_.output.scale)));
  }

  [[nodiscard]] constexpr status check_multipliers() const {
    if (!covers_filters(q_.multipliers) || !covers_filters(q_.shifts)) {
      return refuse("there must be one multiplier and shift, or one per filter");
    }
    for (const std::int32_t multiplier : q_.multipliers) {
      if (multiplier < 0) return refuse("a multiplier is negative");
    }
    for (const std::int32_t shift : q_.shifts) {
      if (shift < -31 || shift > 31) return refuse("a shift is outside -31 to 31");
    }
    return {};
  }

  [[nodiscard]] constexpr status check_scales() const {
    if (!is_scale(q_.input.scale)) return refuse("the input scale is zero, negative or not finite");
    const span<const float> scales = q_.has_one_scale ? span{&q_.one_scale, 1} : q_.scales;
    if (!q_.has_one_scale && !covers_filters(scales))
      return refuse("there must be one weight scale, or one per filter");
    for (const float scale : scales) {
      const bool is_pruned = bits_of(scale) << 1 == 0;
      if (!is_pruned && !is_scale(scale)) return refuse("a weight scale is negative or not finite");
    }
    return {};
  }

  const quantization_fields& q_;
  activation_fields function_;
  std::size_t filters_;
  affine before_;
};

template <class Numbers>
class fixed_scaling {
  using output = typename Numbers::format::output;
  static constexpr int fraction = Numbers::output_fraction;
  static constexpr int right_shift = 2 * Numbers::fraction - fraction;
  static constexpr std::int32_t limit = sizeof(output) == 1 ? 127 : 32767;

 public:
  constexpr fixed_scaling(const geometry& g, const quantization_fields& /*none*/)
      : function_(g.activation) {}

  [[nodiscard]] constexpr status check() const { return {}; }

  // The multiplier is as good as one for every sum that does not saturate.
  [[nodiscard]] constexpr quantized_multiplier multiplier(isize /*filter*/) const {
    return {INT32_MAX, -right_shift};
  }

  [[nodiscard]] constexpr integer_stage stage() const {
    const int8_range range{0, function_.has_low() ? raw(function_.a) : -limit - 1,
                           function_.has_high() ? raw(function_.b) : limit};
    return {range, right_shift, fraction, 0, false, true};
  }

  [[nodiscard]] constexpr std::int32_t activated(std::int32_t value) const {
    return activate_fixed(function_, value, fraction, limit);
  }

 private:
  static constexpr std::int32_t raw(float real) {
    return fixed_point<output, fraction>(real).raw();
  }

  activation_fields function_;
};

CONVKIT_END_DETAIL
