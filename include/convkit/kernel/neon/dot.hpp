// Chooses NEON's multiplies for each number type.
#pragma once

#include <cstdint>

#include "../lanewise.hpp"
#include "in_order_dot.hpp"
#include "lane_dot.hpp"

#ifdef CONVKIT_NEON

CONVKIT_BEGIN_DETAIL

#ifdef CONVKIT_NEON_IN_ORDER
template <class Step>
using scheduled_dot = in_order_dot<Step>;
#else
template <class Step>
using scheduled_dot = lane_dot<Step>;
#endif

template <>
struct dot<float, float> : scheduled_dot<float_step<float>> {};
template <>
struct dot<half, float> : lane_dot<float_step<half>> {};
template <>
struct dot<std::int16_t, std::int32_t> : lane_dot<widening_step<std::int16_t>> {};

#ifdef CONVKIT_NEON_DOT
template <>
struct dot<std::int8_t, std::int32_t> : scheduled_dot<sdot_step> {};
#else
template <>
struct dot<std::int8_t, std::int32_t> : lane_dot<widening_step<std::int8_t>> {};
#endif

#ifdef CONVKIT_NATIVE_HALF
template <>
struct dot<half, half> : lane_dot<half_step> {};
#endif

template <>
struct lanewise<std::int8_t, std::int32_t> {
  using weight = std::int8_t;
  using operand = int16x8_t;
  static constexpr int columns = 2;

  static constexpr weight encode(std::int32_t value) { return static_cast<weight>(value); }

  CONVKIT_INLINE static operand broadcast(std::int8_t x) { return vdupq_n_s16(x); }
  CONVKIT_INLINE static operand load_input(const std::int8_t* from) { return load_weights(from); }
  CONVKIT_INLINE static operand load_weights(const weight* from) { return vmovl_s8(vld1_s8(from)); }
  CONVKIT_INLINE static void multiply(ints (&sums)[columns], operand weights, operand x) {
    sums[0].value = vmlal_s16(sums[0].value, vget_low_s16(weights), vget_low_s16(x));
#ifdef __aarch64__
    sums[1].value = vmlal_high_s16(sums[1].value, weights, x);
#else
    sums[1].value = vmlal_s16(sums[1].value, vget_high_s16(weights), vget_high_s16(x));
#endif
  }
};

CONVKIT_END_DETAIL

#endif
