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

// Where a tile's rows go. Only the last vector of a row may be partial.
struct int8_rows {
  std::int8_t* first;
  isize step, count, width;

  // Calls store(r, to) for each row.
  template <int Rows, class Store>
  CONVKIT_INLINE void each(Store store) const {
    std::int8_t* to = first;
    CONVKIT_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if (r > 0 && r >= count) break;
      if (r > 0) to = opaque(to + step);
      store(r, to);
    }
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
