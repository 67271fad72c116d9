// Reads one filter of the caller's weights, in any of the three orders.
#pragma once

#include <cstdint>

#include "../../core/fixed_point.hpp"
#include "../../core/geometry.hpp"
#include "../../simd/vec.hpp"

CONVKIT_BEGIN_DETAIL

constexpr float value_of(float x) { return x; }
constexpr float value_of(half x) { return x; }
constexpr std::int32_t value_of(std::int8_t x) { return x; }
constexpr std::int32_t value_of(std::int32_t x) { return x; }
template <class Raw, int Fraction>
constexpr std::int32_t value_of(fixed_point<Raw, Fraction> x) {
  return x.raw();
}

template <class T>
class filter {
 public:
  constexpr filter(const geometry& g, const T* all_weights, isize index)
      : first_(all_weights + (g.weight_layout == hwio ? index : index * g.taps() * g.channels)),
        tap_step_(g.weight_layout == oihw   ? 1
                  : g.weight_layout == ohwi ? g.channels
                                            : g.channels * g.all_filters()),
        channel_step_(g.weight_layout == oihw   ? g.taps()
                      : g.weight_layout == ohwi ? 1
                                                : g.all_filters()) {}

  // Taps are numbered row by row.
  constexpr auto operator()(isize tap, isize channel) const {
    return value_of(first_[tap * tap_step_ + channel * channel_step_]);
  }

 private:
  const T* first_;
  isize tap_step_, channel_step_;
};

CONVKIT_END_DETAIL
