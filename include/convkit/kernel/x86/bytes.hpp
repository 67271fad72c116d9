// Sums and look-ups of bytes on x86. With AVX-512, masks end a run without touching what follows
// it.
#pragma once

#include <cstdint>

#include "../bytes.hpp"

#if defined(CONVKIT_X86) && defined(__SSSE3__)

CONVKIT_BEGIN_X86

template <>
struct byte_picker<ints> {
  __m128i indices;

  CONVKIT_INLINE explicit byte_picker(const std::uint8_t* given)
      : indices(load_word<__m128i>(given)) {}
  CONVKIT_INLINE void pick(const void* from, void* to) const {
    store_word(to, _mm_shuffle_epi8(load_word<__m128i>(from), indices));
  }
};

#if CONVKIT_X86_INTEGER_BYTES == 64

template <>
struct byte_sum<std::uint8_t> {
  __m512i sums{};

  CONVKIT_INLINE void add(const std::uint8_t* from, isize count) {
    for (; count > 64; count -= 64, from += 64)
      sums += _mm512_sad_epu8(_mm512_loadu_si512(from), __m512i{});
    if (count > 0)
      sums += _mm512_sad_epu8(_mm512_maskz_loadu_epi8(~0ULL >> (64 - count), from), __m512i{});
  }
  [[nodiscard]] CONVKIT_INLINE std::int32_t total() const {
    return static_cast<std::int32_t>(_mm512_reduce_add_epi64(sums));
  }
};

// The entries are looked up in pairs, 64 pairs to an instruction.
template <>
struct byte_map<ints> {
  __m512i quarters[4];

  CONVKIT_INLINE explicit byte_map(const std::uint8_t* entries) {
    __builtin_memcpy(quarters, entries, sizeof quarters);
  }

  CONVKIT_INLINE void look_up(const std::uint8_t* from, std::uint8_t* to, isize count) const {
    for (; count > 0; count -= 64, from = displaced(from, 64), to = displaced(to, 64)) {
      const __mmask64 mask = ~0ULL >> (64 - lesser(count, 64));
      const __m512i indices = _mm512_maskz_loadu_epi8(mask, from);
      const __m512i even = pair_at(indices);
      const __m512i odd = pair_at(_mm512_srli_epi16(indices, 8));
      _mm512_mask_storeu_epi8(
          to, mask, _mm512_mask_blend_epi8(0xaaaaaaaaaaaaaaaa, even, _mm512_slli_epi16(odd, 8)));
    }
  }

 private:
  // For the lower byte of each 16-bit lane, its entry in that byte.
  [[nodiscard]] CONVKIT_INLINE __m512i pair_at(__m512i indices) const {
    const __m512i pair = _mm512_srli_epi16(indices, 1);
    const __m512i both =
        _mm512_mask_blend_epi16(_mm512_test_epi16_mask(indices, _mm512_set1_epi16(128)),
                                _mm512_permutex2var_epi16(quarters[0], pair, quarters[1]),
                                _mm512_permutex2var_epi16(quarters[2], pair, quarters[3]));
    return _mm512_mask_srli_epi16(both, _mm512_test_epi16_mask(indices, _mm512_set1_epi16(1)), both,
                                  8);
  }
};

#elif CONVKIT_X86_INTEGER_BYTES == 32

// One shuffle looks in 16 entries, and gives zero for an index whose top bit is set.
template <>
struct byte_map<ints> {
  const std::uint8_t* table;

  CONVKIT_INLINE explicit byte_map(const std::uint8_t* entries) : table(entries) {}

  CONVKIT_INLINE void look_up(const std::uint8_t* from, std::uint8_t* to, isize count) const {
    for (; count >= 32; count -= 32, from += 32, to += 32) {
      const auto indices = load_word<__m256i>(from);
      __m256i within = indices & _mm256_set1_epi8(127);
      __m256i halves[2]{};
      repeat<8>([&](int i) CONVKIT_INLINE_LAMBDA {
        const __m256i chosen = _mm256_adds_epu8(within, _mm256_set1_epi8(128 - 16));
        halves[0] |= _mm256_shuffle_epi8(sixteen_at(16 * i), chosen);
        halves[1] |= _mm256_shuffle_epi8(sixteen_at(16 * i + 128), chosen);
        within = _mm256_sub_epi8(within, _mm256_set1_epi8(16));
      });
      store_word(to, _mm256_blendv_epi8(halves[0], halves[1], indices));
    }
    look_up_each(from, to, count, table);
  }

 private:
  [[nodiscard]] CONVKIT_INLINE __m256i sixteen_at(int first) const {
    return _mm256_broadcastsi128_si256(load_word<__m128i>(table + first));
  }
};

#endif

CONVKIT_END_X86

#endif
