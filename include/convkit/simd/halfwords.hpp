// Two 16-bit integers in one word, and the other scalar operations of the Arm DSP extension.
//
// A Cortex-M4's load takes two cycles, or one straight after another load. So the instructions are
// volatile: they stay in the order in which a kernel has them, and the compiler only picks their
// registers. Elsewhere they are plain C++, so that such kernels can be tested on any machine.
#pragma once

#include <cstdint>

#include "vec.hpp"

#if defined(CONVKIT_DSP) && __ARM_ARCH_PROFILE == 'M'
#define CONVKIT_HALFWORDS
#endif

CONVKIT_BEGIN_DETAIL

// Sums wrap.
CONVKIT_INLINE constexpr std::int32_t wrapped(wide value) {
  return static_cast<std::int32_t>(static_cast<std::uint32_t>(value));
}

// The word may have been stored as any type.
using any_word [[gnu::may_alias]] = std::int32_t;
using any_halfword [[gnu::may_alias]] = std::int16_t;

CONVKIT_INLINE constexpr std::int32_t halfwords(std::int32_t low, std::int32_t high) {
  return wrapped(wide{high} * 0x10000 + (low & 0xffff));
}

// Whether the policies list the kernels that are made of these. The macro is for the tests.
#if defined(CONVKIT_HALFWORDS) || defined(CONVKIT_PLAIN_HALFWORDS)
inline constexpr bool has_halfwords = true;
#else
inline constexpr bool has_halfwords = false;
#endif

// Gives a function its instruction, or else its value. Its operands are %1 onwards.
#ifdef CONVKIT_HALFWORDS
#define CONVKIT_EITHER(instruction, value, ...)           \
  std::int32_t result;                                    \
  asm volatile(instruction : "=r"(result) : __VA_ARGS__); \
  return result
#else
#define CONVKIT_EITHER(instruction, value, ...) return wrapped(value)
#endif

namespace in_order {

constexpr wide low(std::int32_t pair) { return static_cast<std::int16_t>(pair); }
constexpr wide high(std::int32_t pair) { return pair >> 16; }
constexpr std::int32_t byte(std::int32_t word, int index) {
  return static_cast<std::int8_t>(word >> (8 * index));
}

// clang gives assembly no address with an offset, but keeps a volatile load in its place.
#if defined(CONVKIT_HALFWORDS) && !defined(__clang__)
CONVKIT_INLINE std::int32_t load(const any_word* from) {
  CONVKIT_EITHER("ldr %0, %1", *from, "m"(*from));
}
CONVKIT_INLINE std::int32_t load(const std::int8_t* from) {
  CONVKIT_EITHER("ldrsb %0, %1", *from, "m"(*from));
}
#else
CONVKIT_INLINE std::int32_t load(const volatile any_word* from) { return *from; }
CONVKIT_INLINE std::int32_t load(const volatile std::int8_t* from) { return *from; }
#endif

// From any address.
CONVKIT_INLINE std::int32_t load_bytes(const std::int8_t* from) {
#if defined(CONVKIT_HALFWORDS) && defined(__ARM_FEATURE_UNALIGNED) && !defined(__clang__)
  return load(reinterpret_cast<const any_word*>(from));
#else
  using unaligned_word [[gnu::may_alias, gnu::aligned(1)]] = std::int32_t;
  return *reinterpret_cast<const volatile unaligned_word*>(from);
#endif
}

// Bytes 0 and 2 of a word, or 1 and 3, as halfwords.
CONVKIT_INLINE std::int32_t even_bytes(std::int32_t x) {
  CONVKIT_EITHER("sxtb16 %0, %1", halfwords(byte(x, 0), byte(x, 2)), "r"(x));
}
CONVKIT_INLINE std::int32_t odd_bytes(std::int32_t x) {
  CONVKIT_EITHER("sxtb16 %0, %1, ror #8", halfwords(byte(x, 1), byte(x, 3)), "r"(x));
}

// The low halfwords of two words, or their high ones.
CONVKIT_INLINE std::int32_t lows(std::int32_t a, std::int32_t b) {
  CONVKIT_EITHER("pkhbt %0, %1, %2, lsl #16", halfwords(a, b), "r"(a), "r"(b));
}
CONVKIT_INLINE std::int32_t highs(std::int32_t a, std::int32_t b) {
  CONVKIT_EITHER("pkhtb %0, %2, %1, asr #16", halfwords(a >> 16, b >> 16), "r"(a), "r"(b));
}

CONVKIT_INLINE std::int32_t add_pairs(std::int32_t a, std::int32_t b) {
  CONVKIT_EITHER("sadd16 %0, %1, %2", halfwords(wrapped(low(a) + low(b)), (a >> 16) + (b >> 16)),
                 "r"(a), "r"(b));
}
CONVKIT_INLINE std::int32_t subtract_pairs(std::int32_t a, std::int32_t b) {
  CONVKIT_EITHER("ssub16 %0, %1, %2", halfwords(wrapped(low(a) - low(b)), (a >> 16) - (b >> 16)),
                 "r"(a), "r"(b));
}

// The sum, plus the products of both halfwords.
CONVKIT_INLINE std::int32_t dot(std::int32_t a, std::int32_t b, std::int32_t sum) {
  CONVKIT_EITHER("smlad %0, %1, %2, %3", sum + low(a) * low(b) + high(a) * high(b), "r"(a), "r"(b),
                 "r"(sum));
}
CONVKIT_INLINE std::int32_t dot(std::int32_t a, std::int32_t b) {
  CONVKIT_EITHER("smuad %0, %1, %2", low(a) * low(b) + high(a) * high(b), "r"(a), "r"(b));
}
// The sum, plus a's low halfword times b's low one, or its high one.
CONVKIT_INLINE std::int32_t low_product(std::int32_t a, std::int32_t b, std::int32_t sum) {
  CONVKIT_EITHER("smlabb %0, %1, %2, %3", sum + low(a) * low(b), "r"(a), "r"(b), "r"(sum));
}
CONVKIT_INLINE std::int32_t cross(std::int32_t a, std::int32_t b, std::int32_t sum) {
  CONVKIT_EITHER("smlabt %0, %1, %2, %3", sum + low(a) * high(b), "r"(a), "r"(b), "r"(sum));
}

// The upper word of a product: rounded down and added to another, or rounded to nearest.
CONVKIT_INLINE std::int32_t upper_product(std::int32_t a, std::int32_t b, std::int32_t addend) {
  CONVKIT_EITHER("smmla %0, %1, %2, %3", (wide{a} * b >> 32) + addend, "r"(a), "r"(b), "r"(addend));
}
CONVKIT_INLINE std::int32_t rounded_upper_product(std::int32_t a, std::int32_t b) {
  CONVKIT_EITHER("smmulr %0, %1, %2", (wide{a} * b + (wide{1} << 31)) >> 32, "r"(a), "r"(b));
}

// By the lowest byte of `shift`, which is below 32.
CONVKIT_INLINE std::int32_t shifted_right(std::int32_t x, std::int32_t shift) {
  CONVKIT_EITHER("asr %0, %1, %2", x >> (shift & 0xff), "r"(x), "r"(shift));
}

// The nearest int8 to x, or to half of it rounded down.
CONVKIT_INLINE std::int32_t saturated(std::int32_t x) {
  CONVKIT_EITHER("ssat %0, #8, %1", clamped(x, -128, 127), "r"(x));
}
CONVKIT_INLINE std::int32_t saturated_half(std::int32_t x) {
  CONVKIT_EITHER("ssat %0, #8, %1, asr #1", clamped(x >> 1, -128, 127), "r"(x));
}

// Holds each of four bytes between the same byte of two other words.
CONVKIT_INLINE std::int32_t clamped_bytes(std::int32_t x, std::int32_t least, std::int32_t most) {
#ifdef CONVKIT_HALFWORDS
  std::int32_t unused;
  asm("ssub8 %1, %0, %2\n sel %0, %0, %2\n ssub8 %1, %0, %3\n sel %0, %3, %0"
      : "+&r"(x), "=&r"(unused)
      : "r"(least), "r"(most)
      : "cc");
  return x;
#else
  wide all = 0;
  for (int i = 4; i-- > 0;)
    all = all * 256 + (clamped(byte(x, i), byte(least, i), byte(most, i)) & 0xff);
  return wrapped(all);
#endif
}

}  // namespace in_order

#undef CONVKIT_EITHER

CONVKIT_END_DETAIL
