// Softmax and its logarithm. Integers round as in TensorFlow Lite Micro, but their sums have 64
// bits.
#pragma once

#include <cstdint>

#include "fixed_math.hpp"
#include "functions.hpp"
#include "lines.hpp"
#include "unary.hpp"

CONVKIT_BEGIN_OPERATORS

template <bool IsLog = false>
struct real_softmax {
  float beta;

  CONVKIT_INLINE void apply(const float* from, float* to, isize length) const {
    using vector = vec<float>;
    const auto value = [&](isize at) { return load_up_to(as<float>{}, from + at, length - at); };
    const vector largest =
        all(fold_lanes(length, *from, value, [](vector a, vector b) { return at_least(a, b); }));
    const auto power = [&](isize at) {
      return decay(magnitude((largest - value(at)) * all(beta)));
    };
    const float sum = sum_lanes(length, power);
    const vector share = IsLog ? log_of(all(sum)) : all(1 / sum);
    for (isize at = 0; at < length; at += vector::lanes)
      store_up_to(IsLog ? value(at) - largest - share : power(at) * share, to + at, length - at);
  }
};

template <class Integer>
CONVKIT_INLINE std::int32_t largest_of(const Integer* from, isize count) {
  using vector = vec<std::int32_t>;
  std::int32_t largest = lowest_of<Integer>;
  isize at = 0;
  if (vector::lanes > 1 && count >= isize{2} * vector::lanes) {
    vector most = vector::broadcast(largest);
    for (; at + vector::lanes <= count; at += vector::lanes)
      most = at_least(most, vector::load(from + at));
    std::int32_t lanes[vector::lanes];
    most.store(lanes);
    for (const std::int32_t lane : lanes) largest = greater(largest, lane);
  }
  for (; at < count; ++at) largest = greater(largest, from[at]);
  return largest;
}

// The output's whole range stands for 0 to 1.
struct byte_softmax {
  // 2^31 times the exponential of an input that is 0, 1, 2... below the largest. The last
  // serves for all that are lower still.
  const std::int32_t* powers;
  std::int32_t last;

  template <class From, class To>
  CONVKIT_INLINE void apply(const From* from, To* to, isize length) const {
    const std::int32_t largest = largest_of(from, length);
    const auto power = [&](isize i) { return powers[lesser(largest - from[i], last)]; };
    std::uint64_t sum = 0;
    for (isize i = 0; i < length; ++i) sum += (static_cast<std::uint32_t>(power(i)) + 2048) >> 12;
    const normalised total(sum);
    const int shift = total.exponent + 12 - (is_byte<To> ? 8 : 16);
    // Past a shift of 31, every share is below a half.
    const auto share = lane_scale::of<rounding::ties_up>(
        shift > 31 ? 0 : reciprocal_of(total.mantissa), lesser(shift, 31));
    for (isize i = 0; i < length; ++i)
      to[i] = static_cast<To>(
          lesser(share.apply<rounding::ties_up>(power(i)) + lowest_of<To>, highest_of<To>));
  }
};

// The output's highest value stands for 0, and a step for a sixteenth.
struct byte_log_softmax {
  // As in `byte_softmax`, and 2^26 times each of the 256 distances.
  const std::int32_t* powers;
  std::int32_t last;
  const std::int32_t* distances;

  template <class Byte>
  CONVKIT_INLINE void apply(const Byte* from, Byte* to, isize length) const {
    const std::int32_t largest = largest_of(from, length);
    wide sum = 0;
    for (isize i = 0; i < length; ++i)
      sum += (static_cast<std::uint32_t>(powers[lesser(largest - from[i], last)]) + 2048) >> 12;
    // A sum too large for 32 bits is halved, which is worth log(2) each time.
    wide log = 0;
    for (; sum > INT32_MAX; sum >>= 1) log += 46516320;
    log += logarithm_of(static_cast<std::int32_t>(sum));
    for (isize i = 0; i < length; ++i) {
      const std::int32_t below = shifted_away(log + distances[largest - from[i]], 22);
      to[i] = static_cast<Byte>(highest_of<Byte> - clamped(below, 0, 255));
    }
  }
};

// Each curve is 2^15 times its function.
struct interpolated_softmax {
  interpolated exponential;  // From -10 to 0.
  interpolated reciprocal;   // From 1 to 2.
  scale_factor factor;       // Takes a unit of the input to 65535ths of the first curve.

  CONVKIT_INLINE void apply(const std::int16_t* from, std::int16_t* to, isize length) const {
    const std::int32_t largest = largest_of(from, length);
    // For a value that is not positive, both roundings of `rescale` are one addition.
    const int bits = 31 + factor.shift;
    const std::int64_t nudge = (std::int64_t{1} << (bits - 1)) - (factor.shift > 0 ? 1 << 30 : 0);
    std::uint64_t sum = 0;
    for (isize i = 0; i < length; ++i) {
      const std::int64_t below =
          (std::int64_t{from[i] - largest} * factor.multiplier + nudge) >> bits;
      const std::int32_t power =
          exponential.height(static_cast<std::int32_t>(greater(below + 65535, 0)));
      to[i] = static_cast<std::int16_t>(power);
      sum += static_cast<std::uint32_t>(power);
    }
    const normalised total(sum);
    const std::int32_t share =
        reciprocal.height(lesser((total.mantissa - (1 << 30) + (1 << 13)) >> 14, 65535));
    const int shift = lesser(total.exponent, 31);
    using vector = vec<std::int32_t>;
    isize i = 0;
    if (vector::lanes > 1 && length >= vector::lanes) {
      const auto scale = uniform_scale({share << 16, shift}).vectorised();
      for (; i + vector::lanes <= length; i += vector::lanes)
        at_most(scale.apply(vector::load(to + i) << 15), vector::broadcast(INT16_MAX))
            .store(to + i);
    }
    for (; i < length; ++i)
      to[i] = static_cast<std::int16_t>(
          lesser((to[i] * share + (1 << (shift - 1))) >> shift, INT16_MAX));
  }
};

CONVKIT_END_OPERATORS
