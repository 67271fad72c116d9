// Integer vectors for x86. xsimd has no widening multiplies, so these use the compiler's vector
// types and intrinsics.
#pragma once

#include <cstdint>
#include <type_traits>

#include "xsimd.hpp"

#ifdef CONVKIT_X86

#if defined(__AVX512BW__) && defined(__AVX512VL__)
#define CONVKIT_X86_INTEGER_BYTES 64
#define CONVKIT_X86_INTEGER(name) _mm512_##name
#elif defined(__AVX2__)
#define CONVKIT_X86_INTEGER_BYTES 32
#define CONVKIT_X86_INTEGER(name) _mm256_##name
#else
#define CONVKIT_X86_INTEGER_BYTES 16
#define CONVKIT_X86_INTEGER(name) _mm_##name
#endif

CONVKIT_BEGIN_X86

using integer_register = long long __attribute__((vector_size(CONVKIT_X86_INTEGER_BYTES)));
using int32_register = std::int32_t __attribute__((vector_size(CONVKIT_X86_INTEGER_BYTES)));

// The first `Bytes` bytes at `from`, in a register of at least 128 bits.
template <int Bytes>
CONVKIT_INLINE auto load_bytes(const void* from) {
  if constexpr (Bytes == 4) {
    return _mm_cvtsi32_si128(load_word<int>(from));
  } else if constexpr (Bytes == 8) {
    return _mm_set_epi64x(0, load_word<long long>(from));
  } else {
    typedef long long bytes __attribute__((vector_size(Bytes)));  // NOLINT(modernize-use-using)
    bytes loaded;
    __builtin_memcpy(&loaded, from, Bytes);
    return loaded;
  }
}

template <>
struct vec<std::int32_t> {
  static constexpr int lanes = CONVKIT_X86_INTEGER_BYTES / 4;
  int32_register value;

  CONVKIT_INLINE static vec from_bits(integer_register bits) {
    return {bit_cast<int32_register>(bits)};
  }
  [[nodiscard]] CONVKIT_INLINE integer_register bits() const {
    return bit_cast<integer_register>(value);
  }

  CONVKIT_INLINE static vec broadcast(std::int32_t x) { return {int32_register{} + x}; }
  CONVKIT_INLINE static vec load(const std::int32_t* from) {
    return {load_word<int32_register>(from)};
  }
  CONVKIT_INLINE void store(std::int32_t* to) const { store_word(to, value); }

  CONVKIT_INLINE static vec load(const std::int16_t* from) {
    const auto shorts = load_bytes<2 * lanes>(from);
#ifdef __SSE4_1__
    return from_bits(CONVKIT_X86_INTEGER(cvtepi16_epi32)(shorts));
#else
    return {from_bits(_mm_unpacklo_epi16(shorts, shorts)).value >> 16};
#endif
  }
  CONVKIT_INLINE static vec load(const std::int8_t* from) {
#ifdef __SSE4_1__
    return from_bits(CONVKIT_X86_INTEGER(cvtepi8_epi32)(load_bytes<lanes>(from)));
#else
    const __m128i pairs = _mm_unpacklo_epi8(load_bytes<lanes>(from), load_bytes<lanes>(from));
    return {from_bits(_mm_unpacklo_epi16(pairs, pairs)).value >> 24};
#endif
  }

  CONVKIT_INLINE static vec load(const std::uint8_t* from) {
#ifdef __SSE4_1__
    return from_bits(CONVKIT_X86_INTEGER(cvtepu8_epi32)(load_bytes<lanes>(from)));
#else
    return from_bits(
        _mm_unpacklo_epi16(_mm_unpacklo_epi8(load_bytes<lanes>(from), __m128i{}), __m128i{}));
#endif
  }

#if CONVKIT_X86_INTEGER_BYTES == 64
  CONVKIT_INLINE void store(std::int16_t* to) const {
    store_word(to, _mm512_maskz_cvtepi32_epi16(0xffff, bits()));
  }
  CONVKIT_INLINE void store(std::int8_t* to) const {
    store_word(to, _mm512_maskz_cvtepi32_epi8(0xffff, bits()));
  }
  CONVKIT_INLINE void store(std::uint8_t* to) const { store(reinterpret_cast<std::int8_t*>(to)); }
#else
  [[nodiscard]] CONVKIT_INLINE __m128i shorts() const {
#if CONVKIT_X86_INTEGER_BYTES == 32
    return _mm_packs_epi32(_mm256_castsi256_si128(bits()), _mm256_extracti128_si256(bits(), 1));
#else
    return _mm_packs_epi32(bits(), bits());
#endif
  }
  CONVKIT_INLINE void store(std::int16_t* to) const {
    const __m128i narrow = shorts();
    __builtin_memcpy(to, &narrow, lanes * sizeof *to);
  }
  CONVKIT_INLINE void store(std::int8_t* to) const {
    const __m128i narrow = _mm_packs_epi16(shorts(), shorts());
    __builtin_memcpy(to, &narrow, lanes);
  }
  CONVKIT_INLINE void store(std::uint8_t* to) const {
    const __m128i narrow = _mm_packus_epi16(shorts(), shorts());
    __builtin_memcpy(to, &narrow, lanes);
  }
#endif
};

using ints = vec<std::int32_t>;

CONVKIT_INLINE ints at_least(ints x, ints low) {
  return {x.value < low.value ? low.value : x.value};
}

CONVKIT_INLINE ints at_most(ints x, ints high) {
  return {high.value < x.value ? high.value : x.value};
}

CONVKIT_INLINE ints operator<<(ints x, int count) { return {x.value << count}; }

#if CONVKIT_X86_INTEGER_BYTES == 64
template <class Byte>
CONVKIT_INLINE std::enable_if_t<is_byte<Byte>, ints> load_first(as<std::int32_t> /*type*/,
                                                                const Byte* from, isize count) {
  Byte elements[ints::lanes];
  store_word(elements, _mm_maskz_loadu_epi8(lane_mask({0, count}), from));
  return ints::load(elements);
}

CONVKIT_INLINE ints load_first(as<std::int32_t> /*type*/, const std::int16_t* from, isize count) {
  return ints::from_bits(
      _mm512_cvtepi16_epi32(_mm256_maskz_loadu_epi16(lane_mask({0, count}), from)));
}
#endif

// Adds to each sum the two products of the 16-bit halves of a's and b's lanes.
CONVKIT_INLINE ints multiply_add_pairs(ints sum, ints a, ints b) {
#if defined(__AVX512VNNI__) && CONVKIT_X86_INTEGER_BYTES == 64
  return ints::from_bits(_mm512_dpwssd_epi32(sum.bits(), a.bits(), b.bits()));
#else
  return sum + ints::from_bits(CONVKIT_X86_INTEGER(madd_epi16)(a.bits(), b.bits()));
#endif
}

#if CONVKIT_X86_INTEGER_BYTES > 16
template <>
struct vec<std::int64_t> {
  static constexpr int lanes = CONVKIT_X86_INTEGER_BYTES / 8;
  integer_register value;

  CONVKIT_INLINE static vec broadcast(std::int64_t x) { return {integer_register{} + x}; }
  CONVKIT_INLINE static vec load(const std::int64_t* from) {
    return {load_word<integer_register>(from)};
  }
  CONVKIT_INLINE static vec load(const std::int16_t* from) {
    return {CONVKIT_X86_INTEGER(cvtepi16_epi64)(load_bytes<2 * lanes>(from))};
  }
  CONVKIT_INLINE void store(std::int64_t* to) const { store_word(to, value); }
};

using longs = vec<std::int64_t>;

CONVKIT_INLINE longs multiply_add(longs sum, longs a, longs b) {
  return {sum.value + CONVKIT_X86_INTEGER(mul_epi32)(a.value, b.value)};
}
#endif

CONVKIT_END_X86

#endif
