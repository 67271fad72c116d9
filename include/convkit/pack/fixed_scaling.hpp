// How fractional bits turn fixed-point sums into outputs. It has the calls of `quantized_scaling`.
#pragma once

#include <cstdint>

#include "../core/quantization.hpp"
#include "../kernel/epilogue/finish.hpp"
#include "sections.hpp"

CONVKIT_BEGIN_DETAIL

template <class T, class Out>
class fixed_scaling {
  static constexpr int fraction = number<Out>::fraction;
  static constexpr int right_shift = 2 * number<T>::fraction - fraction;
  static constexpr std::int32_t limit = highest_of<typename number<Out>::stored>;

 public:
  constexpr fixed_scaling(const resolved_layer& layer, const quantization_fields& /*none*/,
                          bool /*has_narrow_bias*/)
      : function_(layer.activation) {}

  [[nodiscard]] constexpr status check() const { return {}; }
  [[nodiscard]] constexpr std::int32_t input_zero_point() const { return 0; }
  [[nodiscard]] constexpr std::int32_t weight_zero_point(isize /*filter*/) const { return 0; }

  // The multiplier is as good as one for every sum that does not saturate.
  [[nodiscard]] constexpr quantized_multiplier multiplier(isize /*filter*/) const {
    return {INT32_MAX, -right_shift};
  }

  constexpr void describe(packed_header& header) const {
    header.recipe.range = {0, function_.has_low() ? Out(function_.a).raw() : -limit - 1,
                           function_.has_high() ? Out(function_.b).raw() : limit};
    header.recipe.has_table =
        number<typename number<Out>::stored>::has_table && !function_.is_clamp();
    header.rare.right_shift = right_shift;
    header.rare.fraction = fraction;
  }

  [[nodiscard]] constexpr std::int32_t table_entry(std::int32_t value) const {
    return activate_fixed(function_, value, fraction, limit);
  }

 private:
  activation_fields function_;
};

CONVKIT_END_DETAIL
