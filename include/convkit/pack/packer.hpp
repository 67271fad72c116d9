// Fills the sections of packed weights. It is plain constexpr C++, so it can run in the compiler.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../core/call.hpp"
#include "fixed_scaling.hpp"
#include "numbers.hpp"
#include "quantized_scaling.hpp"

CONVKIT_BEGIN_DETAIL

// What the kernels' weights lose when their zero points are subtracted later.
template <class Weight>
inline constexpr std::int32_t weight_base = std::is_same_v<Weight, std::uint8_t> ? 128 : 0;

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

struct no_scaling {
  constexpr no_scaling(const resolved_layer& /*layer*/, const quantization_fields& /*none*/,
                       bool /*has_narrow_bias*/) {}
  static constexpr std::int32_t input_zero_point() { return 0; }
};

template <class T, class Out, class Weight>
class packer {
  using format = format_of<T, Out>;
  using scaling_type =
      std::conditional_t<!format::is_integer, no_scaling,
                         std::conditional_t<is_quantized<T>, quantized_scaling<T, Weight, Out>,
                                            fixed_scaling<T, Out>>>;

 public:
  // The biases may be empty. The sizes of the arrays have been checked.
  constexpr packer(const resolved_layer& layer, const Weight* weights, bias_span<T> bias,
                   const quantization_fields& q)
      : layer_(layer), weights_(weights), bias_(bias), scaling_(layer, q, bias.holds_second()) {}

  // Must come first, and succeed.
  CONVKIT_COLD constexpr status survey() {
    if constexpr (format::is_integer) {
      const status scales = scaling_.check();
      if (!scales.ok()) return scales;
      const weight_view view = weights_of(layer_);
      for (isize f = 0; f < layer_.all_filters(); ++f) {
        if (!survey_filter(filter_reader<Weight>(layer_, view, weights_, f), f)) {
          return {status_code::accumulator_overflow,
                  "a filter's bias plus its largest possible sum overflows the accumulator"};
        }
      }
    }
    return {};
  }

  // Whether some weight needs nine bits once its zero point is gone.
  [[nodiscard]] constexpr bool has_nine_bit_weights() const { return has_nine_bit_weights_; }

  // The sections must hold zeros.
  template <class WeightFormat, class Sum>
  CONVKIT_COLD_IN_FIRMWARE constexpr void fill(
      const WeightFormat& order, const packed_layout& layout, std::uint32_t tag,
      const sections<Sum, typename WeightFormat::weight>& to) const {
    fill_header<Sum>(layout, tag, sizeof(typename WeightFormat::weight) == 1, to);
    for (isize i = 0; i < layout.tap_sets * layout.slices.count; ++i) {
      const sublayer s = slice_of(phase_with_set(layer_, i / layout.slices.count), layout.slices,
                                  i % layout.slices.count);
      const isize first = layout.first_slot(s);
      for (isize f = 0; f < s.g.all_filters(); ++f)
        fill_filter<Sum>(s, f, first + order.slot(s.g, f), layout, WeightFormat::input_offset, to);
      if (layout.is_in_place) continue;
      const isize unit = packed_layout::first_unit(s);
      pack_sublayer(order, s,
                    weight_source<Weight>{weights_, to.header->rare,
                                          to.zero_points + (format::has_zero_point ? first : 0),
                                          scaling_.input_zero_point()},
                    to.weights + unit * layout.unit_weights,
                    to.integers + layout.first_term<format>(unit));
    }
  }

 private:
  // Which of the layer's filters one of a sublayer's is. Merged phases repeat them.
  [[nodiscard]] constexpr isize filter_of(const sublayer& s, isize f) const {
    return s.first_filter + (machine::small_code ? f : f % layer_.all_filters());
  }

  // In the units of the sum.
  [[nodiscard]] constexpr auto bias(isize f) const {
    const auto i = static_cast<std::size_t>(f);
    if constexpr (format::is_integer) {
      if (bias_.size() == 0) return wide{0};
      // A 16x8 bias beyond this saturates every output anyway.
      constexpr wide limit = wide{1} << 61;
      const wide value =
          bias_.holds_second() ? value_of(bias_.second[i]) : value_of(bias_.first[i]);
      return clamped(value, -limit, limit) * (1 << number<T>::fraction);
    } else {
      return bias_.size() == 0 ? 0 : value_of(bias_.first[i]);
    }
  }

  // Returns whether the sums fit so far. Every partial sum is within the same bound, in any order
  // and with the zero points folded in.
  constexpr bool survey_filter(const filter_reader<Weight>& w, isize f) {
    const std::int32_t zero_point = scaling_.weight_zero_point(f);
    has_zero_points_ = has_zero_points_ || zero_point != 0;
    const std::int32_t input_zero = scaling_.input_zero_point();
    const wide largest_input = sizeof(T) == 2 ? 32768 + 128
                               : std::is_unsigned_v<T>
                                   ? 255
                                   : greater(127 - input_zero, input_zero + 128);
    const wide room = (sizeof(typename format::sum) == 4 ? INT32_MAX : INT64_MAX / 2) -
                      greater(bias(f), -1 - bias(f));
    // Most filters would fit with any weights, and so need not be read.
    const wide worst = capped_product(layer_.taps(), layer_.channels, 128, largest_input);
    if (std::is_same_v<Weight, std::int8_t> && zero_point == 0 && worst <= room) return true;
    wide size = 0;
    for (isize tap = 0; tap < layer_.taps(); ++tap) {
      const auto values = w.tap(tap);
      for (isize c = 0; c < layer_.channels; ++c) {
        const std::int32_t value = values[c] - zero_point;
        size += value < 0 ? -value : value;
        if (format::has_zero_point && (value < -128 || value > 127)) has_nine_bit_weights_ = true;
      }
    }
    // A zero point that is subtracted later makes the two parts of a sum larger than the whole.
    const std::int32_t later = zero_point - weight_base<Weight>;
    const wide parts = size + wide{2} * greater(later, -later) * layer_.taps() * layer_.channels;
    is_wide_ = is_wide_ || capped_product(size, largest_input) > room;
    has_wide_parts_ = has_wide_parts_ || capped_product(parts, largest_input) > room;
    return format::has_wide_totals || !(is_wide_ || (has_nine_bit_weights_ && has_wide_parts_));
  }

  constexpr void describe(packed_header& header, bool stores_bytes,
                          [[maybe_unused]] std::uint8_t* table) const {
    scaling_.describe(header);
    header.recipe.padding = static_cast<std::uint8_t>(scaling_.input_zero_point());
    header.recipe.vectorised = true;
    header.rare.has_weight_zero_points = has_nine_bit_weights_ && stores_bytes;
    header.rare.has_unsigned_weights = weight_base<Weight> != 0;
    header.rare.has_offset_weights = has_zero_points_ || weight_base<Weight> != 0;
    header.rare.needs_wide_totals = is_wide_;
    if constexpr (format::has_table) {
      using output = typename format::output;
      for (std::int32_t x = lowest_of<output>; header.recipe.has_table && x <= highest_of<output>;
           ++x)
        table[x & 0xff] = static_cast<std::uint8_t>(scaling_.table_entry(x));
    }
  }

  template <class Sum>
  CONVKIT_COLD constexpr void fill_header(const packed_layout& layout, std::uint32_t tag,
                                          [[maybe_unused]] bool stores_bytes,
                                          const parameter_sections<Sum>& to) const {
    to.header->tag = tag;
    if (layout.is_in_place) to.header->weights = weights_;
    if constexpr (format::is_integer) describe(*to.header, stores_bytes, to.table);
    // Slots without a filter need a shift that `rescaler` takes.
    for (isize i = 0; format::requantizes && i < layout.slots; ++i)
      to.integers[layout.slots + i] = 1;
  }

  // All but the weights of a sublayer's filter f.
  template <class Sum>
  CONVKIT_COLD_IN_FIRMWARE constexpr void fill_filter(const sublayer& s, isize f, isize slot,
                                                      [[maybe_unused]] const packed_layout& layout,
                                                      [[maybe_unused]] int input_offset,
                                                      const parameter_sections<Sum>& to) const {
    const isize index = filter_of(s, f);
    if constexpr (format::is_integer) {
      fill_parameters(index, slot, layout.slots, to);
      const weight_source<Weight> from{weights_, to.header->rare, to.zero_points,
                                       scaling_.input_zero_point() + input_offset};
      wide start = bias(index);
      if (from.input_zero_point != 0 && !s.is_empty)
        start -=
            from.input_zero_point * sum_of(s.g, {s.g, s.weights, weights_, f, from.offset(slot)});
      if (format::has_wide_totals && is_wide_) {
        to.wide_start[slot] = start;
      } else {
        to.start[slot] = static_cast<Sum>(start);
      }
    } else {
      to.start[slot] = static_cast<Sum>(bias(index));
    }
  }

  static constexpr wide sum_of(const geometry& g, const filter_reader<Weight>& w) {
    wide total = 0;
    for (isize tap = 0; tap < g.taps(); ++tap) total += w.tap(tap).sum(g.channels);
    return total;
  }

  template <class Sections>
  constexpr void fill_parameters(isize filter, isize slot, [[maybe_unused]] isize slots,
                                 const Sections& to) const {
    if (format::has_zero_point)
      to.zero_points[slot] =
          static_cast<std::int8_t>(scaling_.weight_zero_point(filter) - weight_base<Weight>);
    if constexpr (format::requantizes) {
      const quantized_multiplier scale = scaling_.multiplier(filter);
      if (scale.multiplier == 0) return;
      to.integers[slot] = scale.multiplier;
      to.integers[slots + slot] = -scale.shift;
      if (scale.shift >= 0) to.header->recipe.vectorised = false;
    }
  }

  const resolved_layer& layer_;
  const Weight* weights_;
  bias_span<T> bias_;
  scaling_type scaling_;
  bool has_zero_points_ = false, has_nine_bit_weights_ = false;
  bool is_wide_ = false,
       has_wide_parts_ = false;  // Whether some sum, or its parts, could overflow.
};

CONVKIT_END_DETAIL
