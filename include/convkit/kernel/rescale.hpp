// Turns int32 sums into int8 values, a vector at a time, in its portable form.
#pragma once

#include <cstdint>

#include "../simd/vec.hpp"

CONVKIT_BEGIN_DETAIL

// Equals the scalar `rescale`, for right shifts from 1 to 31. Targets specialise it.
template <class Vector>
class rescaler {
 public:
  CONVKIT_INLINE rescaler(const std::int32_t* multipliers, const std::int32_t* shifts)
      : multipliers_(multipliers), shifts_(shifts) {}

  template <bool TiesAway>
  [[nodiscard]] CONVKIT_INLINE Vector apply(Vector sums) const {
    std::int32_t lanes[Vector::lanes];
    sums.store(lanes);
    CONVKIT_UNROLL
    for (int i = 0; i < Vector::lanes; ++i) {
      auto high = static_cast<std::int32_t>((wide{lanes[i]} * multipliers_[i] + (1 << 30)) >> 31);
      if (TiesAway) high += high >> 31;
      lanes[i] = ((high >> (shifts_[i] - 1)) + 1) >> 1;
    }
    return Vector::load(lanes);
  }

 private:
  const std::int32_t* multipliers_;
  const std::int32_t* shifts_;
};

struct int8_range {
  std::int32_t zero_point, low, high;
};

// Stores the first `width` of clamp(row + zero_point, low, high). Only the last vector may be
// partial. Targets specialise it.
template <class Vector>
struct narrower {
  template <int Columns>
  CONVKIT_INLINE static void store(const Vector (&row)[Columns], int8_range bounds, std::int8_t* to,
                                   isize width) {
    const auto low = Vector::broadcast(bounds.low - bounds.zero_point);
    const auto high = Vector::broadcast(bounds.high - bounds.zero_point);
    CONVKIT_UNROLL
    for (isize c = 0; c < Columns; ++c) {
      const Vector values =
          at_most(at_least(row[c], low), high) + Vector::broadcast(bounds.zero_point);
      if (Vector::lanes == 1 || c + 1 < Columns || width == Columns * Vector::lanes) {
        values.store(to + c * Vector::lanes);
      } else {
        store_first(values, to + c * Vector::lanes, width - c * Vector::lanes);
      }
    }
  }
};

CONVKIT_END_DETAIL
