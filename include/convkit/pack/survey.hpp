// Reads an integer layer's weights before they are packed, to see how large its sums can be.
#pragma once

#include <cstdint>
#include <type_traits>

#include "numbers.hpp"
#include "weight_view.hpp"

CONVKIT_BEGIN_DETAIL

// What the kernels' weights lose when their zero points are subtracted later.
template <class Weight>
inline constexpr std::int32_t weight_base = std::is_same_v<Weight, std::uint8_t> ? 128 : 0;

// Each flag holds if it does for any filter so far.
template <class Format, class Weight>
struct weight_survey {
  bool has_zero_points = false;
  bool has_nine_bit_weights = false;  // Once their zero points are gone.
  bool sums_overflow = false;
  // A zero point that is subtracted later makes the two parts of a sum larger than the whole.
  bool parts_overflow = false;

  [[nodiscard]] constexpr bool sums_fit() const {
    return Format::has_wide_totals || !(sums_overflow || (has_nine_bit_weights && parts_overflow));
  }

  // Every partial sum is within the same bound, in any order and with the zero points folded in.
  constexpr void add(const geometry& g, const filter_reader<Weight>& w, wide bias,
                     std::int32_t zero_point, std::int32_t input_zero_point) {
    has_zero_points = has_zero_points || zero_point != 0;
    const wide input = largest_input(input_zero_point);
    const wide room = largest_sum - greater(bias, -1 - bias);
    // Most filters would fit with any weights, and so need not be read.
    const wide worst = capped_product(g.taps(), g.channels, 128, input);
    if (std::is_same_v<Weight, std::int8_t> && zero_point == 0 && worst <= room) return;
    const wide size = size_of(g, w, zero_point);
    const std::int32_t later = zero_point - weight_base<Weight>;
    const wide parts = size + wide{2} * greater(later, -later) * g.taps() * g.channels;
    sums_overflow = sums_overflow || capped_product(size, input) > room;
    parts_overflow = parts_overflow || capped_product(parts, input) > room;
  }

 private:
  static constexpr wide largest_sum =
      std::is_same_v<typename Format::sum, std::int32_t> ? INT32_MAX : INT64_MAX / 2;

  static constexpr wide largest_input(std::int32_t zero_point) {
    using input = typename Format::input;
    if (std::is_same_v<input, std::int16_t>) return 32768 + 128;  // Kernels may offset it.
    return std::is_unsigned_v<input> ? 255 : greater(127 - zero_point, zero_point + 128);
  }

  // The sum of the weights' magnitudes.
  constexpr wide size_of(const geometry& g, const filter_reader<Weight>& w,
                         std::int32_t zero_point) {
    wide size = 0;
    for (isize tap = 0; tap < g.taps(); ++tap) {
      const auto values = w.tap(tap);
      for (isize c = 0; c < g.channels; ++c) {
        const std::int32_t value = values[c] - zero_point;
        size += value < 0 ? -value : value;
        if (Format::has_zero_point && (value < -128 || value > 127)) has_nine_bit_weights = true;
      }
    }
    return size;
  }
};

CONVKIT_END_DETAIL
