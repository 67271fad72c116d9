// Requantisation with Helium.
#pragma once

#include <cstdint>

#include "../rescale.hpp"

#ifdef CONVKIT_HELIUM

CONVKIT_BEGIN_DETAIL

template <>
class rescaler<ints> {
 public:
  CONVKIT_INLINE rescaler(const std::int32_t* multipliers, const std::int32_t* shifts)
      : multipliers_(ints::load(multipliers).value), left_shifts_(-ints::load(shifts).value) {}

  template <bool TiesAway>
  [[nodiscard]] CONVKIT_INLINE ints apply(ints sums) const {
    int32x4_t high = vqrdmulhq_s32(sums.value, multipliers_);
    // The rounding shift sends ties up, so negative values first lose one.
    if (TiesAway) high += high >> 31;
    return {vrshlq_s32(high, left_shifts_)};
  }

 private:
  int32x4_t multipliers_, left_shifts_;
};

CONVKIT_END_DETAIL

#endif
