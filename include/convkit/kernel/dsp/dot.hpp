// int8 multiplies with the Arm DSP extension (Cortex-M4, M7 and M33).
#pragma once

#include <cstdint>

#include "../dot.hpp"

#ifdef CONVKIT_DSP

CONVKIT_BEGIN_DETAIL

// Four bytes, widened to two pairs of 16-bit values.
struct widened_word {
  std::int32_t even, odd;

  CONVKIT_INLINE static widened_word load(const std::int8_t* from) {
    return of(load_word<std::int32_t>(from));
  }

  CONVKIT_INLINE static widened_word of(std::int32_t bytes) {
    widened_word word{};
    asm("sxtb16 %0, %1" : "=r"(word.even) : "r"(bytes));
    asm("sxtb16 %0, %1, ror #8" : "=r"(word.odd) : "r"(bytes));
    return word;
  }
};

// Register plan: 2 x 2 sums, four for the weights, two for the inputs, and the pointers.
struct smlad_step : dot_format<std::int8_t, std::int8_t, std::int32_t, 4> {
  static constexpr double cycles = 5.5;
  static constexpr int max_columns = 2;
  static constexpr int max_rows(int /*columns*/) { return 2; }

  CONVKIT_INLINE static widened_word load_input(const std::int8_t* from) {
    return widened_word::load(from);
  }
  CONVKIT_INLINE static widened_word load_weights(const std::int8_t* from) {
    return widened_word::load(from);
  }
  CONVKIT_INLINE static vec<sum> multiply(vec<sum> total, widened_word weights, widened_word x) {
    asm("smlad %0, %1, %2, %0" : "+r"(total.value) : "r"(weights.even), "r"(x.even));
    asm("smlad %0, %1, %2, %0" : "+r"(total.value) : "r"(weights.odd), "r"(x.odd));
    return total;
  }
};

template <>
struct dot<std::int8_t, std::int32_t> : broadcast_dot<smlad_step> {};

// The same weights, by inputs that were widened as they were gathered, into a word of even and a
// word of odd ones.
struct widened_step : smlad_step {
  using input = std::int16_t;
  static constexpr double cycles = 4;

  CONVKIT_INLINE static widened_word load_input(const std::int16_t* from) {
    return load_word<widened_word>(__builtin_assume_aligned(from, 4));
  }
};

// Its rows are whole steps.
struct widened_smlad_dot : broadcast_dot<widened_step> {
  template <int Rows, int Columns>
  CONVKIT_INLINE static void accumulate(vec<sum> (&tile)[Rows][Columns], const input* a,
                                        isize row_step, const weight* w, isize length,
                                        isize ahead) {
    broadcast_dot::accumulate(tile, a, row_step, w, length & -depth, ahead);
  }
};

template <>
struct gathered_dot<std::int8_t, std::int32_t> {
  using type = widened_smlad_dot;

  CONVKIT_INLINE static void widen(const std::int8_t* from, std::int16_t* to, isize length) {
    CONVKIT_UNROLL_4
    for (const std::int8_t* const end = from + length; from != end; from += 4, to += 4) {
      store_word(__builtin_assume_aligned(to, 4), widened_word::load(from));
    }
  }
};

CONVKIT_END_DETAIL

#endif
