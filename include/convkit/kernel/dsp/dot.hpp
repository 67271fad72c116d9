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

// The same weights, by inputs that were widened as they were gathered. Rows are whole steps. Each
// pair of rows is interleaved, so that one pointer reads both: a step is the even inputs of the
// first and the second row, and then their odd ones. A last row without a partner is on its own.
struct widened_smlad_dot : smlad_step {
  using input = std::int16_t;
  static constexpr double cycles = 4;

  template <int Rows, int Columns>
  CONVKIT_INLINE static void accumulate(vec<sum> (&tile)[Rows][Columns], const input* a,
                                        isize /*row_step*/, const weight* w, isize length,
                                        isize /*ahead*/) {
    a = static_cast<const input*>(__builtin_assume_aligned(a, 4));
    for (const input* const end = a + Rows * length; a != end; a += Rows * depth) {
      widened_word weights[Columns];
      repeat<Columns>([&](int c)
                          CONVKIT_INLINE_LAMBDA { weights[c] = load_weights(w + c * depth); });
      w += Columns * depth;
      repeat<Rows>([&](int r) CONVKIT_INLINE_LAMBDA {
        const widened_word x{load_word<std::int32_t>(a + 2 * r),
                             load_word<std::int32_t>(a + 2 * (Rows + r))};
        repeat<Columns>(
            [&](int c) CONVKIT_INLINE_LAMBDA { tile[r][c] = multiply(tile[r][c], weights[c], x); });
      });
    }
  }
};

template <>
struct gathered_dot<std::int8_t, std::int32_t> {
  using type = widened_smlad_dot;
  static constexpr int spare_rows = 1;

  CONVKIT_INLINE static void widen(const std::int8_t* from, std::int16_t* to, isize rows,
                                   isize length) {
    for (; rows > 1; rows -= 2, from += length) {
      for (const std::int8_t* const end = from + length; from != end; from += 4, to += 8) {
        const widened_word first = widened_word::load(from);
        const widened_word second = widened_word::load(from + length);
        store_words(to, first.even, second.even);
        store_words(to + 4, first.odd, second.odd);
      }
    }
    for (const std::int8_t* const end = from + rows * length; from != end; from += 4, to += 4) {
      const widened_word last = widened_word::load(from);
      store_words(to, last.even, last.odd);
    }
  }

 private:
  CONVKIT_INLINE static void store_words(std::int16_t* to, std::int32_t first,
                                         std::int32_t second) {
    store_word(__builtin_assume_aligned(to, 4), widened_word{first, second});
  }
};

CONVKIT_END_DETAIL

#endif
