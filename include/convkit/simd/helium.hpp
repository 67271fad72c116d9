// Helium (M-profile vector extension) vectors.
#pragma once

#include <cstdint>

#include "partial.hpp"

#ifdef CONVKIT_HELIUM
#define __ARM_MVE_PRESERVE_USER_NAMESPACE  // Otherwise every intrinsic is an unprefixed macro.
#include <arm_mve.h>
#undef __ARM_MVE_PRESERVE_USER_NAMESPACE

CONVKIT_BEGIN_DETAIL

template <>
struct vec<std::int32_t> {
  static constexpr int lanes = 4;
  int32x4_t value;

  CONVKIT_INLINE static vec broadcast(std::int32_t x) { return {__arm_vdupq_n_s32(x)}; }
  CONVKIT_INLINE static vec load(const std::int32_t* from) { return {__arm_vldrwq_s32(from)}; }
  CONVKIT_INLINE static vec load(const std::int16_t* from) { return {__arm_vldrhq_s32(from)}; }
  CONVKIT_INLINE static vec load(const std::int8_t* from) { return {__arm_vldrbq_s32(from)}; }
  CONVKIT_INLINE void store(std::int32_t* to) const { __arm_vstrwq_s32(to, value); }
  CONVKIT_INLINE void store(std::int16_t* to) const { __arm_vstrhq_s32(to, value); }
  CONVKIT_INLINE void store(std::int8_t* to) const { __arm_vstrbq_s32(to, value); }
};

using ints = vec<std::int32_t>;

CONVKIT_INLINE ints at_least(ints x, ints low) { return {__arm_vmaxq_s32(x.value, low.value)}; }
CONVKIT_INLINE ints at_most(ints x, ints high) { return {__arm_vminq_s32(x.value, high.value)}; }

CONVKIT_INLINE void store_first(ints values, std::int8_t* to, isize count) {
  __arm_vstrbq_p_s32(to, values.value, __arm_vctp32q(static_cast<std::uint32_t>(count)));
}

#if __ARM_FEATURE_MVE & 2
template <>
struct vec<float> {
  static constexpr int lanes = 4;
  float32x4_t value;

  CONVKIT_INLINE static vec broadcast(float x) { return {__arm_vdupq_n_f32(x)}; }
  CONVKIT_INLINE static vec load(const float* from) { return {__arm_vldrwq_f32(from)}; }
  CONVKIT_INLINE void store(float* to) const { __arm_vstrwq_f32(to, value); }

  CONVKIT_INLINE static vec load(const half* from) {
    const uint32x4_t bits = __arm_vldrhq_u32(reinterpret_cast<const std::uint16_t*>(from));
    return {__arm_vcvtbq_f32_f16(__arm_vreinterpretq_f16_u32(bits))};
  }
  CONVKIT_INLINE void store(half* to) const {
    const float16x8_t halves = __arm_vcvtbq_f16_f32(__arm_vreinterpretq_f16_f32(value), value);
    __arm_vstrhq_u32(reinterpret_cast<std::uint16_t*>(to), __arm_vreinterpretq_u32_f16(halves));
  }
};

using floats = vec<float>;

CONVKIT_INLINE floats operator+(floats a, floats b) { return {__arm_vaddq_f32(a.value, b.value)}; }
CONVKIT_INLINE floats operator-(floats a, floats b) { return {__arm_vsubq_f32(a.value, b.value)}; }
CONVKIT_INLINE floats operator*(floats a, floats b) { return {__arm_vmulq_f32(a.value, b.value)}; }

CONVKIT_INLINE floats multiply_add(floats sum, floats a, floats b) {
  return {__arm_vfmaq_f32(sum.value, a.value, b.value)};
}

CONVKIT_INLINE floats multiply_add(floats sum, floats a, float b) {
  return {__arm_vfmaq_n_f32(sum.value, a.value, b)};
}

CONVKIT_INLINE floats if_less(floats a, floats b, floats then, floats otherwise) {
  // Helium's own "less than" is true for a NaN; "greater than" is not.
  return {__arm_vpselq_f32(then.value, otherwise.value, __arm_vcmpgtq_f32(b.value, a.value))};
}

// Helium's min and max would drop a NaN.
CONVKIT_INLINE floats at_least(floats x, floats low) { return if_less(x, low, low, x); }
CONVKIT_INLINE floats at_most(floats x, floats high) { return if_less(high, x, high, x); }
CONVKIT_INLINE floats magnitude(floats x) { return {__arm_vabsq_f32(x.value)}; }
CONVKIT_INLINE floats truncate(floats x) { return {__arm_vrndq_f32(x.value)}; }

CONVKIT_INLINE floats power_of_two(floats n) {
  const int32x4_t exponent = __arm_vaddq_n_s32(__arm_vcvtq_s32_f32(n.value), 127);
  return {__arm_vreinterpretq_f32_s32(__arm_vshlq_n_s32(exponent, 23))};
}

CONVKIT_INLINE floats square_root(floats x) {
  float lanes[4];
  x.store(lanes);
  for (float& lane : lanes) asm("vsqrt.f32 %0, %0" : "+t"(lane));
  return floats::load(lanes);
}

CONVKIT_INLINE void transpose(floats (&square)[4]) {
  float elements[16];
  for (isize i = 0; i < 4; ++i) square[i].store(elements + 4 * i);
  const uint32x4_t column = __arm_vidupq_n_u32(0, 4);
  for (int i = 0; i < 4; ++i) {
    square[i] = {__arm_vldrwq_gather_shifted_offset_f32(elements + i, column)};
  }
}

CONVKIT_INLINE void store_first(floats values, float* to, isize count) {
  __arm_vstrwq_p_f32(to, values.value, __arm_vctp32q(static_cast<std::uint32_t>(count)));
}
#endif

CONVKIT_END_DETAIL

#endif
