// Requantisation with Helium.
#pragma once

#include <cstdint>

#include "../epilogue/rescale.hpp"

#ifdef CONVKIT_HELIUM

CONVKIT_BEGIN_DETAIL

template <rounding How>
class rescaler<How, ints> {
 public:
  CONVKIT_INLINE rescaler(const std::int32_t* multipliers, const std::int32_t* shifts)
      : multipliers_(ints::load(multipliers).value), left_shifts_(-ints::load(shifts).value) {}

  [[nodiscard]] CONVKIT_INLINE ints apply(ints sums) const {
    int32x4_t high = How == rounding::once ? vqdmulhq_s32(sums.value, multipliers_)
                                           : vqrdmulhq_s32(sums.value, multipliers_);
    // The rounding shift sends ties up, so negative values first lose one.
    if (How == rounding::ties_away) high += high >> 31;
    return {vrshlq_s32(high, left_shifts_)};
  }

 private:
  int32x4_t multipliers_, left_shifts_;
};

CONVKIT_END_DETAIL

#endif
