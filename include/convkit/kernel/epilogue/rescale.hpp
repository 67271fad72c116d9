// Turns int32 sums into quantised values, a vector at a time, in its portable form.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../../core/requantize.hpp"
#include "../../simd/vec.hpp"

CONVKIT_BEGIN_DETAIL

// One multiplier and right shift. The roundings are added to the 64-bit product, whose upper word
// is then shifted.
struct lane_scale {
  std::int32_t multiplier;
  std::uint32_t rounding_low, rounding_high;
  std::int32_t shift;

  template <rounding How>
  CONVKIT_INLINE static lane_scale of(std::int32_t multiplier, std::int32_t right_shift) {
    const std::uint32_t half_step = 1U << (right_shift - 1);
    return {multiplier, half_step << 31 | (How == rounding::once ? 0 : 1U << 30), half_step >> 1,
            right_shift - 1};
  }

  template <rounding How>
  [[nodiscard]] CONVKIT_INLINE std::int32_t apply(std::int32_t sum) const {
    wide product = (wide{rounding_high} << 32 | rounding_low) + wide{sum} * multiplier;
    // A negative sum's sign bit is worth 2^31, just what moves its ties down.
    if (How == rounding::ties_away) product -= static_cast<std::uint32_t>(sum) & 1U << 31;
    return static_cast<std::int32_t>(product >> 32) >> shift;
  }
};

// Equals `rescale` or `rescale_once`, for right shifts from 1 to 31. It reads a whole vector of
// multipliers and of shifts. Targets specialise it.
template <rounding How, class Vector = vec<std::int32_t>>
class rescaler {
 public:
  CONVKIT_INLINE rescaler(const std::int32_t* multipliers, const std::int32_t* shifts) {
    repeat<Vector::lanes>([&](int i) CONVKIT_INLINE_LAMBDA {
      lanes_[i] = lane_scale::of<How>(multipliers[i], shifts[i]);
    });
  }

  [[nodiscard]] CONVKIT_INLINE Vector apply(Vector sums) const {
    std::int32_t values[Vector::lanes];
    sums.store(values);
    repeat<Vector::lanes>(
        [&](int i) CONVKIT_INLINE_LAMBDA { values[i] = lanes_[i].template apply<How>(values[i]); });
    return Vector::load(values);
  }

 private:
  lane_scale lanes_[Vector::lanes];
};

struct integer_range {
  std::int32_t zero_point, low, high;

  // The same range of bytes, with the top bit of an unsigned one flipped.
  template <class Byte>
  [[nodiscard]] CONVKIT_INLINE integer_range as_signed() const {
    constexpr int offset = std::is_signed_v<Byte> ? 0 : 128;
    return {zero_point - offset, low - offset, high - offset};
  }

  // clamp(levels + zero_point), in an order that cannot overflow.
  template <class Vector>
  [[nodiscard]] CONVKIT_INLINE Vector place(Vector levels) const {
    return at_most(at_least(levels, Vector::broadcast(low - zero_point)),
                   Vector::broadcast(high - zero_point)) +
           Vector::broadcast(zero_point);
  }
};

// Whether the first of `rows` rows may be stored as `length` values, since what lies beyond its
// width is then the rows that follow.
CONVKIT_INLINE constexpr bool runs_on(isize step, isize width, isize rows, isize length) {
  return !machine::small_code && step == width && rows * width >= length;
}

// Where a tile's rows go. Only the last vector of a row may be partial or empty.
template <class Output>
struct output_rows {
  Output* first;
  isize step, count, width;

  // Calls store(r, to) for each row.
  template <int Rows, class Store>
  CONVKIT_INLINE void each(Store store) const {
    Output* to = first;
    repeat<Rows>([&](int r) CONVKIT_INLINE_LAMBDA {
      if (r > 0 && r >= count) return;
      if (r > 0) to = opaque(to + step);
      store(r, to);
    });
  }
};

// Stores clamp(tile + zero_point, low, high) in narrower integers. Targets specialise it for bytes.
template <class Vector, bool ToBytes>
struct narrower {
  template <int Rows, int Vectors, class Output>
  CONVKIT_INLINE static void store(const Vector (&tile)[Rows][Vectors], integer_range bounds,
                                   output_rows<Output> rows) {
    constexpr isize lanes = Vector::lanes;
    rows.template each<Rows>([&](int r, Output* to) CONVKIT_INLINE_LAMBDA {
      repeat<Vectors>([&](int v) CONVKIT_INLINE_LAMBDA {
        const Vector values = bounds.place(tile[r][v]);
        if (lanes == 1 || v + 1 < Vectors || rows.width == Vectors * lanes) {
          values.store(to + v * lanes);
        } else {
          store_first(values, to + v * lanes, rows.width - v * lanes);
        }
      });
    });
  }
};

CONVKIT_END_DETAIL
