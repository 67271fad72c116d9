// Integer vectors beside xsimd's floats, on RISC-V and WebAssembly. xsimd has no widening loads, so
// these use the compiler's vector types.
#pragma once

#include <cstdint>

#include "xsimd.hpp"

#if defined(CONVKIT_XSIMD) && !defined(CONVKIT_X86)

CONVKIT_BEGIN_DETAIL

template <class T>
struct vector_of {
  // NOLINTNEXTLINE(modernize-use-using): an alias would lose the attribute.
  typedef T type __attribute__((vector_size(floats::lanes * sizeof(T))));
};

template <>
struct vec<std::int32_t> {
  static constexpr int lanes = floats::lanes;
  using words = vector_of<std::int32_t>::type;
  words value;

  CONVKIT_INLINE static vec broadcast(std::int32_t x) { return {words{} + x}; }
  template <class Stored>
  CONVKIT_INLINE static vec load(const Stored* from) {
    return {__builtin_convertvector(
        load_word<typename vector_of<Stored>::type>(__builtin_assume_aligned(from, sizeof(Stored))),
        words)};
  }
  template <class Stored>
  CONVKIT_INLINE void store(Stored* to) const {
    store_word(__builtin_assume_aligned(to, sizeof(Stored)),
               __builtin_convertvector(value, typename vector_of<Stored>::type));
  }
};

using ints = vec<std::int32_t>;

CONVKIT_INLINE ints at_least(ints x, ints low) {
  return {x.value < low.value ? low.value : x.value};
}
CONVKIT_INLINE ints at_most(ints x, ints high) {
  return {high.value < x.value ? high.value : x.value};
}

CONVKIT_END_DETAIL

#endif
