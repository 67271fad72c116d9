// Fills the sections of packed weights. It is plain constexpr C++, so it can run in the compiler.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../core/call.hpp"
#include "fixed_scaling.hpp"
#include "paired_scales.hpp"
#include "quantized_scaling.hpp"
#include "weight_source.hpp"

CONVKIT_BEGIN_DETAIL

struct no_scaling {
  constexpr no_scaling(const resolved_layer& /*layer*/, const quantization_fields& /*none*/,
                       bool /*has_narrow_bias*/) {}
  static constexpr std::int32_t input_zero_point() { return 0; }
};

template <class T, class Out, class Weight>
class packer {
  using format = format_of<T, Out>;
  using scaling_type = std::conditional_t<
      !format::is_integer, no_scaling,
      std::conditional_t<is_quantized<T>, quantized_scaling<T, Weight, typename format::output>,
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
      for (isize f = 0; f < layer_.all_filters(); ++f)
        found_.add(layer_, {layer_, view, weights_, f}, bias(f), scaling_.weight_zero_point(f),
                   scaling_.input_zero_point());
      if (!found_.sums_fit())
        return {status_code::accumulator_overflow,
                "a filter's bias plus its largest possible sum overflows the accumulator"};
    }
    return {};
  }

  [[nodiscard]] constexpr bool has_nine_bit_weights() const { return found_.has_nine_bit_weights; }

  // The sections must hold zeros.
  template <class WeightFormat, class Sum>
  CONVKIT_COLD_IN_FIRMWARE constexpr void fill(
      const WeightFormat& order, const packed_layout& layout, std::uint32_t tag,
      const sections<Sum, typename WeightFormat::weight>& to) const {
    fill_header<Sum>(layout, tag, is_byte<typename WeightFormat::weight>, to);
    if constexpr (WeightFormat::holds_scales) {
      if (to.header->rare.has_residual) tabulate_residual(to.header->rare, to.table);
    } else if constexpr (format::requantizes) {
      // Slots without a filter need a shift that `rescaler` takes.
      for (isize i = 0; i < layout.slots; ++i) to.integers[layout.slots + i] = 1;
    }
    for (isize i = 0; i < layout.tap_sets * layout.slices.count; ++i) {
      const sublayer s = slice_of(phase_with_set(layer_, i / layout.slices.count), layout.slices,
                                  i % layout.slices.count);
      if constexpr (WeightFormat::holds_scales) {
        fill_with_scales(order, s, layout, to);
      } else {
        fill_sublayer(order, s, layout, to);
      }
    }
  }

 private:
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

  template <class Sections>
  [[nodiscard]] constexpr weight_source<Weight> source(const Sections& to, isize first_slot) const {
    return {weights_, to.header->rare, to.zero_points + first_slot, scaling_.input_zero_point()};
  }

  template <class Sum>
  CONVKIT_COLD constexpr void fill_header(const packed_layout& layout, std::uint32_t tag,
                                          [[maybe_unused]] bool stores_bytes,
                                          const parameter_sections<Sum>& to) const {
    packed_header& header = *to.header;
    header.tag = tag;
    if (layout.is_in_place) header.weights = weights_;
    if constexpr (format::is_integer) {
      scaling_.describe(header);
      header.recipe.padding = static_cast<std::uint8_t>(scaling_.input_zero_point());
      header.recipe.vectorised = true;
      header.rare.has_weight_zero_points = found_.has_nine_bit_weights && stores_bytes;
      header.rare.has_unsigned_weights = weight_base<Weight> != 0;
      header.rare.has_offset_weights = found_.has_zero_points || weight_base<Weight> != 0;
      header.rare.needs_wide_totals = found_.sums_overflow;
    }
    if constexpr (format::has_table) {
      using output = typename format::output;
      for (std::int32_t x = lowest_of<output>; header.recipe.has_table && x <= highest_of<output>;
           ++x)
        to.table[x & 0xff] = static_cast<std::uint8_t>(scaling_.table_entry(x));
    }
  }

  template <class WeightFormat, class Sum>
  CONVKIT_INLINE constexpr void fill_sublayer(
      const WeightFormat& order, const sublayer& s, const packed_layout& layout,
      const sections<Sum, typename WeightFormat::weight>& to) const {
    const isize first = layout.first_slot(s);
    for (isize f = 0; f < s.g.all_filters(); ++f)
      fill_slot<Sum>(s, f, first + order.slot(s.g, f), layout, WeightFormat::input_offset, to);
    if (layout.is_in_place) return;
    const isize unit = packed_layout::first_unit(s);
    pack_sublayer(order, s, source(to, format::has_zero_point ? first : 0),
                  to.weights + unit * layout.unit_weights,
                  to.integers + layout.first_term<format>(unit));
  }

  template <class WeightFormat, class Sections>
  constexpr void fill_with_scales(const WeightFormat& order, const sublayer& s,
                                  const packed_layout& layout, const Sections& to) const {
    const isize first = found_.has_zero_points ? layout.first_slot(s) : 0;
    const auto filter_of = [&](isize f) {
      const isize filter = f % layer_.all_filters();  // Merged phases repeat the layer's filters.
      if (found_.has_zero_points)
        to.zero_points[first + f] = static_cast<std::int8_t>(scaling_.weight_zero_point(filter));
      const quantized_multiplier scale = scaling_.multiplier(filter);
      return whole_filter<Weight>{{s.g, s.weights, weights_, f, source(to, first).offset(f)},
                                  s.is_empty,
                                  bias(filter),
                                  {scale.multiplier, -scale.shift}};
    };
    order.pack(
        s.g, filter_of,
        layer_scales{to.header->recipe, is_quantized<T>, to.header->rare.has_weight_zero_points,
                     to.header->rare.has_plain_panels},
        to.weights + packed_layout::first_unit(s) * layout.unit_weights);
  }

  // All but the weights of a sublayer's filter f.
  template <class Sum>
  CONVKIT_COLD_IN_FIRMWARE constexpr void fill_slot(const sublayer& s, isize f, isize slot,
                                                    [[maybe_unused]] const packed_layout& layout,
                                                    [[maybe_unused]] int input_offset,
                                                    const parameter_sections<Sum>& to) const {
    // Merged phases repeat the layer's filters.
    const isize filter = s.first_filter + (machine::small_code ? f : f % layer_.all_filters());
    auto start = bias(filter);
    if constexpr (format::is_integer) {
      fill_scale(filter, slot, layout.slots, to);
      const std::int32_t input_zero = scaling_.input_zero_point() + input_offset;
      if (input_zero != 0 && !s.is_empty)
        start -=
            input_zero * sum_of(s.g, {s.g, s.weights, weights_, f, source(to, 0).offset(slot)});
      if (format::has_wide_totals && found_.sums_overflow) {
        to.wide_start[slot] = start;
        return;
      }
    }
    to.start[slot] = static_cast<Sum>(start);
  }

  template <class Sections>
  constexpr void fill_scale(isize filter, isize slot, [[maybe_unused]] isize slots,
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

  static constexpr wide sum_of(const geometry& g, const filter_reader<Weight>& w) {
    wide total = 0;
    for (isize tap = 0; tap < g.taps(); ++tap) total += w.tap(tap).sum(g.channels);
    return total;
  }

  const resolved_layer& layer_;
  const Weight* weights_;
  bias_span<T> bias_;
  scaling_type scaling_;
  weight_survey<format, Weight> found_;
};

CONVKIT_END_DETAIL
