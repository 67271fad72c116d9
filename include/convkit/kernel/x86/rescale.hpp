// Requantisation with AVX2 and AVX-512.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../epilogue/rescale.hpp"

#if defined(CONVKIT_X86) && CONVKIT_X86_INTEGER_BYTES > 16

CONVKIT_BEGIN_X86

// As the portable form, with even and odd lanes multiplied apart.
template <rounding How>
class rescaler<How, ints> {
 public:
  CONVKIT_INLINE rescaler(const std::int32_t* multipliers, const std::int32_t* shifts)
      : even_multipliers_(ints::load(multipliers).bits()),
        odd_multipliers_(odd_lanes(even_multipliers_)),
        shifts_(ints::load(shifts) - ints::broadcast(1)),
        even_rounding_(half_level(shifts_.bits() & 31)),
        odd_rounding_(half_level(odd_lanes(shifts_.bits()))) {}

  [[nodiscard]] CONVKIT_INLINE ints apply(ints sums) const {
    const integer_register even = product(sums.bits(), even_multipliers_, even_rounding_);
    const integer_register odd = product(odd_lanes(sums.bits()), odd_multipliers_, odd_rounding_);
#if CONVKIT_X86_INTEGER_BYTES == 64
    const ints upper = ints::from_bits(_mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_DDBB));
#else
    const ints upper = ints::from_bits(_mm256_blend_epi32(odd_lanes(even), odd, 0xaa));
#endif
    return {upper.value >> shifts_.value};
  }

 private:
  using unsigned_register = unsigned long long __attribute__((vector_size(sizeof(ints))));

  CONVKIT_INLINE static integer_register odd_lanes(integer_register bits) {
    return bit_cast<integer_register>(bit_cast<unsigned_register>(bits) >> 32);
  }

  CONVKIT_INLINE static integer_register half_level(integer_register shifts) {
    return ((integer_register{} + (1LL << 31)) << shifts) + (How == rounding::once ? 0 : 1LL << 30);
  }

  CONVKIT_INLINE static integer_register product(integer_register sums,
                                                 integer_register multipliers,
                                                 integer_register nudge) {
    const integer_register rounded = CONVKIT_X86_INTEGER(mul_epi32)(sums, multipliers) + nudge;
    return How == rounding::ties_away ? rounded - (sums & (1LL << 31)) : rounded;
  }

  integer_register even_multipliers_, odd_multipliers_;
  ints shifts_;
  integer_register even_rounding_, odd_rounding_;
};

#if CONVKIT_X86_INTEGER_BYTES == 64
// Four vectors are narrowed at once, so a narrow tile's rows share the work.
template <>
struct narrower<ints, true> {
  template <int Rows, int Vectors, class Byte>
  CONVKIT_INLINE static void store(const ints (&tile)[Rows][Vectors], integer_range bounds,
                                   output_rows<Byte> rows) {
    constexpr int quarters = Vectors == 3 ? 4 : Vectors;
    const auto store_all = [&](auto store_row) CONVKIT_INLINE_LAMBDA {
      __m512i bytes{};
      rows.template each<Rows>([&](int r, Byte* to) CONVKIT_INLINE_LAMBDA {
        const auto at = [&](int i) CONVKIT_INLINE_LAMBDA {
          return tile[lesser(r + i / quarters, Rows - 1)][lesser(i % quarters, Vectors - 1)].bits();
        };
        const int first = r * quarters % 4;
        if (first == 0) {
          bytes = narrowed(at(0), at(1), at(2), at(3), bounds.as_signed<Byte>());
          if (!std::is_signed_v<Byte>) bytes ^= _mm512_set1_epi8(-128);
        }
        store_row(to, part<quarters>(bytes, first));
      });
    };
    if (rows.width == isize{16} * quarters) {
      store_all([](Byte* to, auto row) CONVKIT_INLINE_LAMBDA { store_word(to, row); });
    } else {
      const __mmask64 mask = ~0ULL >> (64 - rows.width);
      store_all([mask](Byte* to, auto row) CONVKIT_INLINE_LAMBDA { store_masked(to, mask, row); });
    }
  }

 private:
  CONVKIT_INLINE static __m512i narrowed(__m512i a, __m512i b, __m512i c, __m512i d,
                                         integer_range bounds) {
    const __m512i zero_point = _mm512_set1_epi16(static_cast<short>(bounds.zero_point));
    __m512i bytes = _mm512_packs_epi16(_mm512_adds_epi16(_mm512_packs_epi32(a, b), zero_point),
                                       _mm512_adds_epi16(_mm512_packs_epi32(c, d), zero_point));
    bytes = _mm512_max_epi8(bytes, _mm512_set1_epi8(static_cast<char>(bounds.low)));
    bytes = _mm512_min_epi8(bytes, _mm512_set1_epi8(static_cast<char>(bounds.high)));
    // Packing works within 128-bit quarters, which leaves the words transposed.
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return _mm512_maskz_permutexvar_epi32(0xffff, order, bytes);
  }

  template <int Quarters>
  CONVKIT_INLINE static auto part(__m512i bytes, [[maybe_unused]] int first) {
    if constexpr (Quarters == 4) {
      return bytes;
    } else if constexpr (Quarters == 2) {
      return first == 0 ? _mm512_castsi512_si256(bytes) : _mm512_extracti64x4_epi64(bytes, 1);
    } else {
      if (first < 2)
        return first == 0 ? _mm512_castsi512_si128(bytes) : _mm512_extracti32x4_epi32(bytes, 1);
      return first == 2 ? _mm512_extracti32x4_epi32(bytes, 2) : _mm512_extracti32x4_epi32(bytes, 3);
    }
  }

  CONVKIT_INLINE static void store_masked(void* to, __mmask64 mask, __m128i row) {
    _mm_mask_storeu_epi8(to, static_cast<__mmask16>(mask), row);
  }
  CONVKIT_INLINE static void store_masked(void* to, __mmask64 mask, __m256i row) {
    _mm256_mask_storeu_epi8(to, static_cast<__mmask32>(mask), row);
  }
  CONVKIT_INLINE static void store_masked(void* to, __mmask64 mask, __m512i row) {
    _mm512_mask_storeu_epi8(to, mask, row);
  }
};
#else
// Four vectors are narrowed at once here too.
template <>
struct narrower<ints, true> {
  template <int Rows, int Vectors, class Byte>
  CONVKIT_INLINE static void store(const ints (&tile)[Rows][Vectors], integer_range bounds,
                                   output_rows<Byte> rows) {
    static_assert(Vectors <= 4);
    constexpr int quarters = Vectors == 3 ? 4 : Vectors;  // Of a register, for each row.
    __m256i bytes[divide_up(Rows * quarters, 4)];
    repeat<divide_up(Rows * quarters, 4)>([&](int i) CONVKIT_INLINE_LAMBDA {
      const auto at = [&](int j) CONVKIT_INLINE_LAMBDA {
        return tile[lesser((4 * i + j) / quarters, Rows - 1)][j % quarters % Vectors].bits();
      };
      bytes[i] = narrowed(at(0), at(1), at(2), at(3), bounds.as_signed<Byte>());
      if (!std::is_signed_v<Byte>) bytes[i] ^= _mm256_set1_epi8(-128);
    });
    if (rows.width == isize{8} * quarters) {
      rows.template each<Rows>([&](int r, Byte* to) CONVKIT_INLINE_LAMBDA {
        const __m256i four = bytes[r * quarters / 4];
        const __m128i two =
            r * quarters % 4 < 2 ? _mm256_castsi256_si128(four) : _mm256_extracti128_si256(four, 1);
        if (Vectors > 2) {
          store_word(to, four);
        } else if (Vectors == 2) {
          store_word(to, two);
        } else {
          store_word(to, two[r % 2]);
        }
      });
    } else {
      Byte buffer[sizeof bytes];
      __builtin_memcpy(buffer, bytes, sizeof bytes);
      const isize count = lesser(rows.count, Rows);
      isize r = 0;
      for (; runs_on(rows.step, rows.width, count - r, isize{8} * quarters); ++r)
        copy_bytes<8 * quarters>(rows.first + r * rows.step, buffer + r * 8 * quarters);
      for (; r < count; ++r)
        copy_few<8 * quarters>(buffer + r * 8 * quarters, rows.first + r * rows.step, rows.width);
    }
  }

 private:
  CONVKIT_INLINE static __m256i narrowed(__m256i a, __m256i b, __m256i c, __m256i d,
                                         integer_range bounds) {
    const __m256i zero_point = _mm256_set1_epi16(static_cast<short>(bounds.zero_point));
    __m256i bytes = _mm256_packs_epi16(_mm256_adds_epi16(_mm256_packs_epi32(a, b), zero_point),
                                       _mm256_adds_epi16(_mm256_packs_epi32(c, d), zero_point));
    bytes = _mm256_max_epi8(bytes, _mm256_set1_epi8(static_cast<char>(bounds.low)));
    bytes = _mm256_min_epi8(bytes, _mm256_set1_epi8(static_cast<char>(bounds.high)));
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  }
};
#endif

CONVKIT_END_X86

#endif
