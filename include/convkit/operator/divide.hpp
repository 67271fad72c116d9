// The division that ends an average.
#pragma once

#include <cstdint>

#include "common.hpp"

CONVKIT_BEGIN_OPERATORS

// Divides sums of `count` values of T by that count. An integer rounds its ties away from zero.
//
// A vector is multiplied by m / 2^32, the least such fraction above 1 / count, and rounded with
// ties up. The excess carries a tie away from zero. It moves no other quotient past a half while
// |sum| * count is below 2^31.
template <class T>
class divisor {
  using vector = vec<std::int32_t>;
  static constexpr std::int32_t most_multiplied = is_byte<T> ? 2901 : 255;

 public:
  CONVKIT_INLINE explicit divisor(isize count)
      : count_(static_cast<std::int32_t>(count)),
        left_shift_(count < 3 ? 2 : 0),  // So that m is below 2^31.
        reciprocal_(reciprocal_of(static_cast<std::uint32_t>(count) << left_shift_)) {}

  [[nodiscard]] CONVKIT_INLINE vector mean_of(vector sums) const {
    if (vector::lanes > 1 && count_ <= most_multiplied)
      return reciprocal_.apply(sums << left_shift_);
    std::int32_t values[vector::lanes];
    sums.store(values);
    CONVKIT_NO_UNROLL
    for (std::int32_t& value : values)
      value = (value + (value < 0 ? -count_ : count_) / 2) / count_;
    return vector::load(values);
  }

 private:
  CONVKIT_INLINE static rescaler<rounding::once> reciprocal_of(std::uint32_t count) {
    const uniform_scale factor({static_cast<std::int32_t>((0 - count) / count + 2), 1});
    return {factor.multipliers, factor.shifts};
  }

  std::int32_t count_, left_shift_;
  rescaler<rounding::once> reciprocal_;
};

template <>
class divisor<float> {
 public:
  CONVKIT_INLINE explicit divisor(isize count) : count_(static_cast<float>(count)) {}

  [[nodiscard]] CONVKIT_INLINE vec<float> mean_of(vec<float> sums) const {
    return sums / vec<float>::broadcast(count_);
  }

 private:
  float count_;
};

template <>
class divisor<half> : public divisor<float> {
  using divisor<float>::divisor;
};

CONVKIT_END_OPERATORS
