// Normalisations of a line, for `along_lines`.
#pragma once

#include <cstdint>

#include "fixed_math.hpp"
#include "lines.hpp"

CONVKIT_BEGIN_OPERATORS

// To a mean of 0 and a variance of 1, and then by a gain and an offset for each place in the line.
struct layer_norm {
  float epsilon;
  const float* gains;
  const float* offsets;

  CONVKIT_INLINE void apply(const float* from, float* to, isize length) const {
    const auto load = [&](const float* line, isize at) {
      return load_up_to(as<float>{}, line + at, length - at);
    };
    const auto count = static_cast<float>(length);
    const vec<float> rough =
        all(sum_lanes(length, [&](isize at) { return load(from, at); }) / count);
    // Where the mean dwarfs the spread, what its rounding has left matters.
    const vec<float> rest =
        all(sum_lanes(length, [&](isize at) { return load(from, at) - rough; }) / count);
    const auto centred = [&](isize at) { return load(from, at) - rough - rest; };
    const float squares = sum_lanes(length, [&](isize at) { return centred(at) * centred(at); });
    const vec<float> scale = all(1) / square_root(all(squares / count + epsilon));
    for (isize at = 0; at < length; at += vec<float>::lanes) {
      store_up_to(multiply_add(load(offsets, at), centred(at) * scale, load(gains, at)), to + at,
                  length - at);
    }
  }
};

// To a length of 1, in 128ths about the middle of the type. A line has at most 2^15 values.
struct byte_unit_length {
  std::int32_t zero_point;

  template <class Byte>
  CONVKIT_INLINE void apply(const Byte* from, Byte* to, isize length) const {
    std::int32_t squares = 0;
    for (isize i = 0; i < length; ++i) squares += (from[i] - zero_point) * (from[i] - zero_point);
    const scale_factor factor = inverse_root_of(squares);
    // The interpreter shifts a signed byte's product, and an unsigned byte itself.
    const int left = std::is_signed_v<Byte> ? 0 : 7;
    for (isize i = 0; i < length; ++i) {
      const std::int32_t level = rescale((from[i] - zero_point) * (1 << left), factor.multiplier,
                                         factor.shift + left - 7, true);
      to[i] = static_cast<Byte>(clamped(level, -128, 127) + 128 + lowest_of<Byte>);
    }
  }
};

CONVKIT_END_OPERATORS
