// How a `quantization` turns integer sums into outputs.
//
// A scaling has check(), describe(header), multiplier(filter), weight_zero_point(filter) and
// table_entry(value).
#pragma once

#include <cstdint>
#include <type_traits>

#include "../core/quantization.hpp"
#include "residual_proof.hpp"
#include "sections.hpp"

CONVKIT_BEGIN_DETAIL

constexpr status bad_quantization(const char* cause) {
  return {status_code::invalid_quantization, cause};
}

constexpr bool is_scale(float scale) {
  return is_finite(scale) && bits_of(scale) != 0 && bits_of(scale) >> 31 == 0;
}

template <class Input, class Weight, class Output>
class quantized_scaling {
  static constexpr bool is_raw = number<Output>::kind == meaning::raw_sum;
  static constexpr bool is_symmetric = !number<Input>::has_zero_point;

 public:
  // The bias of a 16x8 layer decides its rounding.
  constexpr quantized_scaling(const resolved_layer& layer, const quantization_fields& q,
                              bool has_narrow_bias)
      : q_(q),
        function_(layer.activation),
        filters_(layer.all_filters()),
        before_(q.has_preactivation && (!is_clamp() || q.has_residual) ? q.preactivation
                                                                       : q.output),
        low_(q.has_range ? q.low : lowest_of<Output>),
        high_(q.has_range ? q.high : highest_of<Output>),
        rounds_once_(number<Input>::may_round_once && !has_narrow_bias) {}

  [[nodiscard]] CONVKIT_COLD constexpr status check() const {
    status result = check_zero_points();
    if (result.ok()) result = check_table();
    if (!result.ok() || is_raw) return result;
    result = check_output();
    if (!result.ok()) return result;
    return q_.has_multipliers ? check_multipliers() : check_scales();
  }

  [[nodiscard]] constexpr std::int32_t input_zero_point() const { return q_.input.zero_point; }
  [[nodiscard]] constexpr std::int32_t weight_zero_point(isize filter) const {
    return q_.weight_zero_points[filter];
  }

  [[nodiscard]] constexpr quantized_multiplier multiplier(isize filter) const {
    quantized_multiplier result{};
    if (q_.has_multipliers) {
      result = {q_.multipliers[filter], q_.shifts[filter]};
    } else if (std::is_unsigned_v<Weight> && q_.scales.size() == 1) {
      const float product = q_.input.scale * q_.scales[0];
      result = is_finite(product) ? q_.multiplier_of(product, 1, before_.scale)
                                  : quantized_multiplier{INT32_MAX, 31};
    } else {
      result = q_.multiplier_of(q_.input.scale, q_.scales[filter], before_.scale);
    }
    if (rounds_once_)
      result.multiplier = (lesser(result.multiplier, 0x7fff0000) + 0x8000) & 0x7fff0000;
    return result;
  }

  constexpr void describe(packed_header& header) const {
    const bool keeps_all = q_.has_residual || (!is_clamp() && !is_symmetric);
    const integer_range range =
        !is_raw && keeps_all
            ? integer_range{before_.zero_point, lowest_of<Output>, highest_of<Output>}
            : output_range();
    header.recipe.range = range;
    // Ties matter only to negative sums, which a bound at the zero point hides.
    header.recipe.ties_away =
        number<Output>::may_round_once ? !rounds_once_ : range.low < range.zero_point;
    header.recipe.has_table = number<Output>::has_table && !is_clamp();
    header.rare.from_scale = before_.scale;
    header.rare.to_scale = q_.output.scale;
    header.rare.has_residual = q_.has_residual && !is_raw;
    if (!header.rare.has_residual) return;
    header.rare.residual = residual();
    if constexpr (has_planes<Output>)
      header.rare.residual.plane_offset = find_plane_offset(residual(), lowest_of<Output>);
  }

  [[nodiscard]] constexpr std::int32_t table_entry(std::int32_t value) const {
    if (q_.has_table) {
      const auto index = static_cast<std::size_t>(value - lowest_of<Output>);
      return clamped(q_.table.is_second ? +q_.table.second[index] : +q_.table.first[index], low_,
                     high_);
    }
    return limited(
        q_.activated_levels(function_, value - before_.zero_point, before_.scale, q_.output.scale));
  }

 private:
  [[nodiscard]] constexpr bool is_clamp() const { return function_.is_clamp() && !q_.has_table; }

  template <class Stored>
  static constexpr bool is_zero_point(std::int32_t value) {
    return is_symmetric ? value == 0 : value >= lowest_of<Stored> && value <= highest_of<Stored>;
  }
  template <class T>
  [[nodiscard]] constexpr bool covers_filters(const per_filter<T>& values) const {
    return !values.is_array ||
           (!is_null(values.array.data()) &&
            (values.size() == 1 || values.size() == static_cast<std::size_t>(filters_)));
  }

  [[nodiscard]] constexpr std::int32_t limited(std::int32_t steps) const {
    return clamped(steps + q_.output.zero_point, low_, high_);
  }
  // TensorFlow Lite divides in float here.
  [[nodiscard]] constexpr std::int32_t bound(float real) const {
    const float reach = lesser(q_.output.scale, 1e33F) * 0x1p17F;
    return limited(nearest_integer(clamped(real, -reach, reach) / q_.output.scale));
  }
  [[nodiscard]] constexpr integer_range output_range() const {
    if (is_raw) return {0, function_.has_low() ? 0 : INT32_MIN, INT32_MAX};
    if (function_.has_high()) return {q_.output.zero_point, bound(function_.a), bound(function_.b)};
    return {q_.output.zero_point, function_.has_low() ? limited(0) : low_, high_};
  }

  [[nodiscard]] constexpr residual_recipe residual() const {
    constexpr int left_shift = is_symmetric ? 15 : 20;
    const bool is_residual_larger = q_.residual.scale >= before_.scale;
    const affine larger = is_residual_larger ? q_.residual : before_;
    const affine smaller = is_residual_larger ? before_ : q_.residual;
    const auto term = [&](affine of) {
      const quantized_multiplier ratio = q_.multiplier_of(of.scale, 0.5F, larger.scale);
      if (ratio.multiplier == 0) return residual_term{left_shift, {0, 1}};
      // A ratio of a half is exact, so it can be widened and shifted by one bit more.
      const int extra = ratio.shift == 0 ? 1 : 0;
      return residual_term{left_shift + extra, {ratio.multiplier, extra - ratio.shift}};
    };
    const quantized_multiplier total =
        q_.multiplier_of(larger.scale, 2.0F / (1 << left_shift), q_.output.scale);
    return {term(larger),
            term(smaller),
            larger.zero_point,
            smaller.zero_point,
            is_residual_larger,
            0,
            {},
            {total.multiplier, -total.shift},
            output_range()};
  }

  [[nodiscard]] constexpr status check_zero_points() const {
    if (!is_zero_point<Input>(q_.input.zero_point)) {
      return bad_quantization(is_symmetric ? "the input zero point of a 16x8 layer must be 0"
                              : std::is_signed_v<Input>
                                  ? "the input zero point is outside -128 to 127"
                                  : "the input zero point is outside 0 to 255");
    }
    if (!covers_filters(q_.weight_zero_points))
      return bad_quantization("there must be one weight zero point, or one per filter");
    for (isize f = 0; f < static_cast<isize>(q_.weight_zero_points.size()); ++f) {
      if (is_zero_point<Weight>(q_.weight_zero_points[f])) continue;
      return bad_quantization(is_symmetric
                                  ? "the weight zero points of a 16x8 layer must be 0"
                                  : "a weight zero point is outside the range of the weights");
    }
    const bool all_fit = is_zero_point<Output>(q_.output.zero_point) &&
                         is_zero_point<Output>(before_.zero_point) &&
                         is_zero_point<Output>(q_.residual.zero_point);
    if (is_raw || all_fit) return {};
    return bad_quantization(
        is_symmetric
            ? "the output, preactivation and residual zero points of a 16x8 layer must be 0"
            : "the output, preactivation or residual zero point is outside the output's range");
  }

  [[nodiscard]] constexpr status check_table() const {
    if (!q_.has_table) return {};
    if (!number<Output>::has_table) return bad_quantization("only 8-bit outputs take a table");
    if (is_null(q_.table.data()) || q_.table.size() != table_size ||
        q_.table.is_second != std::is_unsigned_v<Output>)
      return bad_quantization("a table must have 256 values of the output's type");
    return {};
  }

  [[nodiscard]] constexpr status check_output() const {
    if (low_ < lowest_of<Output> || high_ > highest_of<Output> || low_ > high_)
      return bad_quantization("the output range must have low <= high, within the output's type");
    if (q_.has_residual && !is_clamp())
      return bad_quantization("with a residual, the activation must be a clamp and not a table");
    if (q_.has_residual && !is_scale(q_.residual.scale))
      return bad_quantization("the residual scale is zero, negative or not finite");
    const bool needs_output = !q_.has_table && (!q_.has_multipliers || q_.has_residual ||
                                                function_.kind > activation_kind::relu);
    if ((!needs_output || is_scale(q_.output.scale)) &&
        ((!needs_output && q_.has_multipliers) || is_scale(before_.scale))) {
      return {};
    }
    return bad_quantization(
        q_.has_multipliers
            ? "beside multipliers, this activation or a residual needs a positive output scale"
            : "the output or preactivation scale is zero, negative or not finite");
  }

  [[nodiscard]] constexpr status check_multipliers() const {
    if (!covers_filters(q_.multipliers) || !covers_filters(q_.shifts))
      return bad_quantization("there must be one multiplier and shift, or one per filter");
    for (isize f = 0; f < filters_; ++f) {
      if (q_.multipliers[f] < 0) return bad_quantization("a multiplier is negative");
      if (q_.shifts[f] < -31 || q_.shifts[f] > 31)
        return bad_quantization("a shift is outside -31 to 31");
    }
    return {};
  }

  [[nodiscard]] constexpr status check_scales() const {
    if (!is_scale(q_.input.scale))
      return bad_quantization("the input scale is zero, negative or not finite");
    if (!covers_filters(q_.scales))
      return bad_quantization("there must be one weight scale, or one per filter");
    for (isize f = 0; f < filters_; ++f) {
      const bool is_pruned = bits_of(q_.scales[f]) << 1 == 0;
      if (!is_pruned && !is_scale(q_.scales[f]))
        return bad_quantization("a weight scale is negative or not finite");
    }
    return {};
  }

  const quantization_fields& q_;
  activation_fields function_;
  isize filters_;
  affine before_;  // Of the values that leave the multipliers.
  std::int32_t low_, high_;
  bool rounds_once_;
};

CONVKIT_END_DETAIL
