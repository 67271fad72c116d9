// Chooses NEON's multiplies for each number type.
#pragma once

#include <cstdint>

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

CONVKIT_END_DETAIL

#endif
