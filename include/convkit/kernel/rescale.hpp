// Turns int32 sums into int8 values, a vector at a time, in its portable form.
#pragma once

#include <cstdint>

#include "../core/requantize.hpp"
#include "../simd/vec.hpp"

CONVKIT_BEGIN_DETAIL

// For any shifts. The results are limited to 16 bits, so that adding a zero point cannot overflow.
CONVKIT_COMPACT inline void rescale_each(std::int32_t* sums, isize rows, isize columns,
                                         const std::int32_t* multipliers,
                                         const std::int32_t* shifts, bool ties_away) {
  for (isize r = 0; r < rows; ++r) {
    for (isize c = 0; c < columns; ++c, ++sums) {
      *sums = clamped(rescale(*sums, multipliers[c], shifts[c], ties_away), INT16_MIN, INT16_MAX);
    }
  }
}

// One multiplier and right shift. Both roundings are added to the 64-bit product, whose upper word
// is then shifted.
struct lane_scale {
  std::int32_t multiplier;
  std::uint32_t rounding_low, rounding_high;
  std::int32_t shift;

  CONVKIT_INLINE static lane_scale of(std::int32_t multiplier, std::int32_t right_shift) {
    const std::uint32_t half_step = 1U << (right_shift - 1);
    return {multiplier, half_step << 31 | 1U << 30, half_step >> 1, right_shift - 1};
  }

  template <bool TiesAway>
  [[nodiscard]] CONVKIT_INLINE std::int32_t apply(std::int32_t sum) const {
    wide product = (wide{rounding_high} << 32 | rounding_low) + wide{sum} * multiplier;
    // A negative sum's sign bit is worth 2^31, just what moves its ties down.
    if (TiesAway) product -= static_cast<std::uint32_t>(sum) & 1U << 31;
    return static_cast<std::int32_t>(product >> 32) >> shift;
  }
};

// Equals the scalar `rescale`, for right shifts from 1 to 31. Targets specialise it.
template <class Vector>
class rescaler {
 public:
  CONVKIT_INLINE rescaler(const std::int32_t* multipliers, const std::int32_t* shifts) {
    repeat<Vector::lanes>([&](int i) CONVKIT_INLINE_LAMBDA {
      lanes_[i] = lane_scale::of(multipliers[i], shifts[i]);
    });
  }

  template <bool TiesAway>
  [[nodiscard]] CONVKIT_INLINE Vector apply(Vector sums) const {
    std::int32_t values[Vector::lanes];
    sums.store(values);
    repeat<Vector::lanes>([&](int i) CONVKIT_INLINE_LAMBDA {
      values[i] = lanes_[i].template apply<TiesAway>(values[i]);
    });
    return Vector::load(values);
  }

 private:
  lane_scale lanes_[Vector::lanes];
};

struct int8_range {
  std::int32_t zero_point, low, high;
};

// Where a tile's rows go. Only the last vector of a row may be partial.
struct int8_rows {
  std::int8_t* first;
  isize step, count, width;

  // Calls store(r, to) for each row.
  template <int Rows, class Store>
  CONVKIT_INLINE void each(Store store) const {
    std::int8_t* to = first;
    repeat<Rows>([&](int r) CONVKIT_INLINE_LAMBDA {
      if (r > 0 && r >= count) return;
      if (r > 0) to = opaque(to + step);
      store(r, to);
    });
  }
};

// Stores clamp(tile + zero_point, low, high). Targets specialise it.
template <class Vector>
struct narrower {
  template <int Rows, int Columns>
  CONVKIT_INLINE static void store(const Vector (&tile)[Rows][Columns], int8_range bounds,
                                   int8_rows rows) {
    constexpr isize lanes = Vector::lanes;
    const auto low = Vector::broadcast(bounds.low - bounds.zero_point);
    const auto high = Vector::broadcast(bounds.high - bounds.zero_point);
    rows.each<Rows>([&](int r, std::int8_t* to) CONVKIT_INLINE_LAMBDA {
      CONVKIT_UNROLL
      for (isize c = 0; c < Columns; ++c) {
        const Vector values =
            at_most(at_least(tile[r][c], low), high) + Vector::broadcast(bounds.zero_point);
        if (lanes == 1 || c + 1 < Columns || rows.width == Columns * lanes) {
          values.store(to + c * lanes);
        } else {
          store_first(values, to + c * lanes, rows.width - c * lanes);
        }
      }
    });
  }
};

CONVKIT_END_DETAIL
