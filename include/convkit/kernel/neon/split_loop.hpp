// 16-bit inputs by int8 weights, as two 8-bit dot products:
//
//   x - 128 = 256 * (x's upper byte) + (x's lower byte - 128)
//
// The lower bytes add to the tile, and the upper ones to a second tile that joins it after the run.
#pragma once

#include <cstdint>

#include "steps.hpp"

#ifdef CONVKIT_NEON_DOT

CONVKIT_BEGIN_DETAIL

struct split_loop : neon_format<std::int16_t, std::int8_t, std::int32_t, 4> {
  static constexpr int input_offset = -128;
  static constexpr float cycles = machine::neon_split_cycles;
  static constexpr int max_rows(int vectors) { return vectors > 3 ? 2 : vectors > 1 ? 3 : 4; }

  template <int Rows, int Vectors>
  CONVKIT_INLINE static void accumulate(ints (&tile)[Rows][Vectors], const input* a, isize row_step,
                                        const weight* w, isize length, lookahead /*ahead*/) {
    ints upper[Rows][Vectors]{};
    split x[Rows];
    for (; length >= 4 * depth; length -= 4 * depth, a += 4 * depth) {
      CONVKIT_UNROLL
      for (int r = 0; r < Rows; ++r)
        x[r] = split::of(vld1q_s16(a + r * row_step), vld1q_s16(a + r * row_step + 8));
      step<0>(tile, upper, x, w);
      step<1>(tile, upper, x, w);
      step<2>(tile, upper, x, w);
      step<3>(tile, upper, x, w);
    }
    for (; length > 0; length -= depth, a += depth) {
      CONVKIT_UNROLL
      for (int r = 0; r < Rows; ++r) {
        const input* const from = a + r * row_step;
        const int16x4_t four =
            length >= depth ? load_word<int16x4_t>(from)
                            : load_word<int16x4_t>(last_step<input, depth>(from, length).elements);
        x[r] = split::of(vcombine_s16(four, four), vdupq_n_s16(0));
      }
      step<0>(tile, upper, x, w);
    }
    CONVKIT_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) {
      ints& total = tile[i / Vectors][i % Vectors];
      total.value = vmlaq_n_s32(total.value, upper[i / Vectors][i % Vectors].value, 256);
    }
  }

 private:
  using bytes = sdot_step<std::uint8_t>;

  struct split {
    int8x16_t lower, upper;

    CONVKIT_INLINE static split of(int16x8_t first, int16x8_t second) {
      const int8x16_t a = vreinterpretq_s8_s16(first);
      const int8x16_t b = vreinterpretq_s8_s16(second);
      return {bytes::as_signed(vuzp1q_s8(a, b)), vuzp2q_s8(a, b)};
    }
  };

  template <int Lane, int Rows, int Vectors>
  CONVKIT_INLINE static void step(ints (&lower)[Rows][Vectors], ints (&upper)[Rows][Vectors],
                                  const split (&x)[Rows], const weight*& w) {
    int8x16_t weights[Vectors];
    CONVKIT_UNROLL
    for (int v = 0; v < Vectors; ++v, w += 16) weights[v] = vld1q_s8(w);
    CONVKIT_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) {
      const int r = i % Rows;
      const int v = i / Rows;
      lower[r][v] = bytes::multiply<Lane>(lower[r][v], weights[v], x[r].lower);
      upper[r][v] = bytes::multiply<Lane>(upper[r][v], weights[v], x[r].upper);
    }
    // Keeps the compiler from loading later steps' weights early, which would spill the tile.
    asm volatile("");
  }
};

CONVKIT_END_DETAIL

#endif
