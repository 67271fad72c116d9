// The vector type with one lane. It is also the contract that the other back ends specialise.
#pragma once

#include <cstdint>

#include "../core/model_numbers.hpp"
#include "target.hpp"

CONVKIT_BEGIN_DETAIL

// Loads and stores need only the element's alignment, and convert from or to a narrower type.
// Integers that are stored must fit that type.
template <class T>
struct vec {
  static constexpr int lanes = 1;
  T value;

  CONVKIT_INLINE static vec broadcast(T x) { return {x}; }
  template <class Stored>
  CONVKIT_INLINE static vec load(const Stored* from) {
    return {static_cast<T>(*from)};
  }
#if defined(__arm__) && defined(__ARM_FP) && (__ARM_FP & 2)
  CONVKIT_INLINE static vec load(const half* from) {
    float widened = float_from_bits(from->bits());
    asm("vcvtb.f32.f16 %0, %0" : "+t"(widened));
    return {widened};
  }
#endif
  template <class Stored>
  CONVKIT_INLINE void store(Stored* to) const {
    *to = static_cast<Stored>(value);
  }
};

template <class T>
CONVKIT_INLINE vec<T> operator+(vec<T> a, vec<T> b) {
  return {a.value + b.value};
}

template <class T>
CONVKIT_INLINE vec<T> operator-(vec<T> a, vec<T> b) {
  return {a.value - b.value};
}

template <class T>
CONVKIT_INLINE vec<T> operator*(vec<T> a, vec<T> b) {
  return {a.value * b.value};
}

template <class T>
CONVKIT_INLINE vec<T> operator/(vec<T> a, vec<T> b) {
  return {a.value / b.value};
}

// For integers whose result fits.
template <class T>
CONVKIT_INLINE vec<T> operator<<(vec<T> a, int count) {
  return a * vec<T>::broadcast(1 << count);
}

// sum + a * b, fused where the target can. For 64-bit sums, a and b fit 32 bits.
template <class T>
CONVKIT_INLINE vec<T> multiply_add(vec<T> sum, vec<T> a, vec<T> b) {
  return {sum.value + a.value * b.value};
}

template <class T>
CONVKIT_INLINE vec<T> multiply_add(vec<T> sum, vec<T> a, same<T> b) {
  return multiply_add(sum, a, vec<T>::broadcast(b));
}

// A NaN in x stays a NaN in these two.
template <class T>
CONVKIT_INLINE vec<T> at_least(vec<T> x, vec<T> low) {
  return {greater(x.value, low.value)};
}

template <class T>
CONVKIT_INLINE vec<T> at_most(vec<T> x, vec<T> high) {
  return {lesser(x.value, high.value)};
}

// a < b ? then : otherwise
template <class T>
CONVKIT_INLINE vec<T> if_less(vec<T> a, vec<T> b, vec<T> then, vec<T> otherwise) {
  return {a.value < b.value ? then.value : otherwise.value};
}

template <class T>
CONVKIT_INLINE vec<T> magnitude(vec<T> x) {
  return {float_from_bits(bits_of(x.value) & 0x7fffffffU)};
}

// The compiler's own square root may call libm to set errno.
inline float scalar_square_root(float x) {
#if defined(__arm__) && defined(__ARM_FP) && (__ARM_FP & 4)
  asm("vsqrt.f32 %0, %0" : "+t"(x));
  return x;
#else
  if (x < 0) return float_from_bits(0x7fc00000U);
  return is_finite(x) ? static_cast<float>(root_of(static_cast<double>(x))) : x;
#endif
}

template <class T>
CONVKIT_INLINE vec<T> square_root(vec<T> x) {
  return {scalar_square_root(x.value)};
}

// Rounds towards zero. |x| is below 2^31, or x is a NaN, which gives anything.
template <class T>
CONVKIT_INLINE vec<T> truncate(vec<T> x) {
  return {static_cast<T>(x.value < 0x1p31F ? static_cast<std::int32_t>(x.value) : 0)};
}

// 2^n for a whole n from -126 to 127, and zero for n = -127.
template <class T>
CONVKIT_INLINE vec<T> power_of_two(vec<T> n) {
  return {float_from_bits(static_cast<std::uint32_t>(n.value + 127) << 23)};
}

// Swaps rows and lanes.
template <class T>
CONVKIT_INLINE void transpose(vec<T> (& /*square*/)[1]) {}

CONVKIT_END_DETAIL
