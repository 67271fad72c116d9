// Requantisation with AVX2 and AVX-512.
#pragma once

#include <cstdint>

#include "../rescale.hpp"

#if defined(CONVKIT_X86) && CONVKIT_X86_INTEGER_BYTES > 16

CONVKIT_BEGIN_X86

// As the portable form, with even and odd lanes multiplied apart.
template <>
class rescaler<ints> {
 public:
  CONVKIT_INLINE rescaler(const std::int32_t* multipliers, const std::int32_t* shifts)
      : even_multipliers_(ints::load(multipliers).bits()),
        odd_multipliers_(odd_lanes(even_multipliers_)),
        shifts_(ints::load(shifts) - ints::broadcast(1)),
        even_rounding_(rounding(shifts_.bits() & 31)),
        odd_rounding_(rounding(odd_lanes(shifts_.bits()))) {}

  template <bool TiesAway>
  [[nodiscard]] CONVKIT_INLINE ints apply(ints sums) const {
    const integer_register even = product<TiesAway>(sums.bits(), even_multipliers_, even_rounding_);
    const integer_register odd =
        product<TiesAway>(odd_lanes(sums.bits()), odd_multipliers_, odd_rounding_);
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
    return __builtin_bit_cast(integer_register, __builtin_bit_cast(unsigned_register, bits) >> 32);
  }

  CONVKIT_INLINE static integer_register rounding(integer_register shifts) {
    return ((integer_register{} + (1LL << 31)) << shifts) + (1LL << 30);
  }

  template <bool TiesAway>
  CONVKIT_INLINE static integer_register product(integer_register sums,
                                                 integer_register multipliers,
                                                 integer_register rounding) {
    const integer_register rounded = CONVKIT_X86_INTEGER(mul_epi32)(sums, multipliers) + rounding;
    return TiesAway ? rounded - (sums & (1LL << 31)) : rounded;
  }

  integer_register even_multipliers_, odd_multipliers_;
  ints shifts_;
  integer_register even_rounding_, odd_rounding_;
};

#if CONVKIT_X86_INTEGER_BYTES == 64
template <>
struct narrower<ints> {
  template <int Rows, int Columns>
  CONVKIT_INLINE static void store(const ints (&tile)[Rows][Columns], int8_range bounds,
                                   int8_rows rows) {
    rows.each<Rows>([&](int r, std::int8_t* to)
                        CONVKIT_INLINE_LAMBDA { store_row(tile[r], bounds, to, rows.width); });
  }

 private:
  template <int Columns>
  CONVKIT_INLINE static void store_row(const ints (&row)[Columns], int8_range bounds,
                                       std::int8_t* to, isize width) {
    const auto shorts = [&](int c) CONVKIT_INLINE_LAMBDA {
      const __m512i pair =
          _mm512_packs_epi32(row[c].bits(), row[lesser(c + 1, Columns - 1)].bits());
      return _mm512_adds_epi16(pair, _mm512_set1_epi16(static_cast<short>(bounds.zero_point)));
    };
    __m512i bytes = _mm512_packs_epi16(shorts(0), shorts(Columns > 2 ? 2 : 0));
    bytes = _mm512_max_epi8(bytes, _mm512_set1_epi8(static_cast<char>(bounds.low)));
    bytes = _mm512_min_epi8(bytes, _mm512_set1_epi8(static_cast<char>(bounds.high)));
    // Packing works within 128-bit quarters, which leaves the words transposed.
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    bytes = _mm512_maskz_permutexvar_epi32(0xffff, order, bytes);
    if (Columns != 3 && width == isize{16} * Columns) {
      __builtin_memcpy(to, &bytes, std::size_t{16} * Columns);
    } else {
      _mm512_mask_storeu_epi8(to, ~0ULL >> (64 - width), bytes);
    }
  }
};
#endif

CONVKIT_END_X86

#endif
