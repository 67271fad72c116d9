// Functions of one value. Each is a callable on two tensors, which may be exactly the same.
#pragma once

#include "../kernel/epilogue/activate.hpp"
#include "../simd/convert.hpp"
#include "part.hpp"

CONVKIT_BEGIN_OPERATORS

// Calls apply(from, to, count) on a copy of `function`, which no output can alias. Bytes may
// also start where a wider input does, since they then overwrite only what has been read.
template <class Function, class From, class To>
CONVKIT_NOINLINE status map(const Function& function, span<const From> from, span<To> to) {
  const auto count = static_cast<isize>(from.size());
  const bool narrows =
      sizeof(To) == 1 && sizeof(From) > 1 && static_cast<const void*>(from.data()) == to.data();
  const status result = narrows ? check_buffer(to, count, about_output)
                                : check_tensors(from, count, to, count, in_place::allowed);
  if (result.ok()) Function(function).apply(from.data(), to.data(), count);
  return result;
}

// For views or parts. Dense tensors are quickest as one line.
template <class Function, class From, class To, class... Part>
CONVKIT_NOINLINE status map(const Function& function, From from, To to, extent e, Part... part) {
  return apply_to_lines(function, from, to, e, alignment, in_place::allowed, part...);
}

template <activation_kind Kind>
struct real_function {
  float a, b;

  template <class Real>
  CONVKIT_INLINE void apply(const Real* from, Real* to, isize count) const {
    for (isize i = 0; i < count; i += vec<float>::lanes)
      store_up_to(activated<Kind>(load_up_to(as<float>{}, from + i, count - i), all(a), all(b)),
                  to + i, count - i);
  }
};

// The same value in its type's twin: a float as a half, a byte with the other sign, or back.
struct twin {
  template <class From, class To>
  CONVKIT_INLINE void apply(const From* from, To* to, isize count) const {
    isize i = 0;
    if constexpr (is_byte<To>) {
      for (; i + 16 <= count; i += 16) store_word(to + i, load_word<sixteen_bytes>(from + i) ^ 128);
      for (; i < count; ++i) to[i] = static_cast<To>(from[i] ^ 128);
    } else {
      for (; i + vec<float>::lanes <= count; i = opaque(i + vec<float>::lanes))
        vec<float>::load(from + i).store(to + i);
      for (; i < count; ++i) to[i] = static_cast<To>(from[i]);
    }
  }
};

// Any function of a byte. An input's bits index the 256 entries, so -1 has the last.
template <class To>
struct byte_lookup {
  const To* entries;

  template <class From>
  CONVKIT_INLINE void apply(const From* from, To* to, isize count) const {
    static_assert(is_byte<From>);
    const auto* const indices = reinterpret_cast<const std::uint8_t*>(from);
    if constexpr (is_byte<To> && vec<std::int32_t>::lanes > 1) {
      byte_map<vec<std::int32_t>>(reinterpret_cast<const std::uint8_t*>(entries))
          .look_up(indices, reinterpret_cast<std::uint8_t*>(to), count);
    } else {
      for (isize i = 0; i < count; ++i) to[i] = entries[indices[i]];
    }
  }
};

// A change of scale.
template <class To>
struct one_slope {
  std::int32_t input_zero_point;
  scale_factor factor;
  output_range<To> output;

  template <class From>
  CONVKIT_INLINE void apply(const From* from, To* to, isize count) const {
    using vector = vec<std::int32_t>;
    const vector_factor scaled(factor);
    for (isize i = 0; i < count; i += vector::lanes) {
      const vector x = load_up_to(as<std::int32_t>{}, from + i, count - i);
      output.store(scaled(x - vector::broadcast(input_zero_point)), to + i, count - i);
    }
  }
};

// The same, with another slope below zero.
template <class To>
struct two_slopes {
  std::int32_t input_zero_point;
  scale_factor above, below;
  output_range<To> output;

  template <class From>
  CONVKIT_INLINE void apply(const From* from, To* to, isize count) const {
    using vector = vec<std::int32_t>;
    const vector_factor positive(
        {above.multiplier < 0 ? -above.multiplier : above.multiplier, above.shift});
    const vector_factor negative(
        {below.multiplier < 0 ? -below.multiplier : below.multiplier, below.shift});
    const vector zero = vector::broadcast(0);
    for (isize i = 0; i < count; i += vector::lanes) {
      const vector x =
          load_up_to(as<std::int32_t>{}, from + i, count - i) - vector::broadcast(input_zero_point);
      const vector rest = below.multiplier < 0 ? zero - at_most(x, zero) : at_most(x, zero);
      const vector first = above.multiplier < 0 ? zero - at_least(x, zero) : at_least(x, zero);
      output.store(positive(first) + negative(rest), to + i, count - i);
    }
  }
};

// The logistic function or tanh of 16-bit values. `curve` holds 2^16 times the first at every 24th
// of a unit, which tanh reads twice as fast. The factor takes an input to 12288ths of a unit.
template <bool IsTanh>
struct interpolated_sigmoid {
  const std::uint16_t* curve;
  std::int32_t multiplier, shift;

  CONVKIT_INLINE void apply(const std::int16_t* from, std::int16_t* to, isize count) const {
    constexpr int bits = IsTanh ? 8 : 9;
    for (isize i = 0; i < count; ++i) {
      const std::int32_t x = (from[i] * multiplier + (1 << shift >> 1)) >> shift;
      const std::int32_t size = x < 0 ? -x : x;
      const std::int32_t knot = size >> bits;
      const std::int32_t height =
          knot >= 255
              ? (IsTanh ? 0xffff << 8 : 0x7fff << 10)
              : (curve[knot] << bits) + (size - (knot << bits)) * (curve[knot + 1] - curve[knot]);
      // Both are symmetric about a height of one half.
      const std::int32_t middle = 1 << (15 + bits);
      const std::int32_t offset = x < 0 ? middle - height - 1 : height - middle;
      to[i] =
          static_cast<std::int16_t>(IsTanh ? (offset + 128) >> 8 : (offset + middle + 512) >> 10);
    }
  }
};

// Any function of 16-bit values, from its heights at every 128th of them.
struct interpolated {
  const std::int16_t* knots;  // 513 of them.

  // `place` is from 0 to 65535.
  [[nodiscard]] CONVKIT_INLINE std::int32_t height(std::int32_t place) const {
    const std::int16_t* const knot = knots + (place >> 7);
    return knot[0] + (((knot[1] - knot[0]) * (place & 127) + 64) >> 7);
  }

  CONVKIT_INLINE void apply(const std::int16_t* from, std::int16_t* to, isize count) const {
    for (isize i = 0; i < count; ++i) to[i] = static_cast<std::int16_t>(height(from[i] + 32768));
  }
};

template <bool TiesToEven = false>
struct quantize {
  float scale;
  std::int32_t zero_point;

  // A NaN becomes the zero point.
  template <class To>
  CONVKIT_INLINE void apply(const float* from, To* to, isize count) const {
    if constexpr (converts_vectors) {
      const output_range<To> output{zero_point, lowest_of<To>, highest_of<To>};
      for (isize i = 0; i < count; i += vec<float>::lanes) {
        const vec<float> x = divided(load_up_to(as<float>{}, from + i, count - i), scale);
        output.store(TiesToEven ? even_at_ties(x, nearest_integers(x)) : nearest_integers(x),
                     to + i, count - i);
      }
    } else {
      for (isize i = 0; i < count; ++i) {
        const float x = from[i] / scale;
        std::int32_t level = is_nan(from[i]) ? 0 : nearest_integer(x);
        if (TiesToEven && __builtin_fabsf(static_cast<float>(level) - x) == 0.5F)
          level = level / 2 * 2;
        to[i] = static_cast<To>(clamped(level + zero_point, lowest_of<To>, highest_of<To>));
      }
    }
  }
};

struct dequantize {
  float scale;
  std::int32_t zero_point;

  template <class From>
  CONVKIT_INLINE void apply(const From* from, float* to, isize count) const {
    using vector = vec<working<From>>;
    isize i = 0;
    if constexpr (converts_vectors) {
      // Helium and ARMv7 would flush a subnormal scale to zero.
      const isize whole = bits_of(scale) < 1U << 23 ? 0 : count & -vector::lanes;
      for (; i < whole; i += vector::lanes) {
        const vector levels = vector::load(from + i) - vector::broadcast(zero_point);
        (all(scale) * to_floats(levels)).store(to + i);
      }
    }
    for (; i < count; ++i) to[i] = scale * static_cast<float>(from[i] - zero_point);
  }
};

CONVKIT_END_OPERATORS
