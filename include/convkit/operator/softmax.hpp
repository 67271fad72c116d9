// Softmax. Integers round as in TensorFlow Lite Micro, but their sums have 64 bits.
#pragma once

#include <cstdint>

#include "../kernel/epilogue/activate.hpp"
#include "part.hpp"

CONVKIT_BEGIN_OPERATORS

// Calls apply(from, to, length) for each run of `length` values, on a copy of `function`, which no
// output can alias.
template <class Function, class From, class To>
CONVKIT_NOINLINE status softmax(const Function& function, span<const From> from, span<To> to,
                                isize length) {
  const auto size = static_cast<isize>(from.size());
  const status result = check_tensors(from, size, to, size);
  const Function copy = function;
  for (isize first = 0; result.ok() && length > 0 && first + length <= size; first += length)
    copy.apply(from.data() + first, to.data() + first, length);
  return result;
}

// Along each line, for views or parts.
template <class Function, class From, class To, class... Part>
CONVKIT_NOINLINE status softmax(const Function& function, From from, To to, extent e,
                                Part... part) {
  return apply_to_lines(function, from, to, e, e.channels, in_place::never, part...);
}

// Combines `start` and the first `count` values of term(at), a vector at a time and then by lane.
template <class Term, class Combine>
CONVKIT_INLINE float fold_lanes(isize count, float start, Term term, Combine combine) {
  constexpr isize lanes = vec<float>::lanes;
  vec<float> folded = all(start);
  for (isize at = 0; at < count; at += lanes) {
    vec<float> next = term(at);
    if (count - at < lanes) {
      float last[lanes];
      next.store(last);
      for (isize i = count - at; i < lanes; ++i) last[i] = start;
      next = vec<float>::load(last);
    }
    folded = combine(folded, next);
  }
  float values[lanes];
  folded.store(values);
  for (isize i = 1; i < lesser(lanes, count); ++i) folded = combine(folded, all(values[i]));
  folded.store(values);
  return values[0];
}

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
    const vector scale =
        all(1 / fold_lanes(length, 0, power, [](vector a, vector b) { return a + b; }));
    for (isize at = 0; at < length; at += vector::lanes)
      store_up_to(power(at) * scale, to + at, length - at);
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

// A positive number as mantissa * 2^(exponent - 30), with the mantissa's bit 30 set.
struct normalised {
  int exponent;
  std::int32_t mantissa;

  CONVKIT_INLINE explicit normalised(std::uint64_t value)
      : exponent(63 - __builtin_clzll(value)),
        mantissa(static_cast<std::int32_t>(value << (63 - exponent) >> 33)) {}
};

// 2^61 / mantissa, saturated, by three rounds of Newton's method from the line 48/17 - 32/17 x.
CONVKIT_INLINE std::int32_t reciprocal_of(std::int32_t mantissa) {
  constexpr std::int64_t one = 1 << 29;
  constexpr auto intercept = static_cast<std::int32_t>((48 * one + 8) / 17);
  constexpr auto slope = static_cast<std::int32_t>(-(32 * one + 8) / 17);
  const auto product = [](std::int32_t a, std::int32_t b) { return rescale(a, b, 0, false); };
  std::int32_t guess = intercept + product(mantissa, slope);
  for (int turn = 0; turn < 3; ++turn)
    guess += 4 * product(guess, static_cast<std::int32_t>(one) - product(mantissa, guess));
  return guess >= 2 * one ? INT32_MAX : 2 * guess;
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

// Each curve has 513 knots, of 2^15 times its function.
struct interpolated_softmax {
  const std::int16_t* exponential;  // From -10 to 0.
  const std::int16_t* reciprocal;   // From 1 to 2.
  scale_factor factor;              // Takes a unit of the input to 65535ths of the first curve.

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
          height(exponential, static_cast<std::int32_t>(greater(below + 65535, 0)));
      to[i] = static_cast<std::int16_t>(power);
      sum += static_cast<std::uint32_t>(power);
    }
    const normalised total(sum);
    const std::int32_t share =
        height(reciprocal, lesser((total.mantissa - (1 << 30) + (1 << 13)) >> 14, 65535));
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

 private:
  // `place` is from 0 to 65535.
  CONVKIT_INLINE static std::int32_t height(const std::int16_t* curve, std::int32_t place) {
    const std::int16_t* const knot = curve + (place >> 7);
    return knot[0] + (((knot[1] - knot[0]) * (place & 127) + 64) >> 7);
  }
};

CONVKIT_END_OPERATORS
