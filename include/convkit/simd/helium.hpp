// Helium (M-profile vector extension) vectors.
#pragma once

#include <cstdint>

#include "partial.hpp"

#ifdef CONVKIT_HELIUM
#include <arm_mve.h>

CONVKIT_BEGIN_DETAIL

// GCC would move these a word at a time.
template <>
CONVKIT_INLINE void copy_bytes<16>(void* to, const void* from) {
  vstrbq_u8(static_cast<std::uint8_t*>(to), vldrbq_u8(static_cast<const std::uint8_t*>(from)));
}

// For a load that widens, or a store that narrows. GCC 12 takes either to touch one element, and so
// reorders it with accesses to the rest of a small array, unless it loses sight of that array.
template <class Stored>
CONVKIT_INLINE Stored* narrow_lanes(Stored* first) {
#ifndef __clang__
  if (__builtin_object_size(first, 0) != SIZE_MAX) asm("" : "+r"(first));
#endif
  return first;
}

template <>
struct vec<std::int32_t> {
  static constexpr int lanes = 4;
  int32x4_t value;

  CONVKIT_INLINE static vec broadcast(std::int32_t x) { return {vdupq_n_s32(x)}; }
  CONVKIT_INLINE static vec load(const std::int32_t* from) { return {vldrwq_s32(from)}; }
  CONVKIT_INLINE static vec load(const std::int16_t* from) {
    return {vldrhq_s32(narrow_lanes(from))};
  }
  CONVKIT_INLINE static vec load(const std::int8_t* from) {
    return {vldrbq_s32(narrow_lanes(from))};
  }
  CONVKIT_INLINE static vec load(const std::uint8_t* from) {
    return {vreinterpretq_s32_u32(vldrbq_u32(narrow_lanes(from)))};
  }
  CONVKIT_INLINE void store(std::int32_t* to) const { vstrwq_s32(to, value); }
  CONVKIT_INLINE void store(std::int16_t* to) const { vstrhq_s32(narrow_lanes(to), value); }
  CONVKIT_INLINE void store(std::int8_t* to) const { vstrbq_s32(narrow_lanes(to), value); }
  CONVKIT_INLINE void store(std::uint8_t* to) const { store(reinterpret_cast<std::int8_t*>(to)); }
};

using ints = vec<std::int32_t>;

CONVKIT_INLINE ints at_least(ints x, ints low) { return {vmaxq_s32(x.value, low.value)}; }
CONVKIT_INLINE ints at_most(ints x, ints high) { return {vminq_s32(x.value, high.value)}; }

CONVKIT_INLINE ints load_first(as<std::int32_t> /*type*/, const std::int8_t* from, isize count) {
  return {vldrbq_z_s32(narrow_lanes(from), vctp32q(static_cast<std::uint32_t>(count)))};
}

CONVKIT_INLINE ints load_first(as<std::int32_t> /*type*/, const std::uint8_t* from, isize count) {
  return {vreinterpretq_s32_u32(
      vldrbq_z_u32(narrow_lanes(from), vctp32q(static_cast<std::uint32_t>(count))))};
}

CONVKIT_INLINE ints load_first(as<std::int32_t> /*type*/, const std::int16_t* from, isize count) {
  return {vldrhq_z_s32(narrow_lanes(from), vctp32q(static_cast<std::uint32_t>(count)))};
}

CONVKIT_INLINE void store_first(ints values, std::int8_t* to, isize count) {
  vstrbq_p_s32(narrow_lanes(to), values.value, vctp32q(static_cast<std::uint32_t>(count)));
}

CONVKIT_INLINE void store_first(ints values, std::uint8_t* to, isize count) {
  store_first(values, reinterpret_cast<std::int8_t*>(to), count);
}

#if __ARM_FEATURE_MVE & 2
template <>
struct vec<float> {
  static constexpr int lanes = 4;
  float32x4_t value;

  CONVKIT_INLINE static vec broadcast(float x) { return {vdupq_n_f32(x)}; }
  CONVKIT_INLINE static vec load(const float* from) { return {vldrwq_f32(from)}; }
  CONVKIT_INLINE void store(float* to) const { vstrwq_f32(to, value); }

  // GCC 12 with binutils 2.40 doubles the register numbers of these conversions, so both use q0.
  CONVKIT_INLINE static vec load(const half* from) {
    uint32x4_t bits = vldrhq_u32(narrow_lanes(reinterpret_cast<const std::uint16_t*>(from)));
    asm("vmov q0, %q0\n vcvtb.f32.f16 q0, q0\n vmov %q0, q0" : "+w"(bits) : : "q0");
    return {vreinterpretq_f32_u32(bits)};
  }
  CONVKIT_INLINE void store(half* to) const {
    uint32x4_t bits = vreinterpretq_u32_f32(value);
    asm("vmov q0, %q0\n vcvtb.f16.f32 q0, q0\n vmov %q0, q0" : "+w"(bits) : : "q0");
    vstrhq_u32(narrow_lanes(reinterpret_cast<std::uint16_t*>(to)), bits);
  }

  CONVKIT_INLINE static vec load(const byte_real* from) {
    return {vcvtq_f32_s32(ints::load(reinterpret_cast<const std::int8_t*>(from)).value)};
  }

  CONVKIT_INLINE static vec load(const bfloat16* from) {
    return {vreinterpretq_f32_u32(
        vldrhq_u32(narrow_lanes(reinterpret_cast<const std::uint16_t*>(from))) << 16)};
  }
  CONVKIT_INLINE void store(bfloat16* to) const {
    vstrhq_u32(narrow_lanes(reinterpret_cast<std::uint16_t*>(to)),
               bfloat16_bits(vreinterpretq_u32_f32(value)));
  }
};

using floats = vec<float>;

CONVKIT_INLINE floats operator+(floats a, floats b) { return {vaddq_f32(a.value, b.value)}; }
CONVKIT_INLINE floats operator-(floats a, floats b) { return {vsubq_f32(a.value, b.value)}; }
CONVKIT_INLINE floats operator*(floats a, floats b) { return {vmulq_f32(a.value, b.value)}; }

CONVKIT_INLINE floats multiply_add(floats sum, floats a, floats b) {
  return {vfmaq_f32(sum.value, a.value, b.value)};
}

CONVKIT_INLINE floats multiply_add(floats sum, floats a, float b) {
  return {vfmaq_n_f32(sum.value, a.value, b)};
}

CONVKIT_INLINE floats if_less(floats a, floats b, floats then, floats otherwise) {
  // Helium's own "less than" is true for a NaN; "greater than" is not.
  return {vpselq_f32(then.value, otherwise.value, vcmpgtq_f32(b.value, a.value))};
}

// Helium's min and max would drop a NaN.
#ifdef __clang__
CONVKIT_INLINE floats at_least(floats x, floats low) { return if_less(x, low, low, x); }
CONVKIT_INLINE floats at_most(floats x, floats high) { return if_less(high, x, high, x); }
#else
// GCC would take the predicate through a scalar register.
CONVKIT_INLINE floats at_least(floats x, floats low) {
  asm("vpt.f32 gt, %q1, %q0\n vmovt %q0, %q1" : "+w"(x.value) : "w"(low.value) : "p0");
  return x;
}

CONVKIT_INLINE floats at_most(floats x, floats high) {
  asm("vpt.f32 gt, %q0, %q1\n vmovt %q0, %q1" : "+w"(x.value) : "w"(high.value) : "p0");
  return x;
}
#endif

CONVKIT_INLINE floats magnitude(floats x) { return {vabsq_f32(x.value)}; }
CONVKIT_INLINE floats truncate(floats x) { return {vrndq_f32(x.value)}; }

CONVKIT_INLINE floats power_of_two(floats n) {
  const int32x4_t exponent = vaddq_n_s32(vcvtq_s32_f32(n.value), 127);
  return {vreinterpretq_f32_s32(vshlq_n_s32(exponent, 23))};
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
  const uint32x4_t column = vidupq_n_u32(0, 4);
  for (int i = 0; i < 4; ++i) {
    // GCC 12 does not know that the intrinsic reads memory, and may move it above the stores.
    asm("vldrw.u32 %q0, [%1, %q2, uxtw #2]"
        : "=&w"(square[i].value)
        : "r"(elements + i), "w"(column), "m"(elements));
  }
}

CONVKIT_INLINE floats load_first(as<float> /*type*/, const float* from, isize count) {
  return {vldrwq_z_f32(from, vctp32q(static_cast<std::uint32_t>(count)))};
}

CONVKIT_INLINE void store_first(floats values, float* to, isize count) {
  vstrwq_p_f32(to, values.value, vctp32q(static_cast<std::uint32_t>(count)));
}
#endif

CONVKIT_END_DETAIL

#endif
