// NEON's by-lane multiplies, for each number type.
//
// A step type extends a loop_format with:
//   load_four(from)            the inputs of four steps, in one register
//   load_one(from)             those of one step, in lane zero
//   load_weights(from)
//   multiply<Lane>(sums, weights, inputs)
//
// The hottest multiplies are volatile asm, because with intrinsics GCC reorders them and then
// copies accumulators between registers.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../gemm/inner_loop.hpp"

#ifdef CONVKIT_NEON

CONVKIT_BEGIN_DETAIL

#ifdef __aarch64__
// Four bytes in lane zero. The intrinsics would add an instruction to fill the other lanes.
template <class Vector>
CONVKIT_INLINE Vector load_lane_zero(const void* from) {
  Vector lanes;
  asm("ldr %s0, %1" : "=w"(lanes) : "m"(*static_cast<const char(*)[4]>(from)));
  return lanes;
}
#endif

// Register plan. AArch64: 5 x 4 sums, 5 inputs and 4 weights. ARMv7: 4 x 2 sums, 4 and 2.
template <class Input, class Weight, class Sum, int Depth = 1>
struct neon_format : loop_format<Input, Weight, Sum, Depth> {
  static constexpr bool loads_are_free = registers<Sum> == 32 && !machine::in_order;
  static constexpr bool holds_points = registers<Sum> == 32 && !std::is_integral_v<Sum>;
  static constexpr int max_rows(int /*vectors*/) { return registers<Sum> == 32 ? 5 : 4; }
};

template <class Input>
struct float_step : neon_format<Input, float, float> {
  CONVKIT_INLINE static float32x4_t load_four(const Input* from) {
    return floats::load(from).value;
  }
  CONVKIT_INLINE static float32x4_t load_one(const Input* from) {
#ifdef __aarch64__
    if constexpr (std::is_same_v<Input, float>) return load_lane_zero<float32x4_t>(from);
#endif
    return floats::broadcast(*from).value;
  }
  CONVKIT_INLINE static float32x4_t load_weights(const float* from) { return vld1q_f32(from); }

  template <int Lane>
  CONVKIT_INLINE static floats multiply(floats total, float32x4_t weights, float32x4_t x) {
#ifdef __aarch64__
    asm volatile("fmla %0.4s, %1.4s, %2.s[%c3]"
                 : "+w"(total.value)
                 : "w"(weights), "w"(x), "i"(Lane));
    return total;
#else
    const float32x2_t pair = Lane < 2 ? vget_low_f32(x) : vget_high_f32(x);
    return {vmlaq_lane_f32(total.value, weights, pair, Lane % 2)};
#endif
  }
};

// 16-bit multiplies into 32-bit sums, for cores without a dot product and for Winograd.
template <class Input>
struct widening_step : neon_format<Input, std::int16_t, std::int32_t> {
  static constexpr float cycles = machine::neon_widening_multiplies * machine::multiply_cycles;

  CONVKIT_INLINE static int16x4_t load_four(const std::int16_t* from) { return vld1_s16(from); }
  template <class Byte>
  CONVKIT_INLINE static int16x4_t load_four(const Byte* from) {
    return vget_low_s16(load_shorts<4>(from));
  }
  CONVKIT_INLINE static int16x4_t load_one(const Input* from) { return vdup_n_s16(*from); }
  CONVKIT_INLINE static int16x4_t load_weights(const std::int16_t* from) { return vld1_s16(from); }

  template <int Lane>
  CONVKIT_INLINE static ints multiply(ints total, int16x4_t weights, int16x4_t x) {
    return {vmlal_lane_s16(total.value, weights, x, Lane)};
  }
};

#if defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)
#define CONVKIT_NEON_DOT
// sdot is signed, so unsigned inputs lose 128.
template <class Byte>
struct sdot_step : neon_format<Byte, std::int8_t, std::int32_t, 4> {
  static constexpr int input_offset = std::is_signed_v<Byte> ? 0 : -128;

  CONVKIT_INLINE static int8x16_t as_signed(int8x16_t bytes) {
    return input_offset == 0 ? bytes : veorq_s8(bytes, vdupq_n_s8(-128));
  }
  CONVKIT_INLINE static int8x16_t load_four(const Byte* from) {
    return as_signed(vld1q_s8(reinterpret_cast<const std::int8_t*>(from)));
  }
  CONVKIT_INLINE static int8x16_t load_one(const Byte* from) {
    return as_signed(load_lane_zero<int8x16_t>(from));
  }
  CONVKIT_INLINE static int8x16_t load_weights(const std::int8_t* from) { return vld1q_s8(from); }

  template <int Lane>
  CONVKIT_INLINE static ints multiply(ints total, int8x16_t weights, int8x16_t x) {
    asm volatile(CONVKIT_SDOT_LANE : "+w"(total.value) : "w"(weights), "w"(x), "i"(Lane));
    return total;
  }
};
#endif

#ifdef CONVKIT_NATIVE_HALF
struct half_step : neon_format<half, half, half> {
  CONVKIT_INLINE static float16x4_t load_four(const half* from) {
    return vreinterpret_f16_s8(load_bytes<8>(from));
  }
  CONVKIT_INLINE static float16x4_t load_one(const half* from) {
    return vreinterpret_f16_u16(vdup_n_u16(from->bits()));
  }
  CONVKIT_INLINE static float16x8_t load_weights(const half* from) {
    return halves::load(from).value;
  }

  template <int Lane>
  CONVKIT_INLINE static halves multiply(halves total, float16x8_t weights, float16x4_t x) {
#ifdef __clang__  // It has no constraint for half of a low register.
    return {vfmaq_lane_f16(total.value, weights, x, Lane)};
#else
    asm("fmla %0.8h, %1.8h, %2.h[%c3]" : "+w"(total.value) : "w"(weights), "x"(x), "i"(Lane));
    return total;
#endif
  }
};
#endif

CONVKIT_END_DETAIL

#endif
