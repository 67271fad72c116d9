// NEON's depthwise arithmetic for integers: eight channels at a time.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../depthwise/lanewise.hpp"
#include "steps.hpp"

#ifdef CONVKIT_NEON

CONVKIT_BEGIN_DETAIL

template <class Input>
struct lanewise<Input, std::int8_t, std::int32_t> {
  using weight = lanewise_weight<Input, std::int8_t, std::int32_t>;
  using chunk = int16x8_t;
  static constexpr int vectors = 2;
  static constexpr int depth = 1;

  static constexpr weight encode(std::int32_t value) { return static_cast<weight>(value); }

  CONVKIT_INLINE static chunk broadcast(Input x) { return vdupq_n_s16(x); }
  CONVKIT_INLINE static chunk load_input(const Input* from) { return load_shorts<8>(from); }
  CONVKIT_INLINE static chunk load_weights(const weight* from) { return load_shorts<8>(from); }
  CONVKIT_INLINE static chunk stack(const chunk (&taps)[depth]) { return taps[0]; }
  CONVKIT_INLINE static void multiply(ints (&sums)[vectors], chunk weights, chunk x) {
    sums[0].value = vmlal_s16(sums[0].value, vget_low_s16(weights), vget_low_s16(x));
#ifdef __aarch64__
    sums[1].value = vmlal_high_s16(sums[1].value, weights, x);
#else
    sums[1].value = vmlal_s16(sums[1].value, vget_high_s16(weights), vget_high_s16(x));
#endif
  }

  CONVKIT_INLINE static chunk load_levels(const Input* from, Input zero_point) {
    if constexpr (std::is_signed_v<Input>) {
      return vsubl_s8(vld1_s8(from), vdup_n_s8(zero_point));
    } else {
      return vreinterpretq_s16_u16(vsubl_u8(vld1_u8(from), vdup_n_u8(zero_point)));
    }
  }
  CONVKIT_INLINE static chunk factor(std::int32_t value) {
    return vdupq_n_s16(static_cast<std::int16_t>(value));
  }
};

#ifdef CONVKIT_NEON_DOT
// Four zips put a channel's bytes of four taps into one lane, where sdot wants them.
template <>
struct window_lanewise<std::int8_t, std::int8_t, std::int32_t> {
  using chunk = int8x16_t;  // In its lower half.
  static constexpr int vectors = 2;
  static constexpr int depth = 4;

  struct operand {
    int8x16_t low, high;
  };

  CONVKIT_INLINE static chunk broadcast(std::int8_t x) { return vdupq_n_s8(x); }
  CONVKIT_INLINE static chunk load_input(const std::int8_t* from) {
    return vcombine_s8(vld1_s8(from), vdup_n_s8(0));
  }
  CONVKIT_INLINE static chunk load_weights(const std::int8_t* from) { return load_input(from); }
  CONVKIT_INLINE static operand stack(const chunk (&taps)[depth]) {
    const int16x8_t upper = vreinterpretq_s16_s8(vzip1q_s8(taps[0], taps[1]));
    const int16x8_t lower = vreinterpretq_s16_s8(vzip1q_s8(taps[2], taps[3]));
    return {vreinterpretq_s8_s16(vzip1q_s16(upper, lower)),
            vreinterpretq_s8_s16(vzip2q_s16(upper, lower))};
  }
  CONVKIT_INLINE static void multiply(ints (&sums)[vectors], operand weights, operand x) {
    asm(CONVKIT_SDOT : "+w"(sums[0].value) : "w"(weights.low), "w"(x.low));
    asm(CONVKIT_SDOT : "+w"(sums[1].value) : "w"(weights.high), "w"(x.high));
  }
};
#endif

CONVKIT_END_DETAIL

#endif
