// Fills the sections of packed weights. It is plain constexpr C++, so it can run in the compiler.
#pragma once

#include <cstdint>
#include <type_traits>

#include "numbers.hpp"
#include "scaling.hpp"
#include "sections.hpp"

CONVKIT_BEGIN_DETAIL

template <class T, class Out>
class packer {
  using traits = numbers<T, Out>;
  using format = typename traits::format;
  using scaling =
      std::conditional_t<traits::is_quantized, quantized_scaling<typename format::output>,
                         fixed_scaling<traits>>;

 public:
  // The biases may be empty. The sizes of the arrays have been checked.
  constexpr packer(const geometry& g, const T* all_weights,
                   span<const typename traits::bias> all_biases, const quantization_fields& q)
      : g_(g), weights_(all_weights), bias_(all_biases), scaling_(g, q) {}

  [[nodiscard]] constexpr status check() const {
    if constexpr (format::is_integer) {
      const status scales = scaling_.check();
      if (!scales.ok()) return scales;
      for (isize f = 0; f < g_.all_filters(); ++f) {
        if (!sum_fits(f)) {
          return {status_code::accumulator_overflow,
                  "a filter's bias plus its largest possible sum overflows the accumulator"};
        }
      }
    }
    return {};
  }

  // The sections must hold zeros.
  template <class Engine, class Sum, class Weight>
  constexpr void fill(const Engine& engine, std::uint32_t tag,
                      const sections<Sum, Weight>& to) const {
    using form = typename Engine::form;
    const packed_layout layout(engine, g_);
    integer_stage stage{};
    if constexpr (format::is_integer) stage = scaling_.stage();
    const std::int32_t zero_point = stage.input_zero_point + form::input_offset;
    for (isize f = 0; f < g_.all_filters(); ++f) {
      to.start[form::slot(g_, f)] = static_cast<Sum>(start(f, zero_point));
      engine.order().pack(g_, f, filter(g_, weights_, f), zero_point, to.weights,
                          to.integers + layout.tap_terms());
    }
    if constexpr (format::requantizes) {
      stage.vectorised = fill_multipliers<form>(to.integers, layout.shifts());
      for (std::int32_t i = 0; i < layout.sizes().table; ++i) {
        to.table[i] = static_cast<std::int8_t>(scaling_.activated(i - 128));
      }
    }
    *to.header = {0, tag, stage};
  }

 private:
  // In the units of the sum.
  [[nodiscard]] constexpr auto bias(isize f) const {
    const auto value = bias_.empty() ? 0 : value_of(bias_.data()[f]);
    if constexpr (format::is_integer) {
      return value * (wide{1} << traits::fraction);
    } else {
      return value;
    }
  }

  template <class Term>
  [[nodiscard]] constexpr wide sum_over_filter(isize f, Term term) const {
    const filter w(g_, weights_, f);
    wide total = 0;
    for (isize tap = 0; tap < g_.taps(); ++tap) {
      for (isize c = 0; c < g_.channels; ++c) total += term(w(tap, c));
    }
    return total;
  }

  [[nodiscard]] constexpr auto start(isize f, [[maybe_unused]] std::int32_t zero_point) const {
    if constexpr (format::has_zero_point) {
      if (zero_point != 0)
        return bias(f) - zero_point * sum_over_filter(f, [](auto w) { return w; });
    }
    return bias(f);
  }

  // Every partial sum is also within this bound, in any order and with the zero point folded in.
  [[nodiscard]] constexpr bool sum_fits(isize f) const {
    constexpr bool is_narrow = sizeof(T) == 1;
    const std::int8_t zero_point = scaling_.stage().input_zero_point;
    const wide largest_input = is_narrow ? greater(127 - zero_point, zero_point + 128) : 32768;
    const wide room = (is_narrow ? INT32_MAX : INT64_MAX / 2) - greater(bias(f), -1 - bias(f));
    const wide weights = sum_over_filter(f, [](std::int32_t w) { return greater(w, -w); });
    return room >= 0 && weights <= room / largest_input;
  }

  // Returns whether every shift is to the right.
  template <class Form>
  constexpr bool fill_multipliers(std::int32_t* multipliers, isize slots) const {
    std::int32_t* const right_shifts = multipliers + slots;
    for (isize slot = 0; slot < slots; ++slot) right_shifts[slot] = 1;
    bool all_right = true;
    for (isize f = 0; f < g_.all_filters(); ++f) {
      const quantized_multiplier scale = scaling_.multiplier(f);
      if (scale.multiplier == 0) continue;
      multipliers[Form::slot(g_, f)] = scale.multiplier;
      right_shifts[Form::slot(g_, f)] = -scale.shift;
      all_right = all_right && scale.shift < 0;
    }
    return all_right;
  }

  const geometry& g_;
  const T* weights_;
  span<const typename traits::bias> bias_;
  scaling scaling_;
};

CONVKIT_END_DETAIL
