// Chooses NEON's multiplies for each number type.
#pragma once

#include <cstdint>
#include <type_traits>

#include "in_order_loop.hpp"
#include "lane_loop.hpp"
#include "matrix_loop.hpp"
#include "split_loop.hpp"

#ifdef CONVKIT_NEON

CONVKIT_BEGIN_DETAIL

#ifdef __aarch64__
template <class Step>
using scheduled_loop = std::conditional_t<machine::in_order, in_order_loop<Step>, lane_loop<Step>>;
#else
template <class Step>
using scheduled_loop = lane_loop<Step>;
#endif

template <>
struct inner_loop<float, float, float> : scheduled_loop<float_step<float>> {};
template <class Narrow>
struct inner_loop<Narrow, Narrow, float> : lane_loop<float_step<Narrow>> {};
template <>
struct inner_loop<std::int16_t, std::int16_t, std::int32_t>
    : lane_loop<widening_step<std::int16_t>> {};

#if defined(__aarch64__) && defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
template <>
struct inner_loop<bfloat16, bfloat16, float> : matrix_loop<bfloat16, bfloat16, float> {};
#endif

#if defined(CONVKIT_NEON_DOT) && defined(__ARM_FEATURE_MATMUL_INT8)
template <class Byte>
struct inner_loop<Byte, std::int8_t, std::int32_t> : matrix_loop<Byte, std::int8_t, std::int32_t> {
};
template <>
struct inner_loop<std::int16_t, std::int8_t, std::int32_t> : split_matrix_loop {};
#elif defined(CONVKIT_NEON_DOT)
template <class Byte>
struct inner_loop<Byte, std::int8_t, std::int32_t> : scheduled_loop<sdot_step<Byte>> {};
template <>
struct inner_loop<std::int16_t, std::int8_t, std::int32_t> : split_loop {};
#else
template <class Input>
struct inner_loop<Input, std::int8_t, std::int32_t> : lane_loop<widening_step<Input>> {};
#endif

#ifdef CONVKIT_NATIVE_HALF
template <>
struct inner_loop<half, half, half> : lane_loop<half_step> {};
#endif

CONVKIT_END_DETAIL

#endif
