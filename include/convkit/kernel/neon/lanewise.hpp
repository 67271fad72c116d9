// NEON's depthwise arithmetic for int8: eight channels at a time.
#pragma once

#include <cstdint>

#include "../lanewise.hpp"
#include "steps.hpp"

#ifdef CONVKIT_NEON

CONVKIT_BEGIN_DETAIL

template <>
struct lanewise<std::int8_t, std::int32_t> {
  using weight = std::int8_t;
  using row = int16x8_t;
  static constexpr int columns = 2;
  static constexpr int depth = 1;

  static constexpr weight encode(std::int32_t value) { return static_cast<weight>(value); }

  CONVKIT_INLINE static row broadcast(std::int8_t x) { return vdupq_n_s16(x); }
  CONVKIT_INLINE static row load_input(const std::int8_t* from) { return vmovl_s8(vld1_s8(from)); }
  CONVKIT_INLINE static row load_weights(const weight* from) { return load_input(from); }
  CONVKIT_INLINE static row stack(const row (&rows)[depth]) { return rows[0]; }
  CONVKIT_INLINE static void multiply(ints (&sums)[columns], row weights, row x) {
    sums[0].value = vmlal_s16(sums[0].value, vget_low_s16(weights), vget_low_s16(x));
#ifdef __aarch64__
    sums[1].value = vmlal_high_s16(sums[1].value, weights, x);
#else
    sums[1].value = vmlal_s16(sums[1].value, vget_high_s16(weights), vget_high_s16(x));
#endif
  }
};

#ifdef CONVKIT_NEON_DOT
// Four zips put a channel's bytes of four rows into one lane, where sdot wants them.
template <>
struct window_lanewise<std::int8_t, std::int32_t> {
  using row = int8x16_t;  // In its lower half.
  static constexpr int columns = 2;
  static constexpr int depth = 4;

  struct operand {
    int8x16_t low, high;
  };

  CONVKIT_INLINE static row broadcast(std::int8_t x) { return vdupq_n_s8(x); }
  CONVKIT_INLINE static row load_input(const std::int8_t* from) {
    return vcombine_s8(vld1_s8(from), vdup_n_s8(0));
  }
  CONVKIT_INLINE static row load_weights(const std::int8_t* from) { return load_input(from); }
  CONVKIT_INLINE static operand stack(const row (&rows)[depth]) {
    const int16x8_t upper = vreinterpretq_s16_s8(vzip1q_s8(rows[0], rows[1]));
    const int16x8_t lower = vreinterpretq_s16_s8(vzip1q_s8(rows[2], rows[3]));
    return {vreinterpretq_s8_s16(vzip1q_s16(upper, lower)),
            vreinterpretq_s8_s16(vzip2q_s16(upper, lower))};
  }
  CONVKIT_INLINE static void multiply(ints (&sums)[columns], operand weights, operand x) {
    asm(CONVKIT_SDOT : "+w"(sums[0].value) : "w"(weights.low), "w"(x.low));
    asm(CONVKIT_SDOT : "+w"(sums[1].value) : "w"(weights.high), "w"(x.high));
  }
};
#endif

CONVKIT_END_DETAIL

#endif
