// How large some real values are. A size is the bits of a float without its sign, so sizes order as
// magnitudes do, with infinity and then NaN above them all, under -ffast-math too.
#pragma once

#include <cstdint>

#include "../../simd/vec.hpp"

CONVKIT_BEGIN_DETAIL

using size_bits = std::uint32_t;

// What doubling a normal number adds to its size.
inline constexpr size_bits octave = 1U << 23;
inline constexpr size_bits infinite_size = 255 * octave;

CONVKIT_INLINE constexpr size_bits size_of(float value) { return bits_of(value) & 0x7fffffffU; }

CONVKIT_INLINE size_bits largest_lane(vec<float> values) {
  float lanes[vec<float>::lanes];
  values.store(lanes);
  size_bits largest = 0;
  for (const float lane : lanes) largest = greater(largest, size_of(lane));
  return largest;
}

// The size of the largest of `count` values, which lie `step` apart.
template <class Input>
CONVKIT_INLINE size_bits largest_size(const Input* from, isize count, isize step) {
  using vector = vec<float>;
  if (vector::lanes == 1 || step != 1 || count < vector::lanes) {
    size_bits largest = 0;
    for (isize i = 0; i < count; ++i) largest = greater(largest, size_of(from[i * step]));
    return largest;
  }
  vector largest = magnitude(vector::load(from + count - vector::lanes));
  vector zero_or_nan = vector::broadcast(0);  // A maximum may forget a NaN.
  for (isize i = 0; i + vector::lanes < count; i += vector::lanes) {
    const vector x = vector::load(from + i);
    largest = at_least(largest, magnitude(x));
    zero_or_nan = multiply_add(zero_or_nan, x, 0);
  }
  return largest_lane(largest + zero_or_nan);
}

// Whether any of them is at least that size. The first usually is.
template <class Input>
CONVKIT_INLINE bool any_reaches(const Input* from, isize count, isize step, size_bits size) {
  if (__builtin_expect(size_of(*from) >= size, 1)) return true;
  if (vec<float>::lanes > 1 && step == 1) return largest_size(from, count, 1) >= size;
  for (isize i = 1; i < count; ++i) {
    if (size_of(from[i * step]) >= size) return true;
  }
  return false;
}

// A size that none of the values added exceeds, for one multiply-add a vector: the root of a sum of
// their squares.
class size_bound {
  using vector = vec<float>;
  static constexpr isize lanes = vector::lanes;

 public:
  template <class Input>
  CONVKIT_INLINE void add(const Input* from, isize count) {
    const Input* const end = from + count;
    if (count < lanes) {
      square(0, load_up_to(as<float>{}, from, count));
      return;
    }
    for (isize left = count / (4 * lanes); left > 0; --left, from += 4 * lanes)
      repeat<4>([&](int i) CONVKIT_INLINE_LAMBDA { square(i, vector::load(from + i * lanes)); });
    repeat<3>([&](int i) CONVKIT_INLINE_LAMBDA {
      if (end - from > (i + 1) * lanes) square(i, vector::load(from + i * lanes));
    });
    if (from != end) square(3, vector::load(end - lanes));
  }

  // That of infinity, or more, if the squares overflow.
  [[nodiscard]] CONVKIT_INLINE size_bits size() const {
    const size_bits squared = largest_lane(sums_[0] + sums_[1] + (sums_[2] + sums_[3]));
    return squared >= infinite_size ? squared : (squared + size_of(1)) / 2;
  }

 private:
  CONVKIT_INLINE void square(int i, vector x) { sums_[i] = multiply_add(sums_[i], x, x); }

  // The start covers the squares that underflow.
  vector sums_[4]{vector::broadcast(0x1p-120F), vector::broadcast(0x1p-120F),
                  vector::broadcast(0x1p-120F), vector::broadcast(0x1p-120F)};
};

CONVKIT_END_DETAIL
