// Takes one sublayer's weights from the caller's array to a weight format.
#pragma once

#include <cstdint>
#include <type_traits>

#include "sections.hpp"
#include "survey.hpp"

CONVKIT_BEGIN_DETAIL

// The caller's weights, and what they lose as they are packed.
template <class Weight>
struct weight_source {
  const Weight* weights;
  const rare_recipe& rare;
  const std::int8_t* zero_points;  // Of a sublayer's slots, less the base.
  std::int32_t input_zero_point;

  [[nodiscard]] constexpr std::int32_t offset(isize slot) const {
    const bool subtracts = rare.has_offset_weights && !rare.has_weight_zero_points;
    return weight_base<Weight> + (subtracts ? zero_points[slot] : 0);
  }
};

// Into zeros.
template <class WeightFormat, class Weight>
CONVKIT_COLD_IN_FIRMWARE constexpr void pack_sublayer(const WeightFormat& order, const sublayer& s,
                                                      const weight_source<Weight>& from,
                                                      typename WeightFormat::weight* weights,
                                                      std::int32_t* tap_terms) {
  const auto reader_of = [&](isize f) {
    return filter_reader<Weight>(s.g, s.weights, from.weights, f,
                                 std::is_integral_v<Weight> ? from.offset(order.slot(s.g, f)) : 0);
  };
  if (!s.is_empty)
    order.pack(s.g, reader_of, from.input_zero_point + WeightFormat::input_offset, weights,
               tap_terms);
}

CONVKIT_END_DETAIL
