// NEON vectors, for AArch64 and ARMv7. The extensions' instructions, here and in the kernels, are
// assembly, because GCC before 13 refuses their intrinsics unless the base is Armv8.2.
#pragma once

#include <cstdint>

#include "partial.hpp"

#ifdef CONVKIT_NEON
#include <arm_neon.h>

#if defined(__aarch64__) && defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC)
#define CONVKIT_NATIVE_HALF
#endif

// The text of `sdot` on operands 0 to 2, by lane (operand 3) or by vector. Before 2.41, the GNU
// assembler also refuses it unless the base is Armv8.2, so it is given the encoding.
#ifdef __clang__
#define CONVKIT_SDOT_LANE "sdot %0.4s, %1.16b, %2.4b[%c3]"
#define CONVKIT_SDOT "sdot %0.4s, %1.16b, %2.16b"
#define CONVKIT_UDOT "udot %0.4s, %1.16b, %2.16b"
#define CONVKIT_SMMLA "smmla %0.4s, %1.16b, %2.16b"
#define CONVKIT_USMMLA "usmmla %0.4s, %1.16b, %2.16b"
#define CONVKIT_BFMMLA "bfmmla %0.4s, %1.8h, %2.8h"
#else
#define CONVKIT_ENCODE(opcode)                                                                     \
  ".ifndef .Lconvkit_v0; .irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24," \
  "25,26,27,28,29,30,31; .equ .Lconvkit_v\\n, \\n; .endr; .endif; .inst " opcode                   \
  " | .Lconvkit_%0 | (.Lconvkit_%1 << 5) | (.Lconvkit_%2 << 16)"
#define CONVKIT_SDOT_LANE CONVKIT_ENCODE("0x4f80e000 | ((%c3 & 1) << 21) | ((%c3 & 2) << 10)")
#define CONVKIT_SDOT CONVKIT_ENCODE("0x4e809400")
#define CONVKIT_UDOT CONVKIT_ENCODE("0x6e809400")
#define CONVKIT_SMMLA CONVKIT_ENCODE("0x4e80a400")
#define CONVKIT_USMMLA CONVKIT_ENCODE("0x4e80ac00")
#define CONVKIT_BFMMLA CONVKIT_ENCODE("0x6e40ec00")
#endif

CONVKIT_BEGIN_DETAIL

// `Count` bytes from any address, with zeros after them.
template <int Count>
CONVKIT_INLINE int8x8_t load_bytes(const void* from) {
  if constexpr (Count == 8) return vld1_s8(static_cast<const std::int8_t*>(from));
  return vreinterpret_s8_s32(vset_lane_s32(load_word<std::int32_t>(from), vdup_n_s32(0), 0));
}

// `Count` integers, as 16-bit values.
template <int Count>
CONVKIT_INLINE int16x8_t load_shorts(const std::int8_t* from) {
  return vmovl_s8(load_bytes<Count>(from));
}

template <int Count>
CONVKIT_INLINE int16x8_t load_shorts(const std::uint8_t* from) {
  return vreinterpretq_s16_u16(vmovl_u8(vreinterpret_u8_s8(load_bytes<Count>(from))));
}

template <int Count>
CONVKIT_INLINE int16x8_t load_shorts(const std::int16_t* from) {
  static_assert(Count == 8);
  return vld1q_s16(from);
}

template <>
struct vec<float> {
  static constexpr int lanes = 4;
  float32x4_t value;

  CONVKIT_INLINE static vec broadcast(float x) { return {vdupq_n_f32(x)}; }
  CONVKIT_INLINE static vec load(const float* from) { return {vld1q_f32(from)}; }
  CONVKIT_INLINE void store(float* to) const { vst1q_f32(to, value); }

  CONVKIT_INLINE static vec load(const byte_real* from) {
    return {vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(load_bytes<4>(from)))))};
  }

  CONVKIT_INLINE static vec load(const bfloat16* from) {
    return {vreinterpretq_f32_u32(vshll_n_u16(vreinterpret_u16_s8(load_bytes<8>(from)), 16))};
  }
  CONVKIT_INLINE void store(bfloat16* to) const {
    const uint16x4_t bits = vmovn_u32(bfloat16_bits(vreinterpretq_u32_f32(value)));
    vst1_s8(reinterpret_cast<std::int8_t*>(to), vreinterpret_s8_u16(bits));
  }

#if (__ARM_FP & 2) && defined(__ARM_FP16_FORMAT_IEEE)
  CONVKIT_INLINE static vec broadcast(half x) {
    return {vcvt_f32_f16(vreinterpret_f16_u16(vdup_n_u16(x.bits())))};
  }
  CONVKIT_INLINE static vec load(const half* from) {
    return {vcvt_f32_f16(vreinterpret_f16_s8(load_bytes<8>(from)))};
  }
  CONVKIT_INLINE void store(half* to) const {
    vst1_s8(reinterpret_cast<std::int8_t*>(to), vreinterpret_s8_f16(vcvt_f16_f32(value)));
  }
#else
  CONVKIT_INLINE static vec load(const half* from) { return load_halves_by_lane<vec>(from); }
  CONVKIT_INLINE void store(half* to) const { store_halves_by_lane(*this, to); }
#endif
};

using floats = vec<float>;

CONVKIT_INLINE floats operator+(floats a, floats b) { return {vaddq_f32(a.value, b.value)}; }
CONVKIT_INLINE floats operator-(floats a, floats b) { return {vsubq_f32(a.value, b.value)}; }
CONVKIT_INLINE floats operator*(floats a, floats b) { return {vmulq_f32(a.value, b.value)}; }

CONVKIT_INLINE floats multiply_add(floats sum, floats a, floats b) {
#ifdef __ARM_FEATURE_FMA
  return {vfmaq_f32(sum.value, a.value, b.value)};
#else
  return {vmlaq_f32(sum.value, a.value, b.value)};
#endif
}

CONVKIT_INLINE floats at_least(floats x, floats low) { return {vmaxq_f32(x.value, low.value)}; }
CONVKIT_INLINE floats at_most(floats x, floats high) { return {vminq_f32(x.value, high.value)}; }
CONVKIT_INLINE floats magnitude(floats x) { return {vabsq_f32(x.value)}; }
CONVKIT_INLINE floats truncate(floats x) { return {vcvtq_f32_s32(vcvtq_s32_f32(x.value))}; }

CONVKIT_INLINE floats if_less(floats a, floats b, floats then, floats otherwise) {
  return {vbslq_f32(vcltq_f32(a.value, b.value), then.value, otherwise.value)};
}

CONVKIT_INLINE floats power_of_two(floats n) {
  const int32x4_t exponent = vaddq_s32(vcvtq_s32_f32(n.value), vdupq_n_s32(127));
  return {vreinterpretq_f32_s32(vshlq_n_s32(exponent, 23))};
}

CONVKIT_INLINE floats square_root(floats x) {
#ifdef __aarch64__
  return {vsqrtq_f32(x.value)};
#else
  float lanes[4];
  x.store(lanes);
  for (float& lane : lanes) asm("vsqrt.f32 %0, %0" : "+t"(lane));
  return floats::load(lanes);
#endif
}

CONVKIT_INLINE void transpose(floats (&square)[4]) {
  const float32x4x2_t even = vzipq_f32(square[0].value, square[2].value);
  const float32x4x2_t odd = vzipq_f32(square[1].value, square[3].value);
  const float32x4x2_t low = vzipq_f32(even.val[0], odd.val[0]);
  const float32x4x2_t high = vzipq_f32(even.val[1], odd.val[1]);
  square[0] = {low.val[0]};
  square[1] = {low.val[1]};
  square[2] = {high.val[0]};
  square[3] = {high.val[1]};
}

CONVKIT_INLINE floats load_every(as<float> /*type*/, const float* from, constant<2> /*step*/) {
  return {vld2q_f32(from).val[0]};
}

CONVKIT_INLINE floats load_every(as<float> /*type*/, const float* from, constant<3> /*step*/) {
  return {vld3q_f32(from).val[0]};
}

template <>
struct vec<std::int32_t> {
  static constexpr int lanes = 4;
  int32x4_t value;

  CONVKIT_INLINE static vec broadcast(std::int32_t x) { return {vdupq_n_s32(x)}; }
  CONVKIT_INLINE static vec load(const std::int32_t* from) { return {vld1q_s32(from)}; }
  CONVKIT_INLINE static vec load(const std::int16_t* from) { return {vmovl_s16(vld1_s16(from))}; }
  template <class Byte>
  CONVKIT_INLINE static vec load(const Byte* from) {
    return {vmovl_s16(vget_low_s16(load_shorts<4>(from)))};
  }
  CONVKIT_INLINE void store(std::int32_t* to) const { vst1q_s32(to, value); }
  CONVKIT_INLINE void store(std::int16_t* to) const { vst1_s16(to, vmovn_s32(value)); }
  template <class Byte>
  CONVKIT_INLINE void store(Byte* to) const {
    const int8x8_t narrow = vmovn_s16(vcombine_s16(vmovn_s32(value), vdup_n_s16(0)));
    store_word(to, vget_lane_s32(vreinterpret_s32_s8(narrow), 0));
  }
};

using ints = vec<std::int32_t>;

CONVKIT_INLINE ints at_least(ints x, ints low) { return {vmaxq_s32(x.value, low.value)}; }
CONVKIT_INLINE ints at_most(ints x, ints high) { return {vminq_s32(x.value, high.value)}; }
CONVKIT_INLINE ints operator<<(ints x, int count) {
  return {vshlq_s32(x.value, vdupq_n_s32(count))};
}

template <>
struct vec<std::int64_t> {
  static constexpr int lanes = 2;
  int64x2_t value;

  CONVKIT_INLINE static vec broadcast(std::int64_t x) { return {vdupq_n_s64(x)}; }
  CONVKIT_INLINE static vec load(const std::int64_t* from) { return {vld1q_s64(from)}; }
  CONVKIT_INLINE static vec load(const std::int16_t* from) {
    return {vmovl_s32(vget_low_s32(vmovl_s16(vreinterpret_s16_s8(load_bytes<4>(from)))))};
  }
  CONVKIT_INLINE void store(std::int64_t* to) const { vst1q_s64(to, value); }
};

using longs = vec<std::int64_t>;

CONVKIT_INLINE longs multiply_add(longs sum, longs a, longs b) {
  return {vmlal_s32(sum.value, vmovn_s64(a.value), vmovn_s64(b.value))};
}

#ifdef CONVKIT_NATIVE_HALF
template <>
struct vec<half> {
  static constexpr int lanes = 8;
  float16x8_t value;

  CONVKIT_INLINE static vec broadcast(half x) {
    return {vreinterpretq_f16_u16(vdupq_n_u16(x.bits()))};
  }
  CONVKIT_INLINE static vec load(const half* from) {
    return {vreinterpretq_f16_s8(vld1q_s8(reinterpret_cast<const std::int8_t*>(from)))};
  }
  CONVKIT_INLINE void store(half* to) const {
    vst1q_s8(reinterpret_cast<std::int8_t*>(to), vreinterpretq_s8_f16(value));
  }
  CONVKIT_INLINE void store(float* to) const {
    vst1q_f32(to, vcvt_f32_f16(vget_low_f16(value)));
    vst1q_f32(to + 4, vcvt_high_f32_f16(value));
  }
};

using halves = vec<half>;

CONVKIT_INLINE halves operator+(halves a, halves b) {
  asm("fadd %0.8h, %1.8h, %2.8h" : "=w"(a.value) : "w"(a.value), "w"(b.value));
  return a;
}

CONVKIT_INLINE halves operator-(halves a, halves b) {
  asm("fsub %0.8h, %1.8h, %2.8h" : "=w"(a.value) : "w"(a.value), "w"(b.value));
  return a;
}

CONVKIT_INLINE halves operator*(halves a, halves b) {
  asm("fmul %0.8h, %1.8h, %2.8h" : "=w"(a.value) : "w"(a.value), "w"(b.value));
  return a;
}

CONVKIT_INLINE halves multiply_add(halves sum, halves a, halves b) {
  asm("fmla %0.8h, %1.8h, %2.8h" : "+w"(sum.value) : "w"(a.value), "w"(b.value));
  return sum;
}

CONVKIT_INLINE halves at_least(halves x, halves low) {
  asm("fmax %0.8h, %1.8h, %2.8h" : "=w"(x.value) : "w"(x.value), "w"(low.value));
  return x;
}

CONVKIT_INLINE halves at_most(halves x, halves high) {
  asm("fmin %0.8h, %1.8h, %2.8h" : "=w"(x.value) : "w"(x.value), "w"(high.value));
  return x;
}
#endif

CONVKIT_END_DETAIL

#endif
