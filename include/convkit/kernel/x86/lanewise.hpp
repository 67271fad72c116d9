// x86's depthwise arithmetic.
#pragma once

#include <cstdint>

#include "../depthwise/lanewise.hpp"

#ifdef CONVKIT_X86

CONVKIT_BEGIN_X86

// A weight's upper half is zero, so the pair multiply gives a single product.
template <class Input>
struct lanewise<Input, std::int8_t, std::int32_t> {
  using weight = std::int32_t;
  using chunk = ints;
  static constexpr int vectors = 1;
  static constexpr int depth = 1;

  static constexpr weight encode(std::int32_t value) { return value & 0xffff; }

  CONVKIT_INLINE static ints broadcast(Input x) { return ints::broadcast(x); }
  CONVKIT_INLINE static ints load_input(const Input* from) { return ints::load(from); }
  CONVKIT_INLINE static ints load_weights(const weight* from) { return ints::load(from); }
  CONVKIT_INLINE static ints stack(const ints (&taps)[depth]) { return taps[0]; }
  CONVKIT_INLINE static void multiply(ints (&sums)[vectors], ints weights, ints x) {
    sums[0] = multiply_add_pairs(sums[0], weights, x);
  }

  CONVKIT_INLINE static ints load_levels(const Input* from, Input zero_point) {
    return {(load_input(from) - broadcast(zero_point)).value & 0xffff};
  }
  CONVKIT_INLINE static ints factor(std::int32_t value) { return ints::broadcast(value); }
};

#if defined(__FMA__) && !defined(__AVX512F__)
// With the intrinsic, GCC moves the sums among so few registers, or loads an input for each use.
template <>
struct window_lanewise<float, float, float> : lanewise<float, float, float> {
  CONVKIT_INLINE static void multiply(floats (&sums)[vectors], floats weights, floats x) {
    __m256 total = sums[0].value;
    asm("vfmadd231ps {%2, %1, %0|%0, %1, %2}"
        : "+x"(total)
        : "x"(__m256(weights.value)), "x"(__m256(x.value)));
    sums[0].value = total;
  }
};
#endif

CONVKIT_END_X86

#endif
