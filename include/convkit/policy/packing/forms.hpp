// The orders in which engines keep plain, untransformed weights.
//
// A form is a type with:
//   weight, input_offset, id()
//   sizes(geometry)               how many slots, tap terms and weights it stores
//   slot(geometry, filter)        the filter's index in the arrays of parameters
//   pack(geometry, index, filter, zero_point, weights, tap_terms)
// The forms here also give locate(geometry, filter), for engines that pick out single weights.
#pragma once

#include <cstdint>

#include "filter.hpp"
#include "panels.hpp"

CONVKIT_BEGIN_DETAIL

struct form_sizes {
  wide slots, tap_terms, weights;
};

// Finds the weights of one filter, which come `Depth` at a time, `width` filters side by side.
template <int Depth>
struct locator {
  isize first, tap_length, width;

  constexpr isize operator()(isize tap, isize channel) const {
    const isize k = tap * tap_length + channel;
    return first + k / Depth * Depth * width + k % Depth;
  }
};

// [panel][tap and channel][filter]. With PerTap, each tap starts a new step, so that a kernel can
// skip the taps in the padding; their terms are what that takes out of the sum.
template <class Dot, bool PerTap>
struct matrix_form {
  using weight = typename Dot::weight;
  static constexpr isize id() { return Dot::ways > 1 ? 0 : PerTap && Dot::depth > 1 ? 1 : 2; }
  static constexpr int input_offset = Dot::input_offset;

  static constexpr isize tap_length(const geometry& g) {
    return PerTap ? round_up(g.channels, Dot::depth) : g.channels;
  }
  static constexpr wide filter_length(const geometry& g) {
    return round_up(wide{g.taps()} * tap_length(g), Dot::depth);
  }
  // A pointwise layer has the same form either way.
  static constexpr bool has_tap_terms(const geometry& g) {
    return std::is_same_v<typename Dot::input, std::int8_t> && (PerTap || g.taps() == 1);
  }

  static constexpr form_sizes sizes(const geometry& g) {
    const wide slots = panels<Dot>(g).slots();
    return {slots, has_tap_terms(g) ? capped_product(slots, g.taps()) : 0,
            capped_product(slots / Dot::ways, filter_length(g))};
  }

  static constexpr isize slot(const geometry& g, isize filter) {
    return panels<Dot>(g).slot(filter);
  }

  static constexpr locator<Dot::depth> locate(const geometry& g, isize filter) {
    const panel home = panels<Dot>(g).holding(filter);
    return {home.slot / Dot::ways * static_cast<isize>(filter_length(g)) +
                (filter - home.filter) * Dot::depth,
            tap_length(g), home.width / Dot::ways};
  }

  template <class Filter>
  static constexpr void pack(const geometry& g, isize index, const Filter& w,
                             std::int32_t zero_point, weight* weights, std::int32_t* tap_terms) {
    const auto position = locate(g, index);
    const auto slots = static_cast<isize>(panels<Dot>(g).slots());
    for (isize tap = 0; tap < g.taps(); ++tap) {
      std::int32_t term = 0;
      for (isize c = 0; c < g.channels; ++c) {
        const auto value = w(tap, c);
        weights[position(tap, c)] = static_cast<weight>(value);
        if constexpr (std::is_same_v<typename Dot::input, std::int8_t>) term += zero_point * value;
      }
      if (has_tap_terms(g)) tap_terms[tap * slots + slot(g, index)] = term;
    }
  }
};

template <class Form>
struct located_form {
  static constexpr int input_offset = 0;

  template <class Filter, class Weight>
  static constexpr void pack(const geometry& g, isize index, const Filter& w,
                             std::int32_t /*zero_point*/, Weight* weights,
                             std::int32_t* /*tap_terms*/) {
    const auto position = Form::locate(g, index);
    for (isize tap = 0; tap < g.taps(); ++tap) {
      for (isize c = 0; c < g.channels; ++c) weights[position(tap, c)] = Form::encode(w(tap, c));
    }
  }
};

// [filter within its group][tap][group], for one channel per group.
template <class Format>
struct depthwise_form : located_form<depthwise_form<Format>> {
  using lanes = lanewise<typename Format::input, typename Format::sum>;
  using weight = typename lanes::weight;
  static constexpr isize id() { return 3; }

  static constexpr isize row_length(const geometry& g) {
    return round_up(g.groups, Format::lanes * lanes::columns);
  }
  static constexpr form_sizes sizes(const geometry& g) {
    const wide slots = wide{row_length(g)} * g.filters;
    return {slots, 0, capped_product(slots, g.taps())};
  }
  static constexpr isize slot(const geometry& g, isize filter) {
    return filter % g.filters * row_length(g) + filter / g.filters;
  }
  static constexpr locator<1> locate(const geometry& g, isize filter) {
    return {filter % g.filters * g.taps() * row_length(g) + filter / g.filters, 1, row_length(g)};
  }
  template <class Value>
  static constexpr weight encode(Value value) {
    return lanes::encode(value);
  }
};

// [filter][tap][channel], in the input's own type.
template <class Format>
struct plain_form : located_form<plain_form<Format>> {
  using weight = typename Format::input;
  static constexpr isize id() { return 4; }

  static constexpr form_sizes sizes(const geometry& g) {
    return {g.all_filters() + Format::lanes - 1, 0, g.weight_count()};
  }
  static constexpr isize slot(const geometry& /*g*/, isize filter) { return filter; }
  static constexpr locator<1> locate(const geometry& g, isize filter) {
    return {filter * g.taps() * g.channels, g.channels, 1};
  }
  template <class Value>
  static constexpr weight encode(Value value) {
    return static_cast<weight>(value);
  }
};

CONVKIT_END_DETAIL
