// Conversions between vectors of floats and of integers, and other work on their bits.
#pragma once

#include <cstdint>
#include <type_traits>

#include "vec.hpp"

CONVKIT_BEGIN_DETAIL

// Whether these functions may be called. AVX without AVX2, for one, has more floats than integers.
inline constexpr bool converts_vectors =
    vec<float>::lanes > 1 && vec<float>::lanes == vec<std::int32_t>::lanes;

#if defined(CONVKIT_NEON) || (defined(CONVKIT_HELIUM) && (__ARM_FEATURE_MVE & 2))
CONVKIT_INLINE floats to_floats(ints x) { return {vcvtq_f32_s32(x.value)}; }
#endif

#if (defined(CONVKIT_NEON) && defined(__aarch64__)) || \
    (defined(CONVKIT_HELIUM) && (__ARM_FEATURE_MVE & 2))
CONVKIT_INLINE ints nearest_integers(floats x) { return {vcvtaq_s32_f32(x.value)}; }
#endif

// Each lane's quotient. Under -ffast-math, `/` on a vector may only estimate it.
CONVKIT_INLINE vec<float> divided(vec<float> x, float divisor) {
#if defined(CONVKIT_X86)
  auto lanes = load_word<float_register>(&x);
  const float_register by = divisor - float_register{};
#ifdef __AVX__
  asm("vdivps {%1, %0, %0|%0, %0, %1}" : "+v"(lanes) : "v"(by));
#else
  asm("divps {%1, %0|%0, %1}" : "+x"(lanes) : "x"(by));
#endif
  return {load_word<float_value>(&lanes)};
#elif defined(CONVKIT_NEON) && defined(__aarch64__)
  asm("fdiv %0.4s, %0.4s, %1.4s" : "+w"(x.value) : "w"(vdupq_n_f32(divisor)));
  return x;
#elif defined(CONVKIT_HELIUM) && (__ARM_FEATURE_MVE & 2)
  // Helium has no such instruction, but the lanes of q0 are s0 to s3.
  asm("vmov q0, %q0\n"
      "vdiv.f32 s0, s0, %1\n vdiv.f32 s1, s1, %1\n vdiv.f32 s2, s2, %1\n vdiv.f32 s3, s3, %1\n"
      "vmov %q0, q0"
      : "+w"(x.value)
      : "t"(divisor)
      : "q0");
  return x;
#else
  return x / vec<float>::broadcast(divisor);
#endif
}

template <class Integer>
CONVKIT_INLINE vec<float> to_floats(vec<Integer> x) {
  // NOLINTNEXTLINE(modernize-use-using): an alias would lose the attribute.
  typedef float reals __attribute__((vector_size(sizeof x)));
  const reals converted = __builtin_convertvector(x.value, reals);
  return {load_word<decltype(vec<float>::value)>(&converted)};
}

// Rounds ties away from zero. A NaN gives zero, and a size above 2^29 gives at least 2^29.
template <class Real, class Ints = vec<std::int32_t>>
CONVKIT_INLINE Ints nearest_integers(vec<Real> x) {
  // NOLINTNEXTLINE(modernize-use-using)
  typedef Real reals __attribute__((vector_size(sizeof x)));
  using words = decltype(Ints::value);
  // It works on the bits, which -ffast-math leaves alone. One more in the exponent doubles a size.
  const auto bits = load_word<words>(&x);
  const words size = bits & 0x7fffffff;
  const words limited = at_most(Ints{size}, Ints::broadcast((127 + 29) << 23)).value;
  const words doubled = (limited + (1 << 23)) & (size <= 0x7f800000);
  const words nearest = (__builtin_convertvector(load_word<reals>(&doubled), words) + 1) >> 1;
  return {(nearest ^ (bits >> 31)) - (bits >> 31)};
}

// Given `nearest_integers(x)`, moves an odd one back towards zero where x was a tie.
template <class Real, class Integer>
CONVKIT_INLINE vec<Integer> even_at_ties(vec<Real> x, vec<Integer> nearest) {
  using words = decltype(nearest.value);
  const vec<Real> rest = to_floats(nearest) - x;
  const words is_tie = (load_word<words>(&rest) & 0x7fffffff) == 0x3f000000;
  const words step = nearest.value & is_tie & 1;
  const words sign = nearest.value >> 31;
  return {nearest.value - ((step ^ sign) - sign)};
}

// A positive, normal float as fraction * 2^exponent, with the fraction near 1: from the root of a
// half to that of 2.
template <class Real>
CONVKIT_INLINE void split_exponent(vec<Real> x, vec<Real>& fraction, vec<Real>& exponent) {
  // NOLINTBEGIN(modernize-use-using)
  typedef Real reals __attribute__((vector_size(sizeof x)));
  typedef std::conditional_t<sizeof(Real) == 4, std::int32_t, void> word;
  typedef word words __attribute__((vector_size(sizeof x)));
  // NOLINTEND(modernize-use-using)
  constexpr std::int32_t root_of_half = 0x3f3504f3;
  const words above = (load_word<words>(&x) & 0x7fffffff) - root_of_half;
  const words rest = (above & 0x7fffff) + root_of_half;
  const reals whole = __builtin_convertvector(above >> 23, reals);
  fraction = {load_word<decltype(x.value)>(&rest)};
  exponent = {load_word<decltype(x.value)>(&whole)};
}

// a + b, modulo the size of the integers.
template <class Integer>
CONVKIT_INLINE vec<Integer> wrapping_sum(vec<Integer> a, vec<Integer> b) {
  using lane = std::make_unsigned_t<Integer>;
  typedef lane words __attribute__((vector_size(sizeof a)));  // NOLINT(modernize-use-using)
  const words sum = load_word<words>(&a) + load_word<words>(&b);
  return {load_word<decltype(a.value)>(&sum)};
}

CONVKIT_END_DETAIL
