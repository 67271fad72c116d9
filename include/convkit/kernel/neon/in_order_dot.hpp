// The register tile for in-order AArch64 cores (Cortex-A53 and A55).
//
// These cores stall their vector unit for a 128-bit load, but issue a 64-bit one beside a multiply.
// So each weight vector arrives as `ldr d`, `ldr x` and `ins`, two vectors ahead of its use, and
// inputs arrive as two steps at a time. One such instruction follows each multiply. Every
// instruction is a volatile asm statement, which fixes the order and leaves the compiler to choose
// the registers: 4 x 4 sums, 2 x 4 inputs and 4 weights.
#pragma once

#include <cstdint>
#include <type_traits>

#include "lane_dot.hpp"

#ifdef CONVKIT_NEON_IN_ORDER

CONVKIT_BEGIN_DETAIL

// For steps of four bytes: one float, or four int8 values.
template <class Step>
struct in_order_dot : lane_dot<Step> {
  using typename Step::input;
  using typename Step::sum;
  using typename Step::weight;

  static constexpr double least_rows = 3.6;
  static constexpr int max_rows(int columns) { return columns > 2 ? 4 : 6; }

  template <int Rows, int Columns>
  CONVKIT_INLINE static void accumulate(vec<sum> (&tile)[Rows][Columns], const input* a,
                                        isize row_step, const weight* w, isize length,
                                        isize /*ahead*/) {
    constexpr isize block = 4 * Step::depth;
    const isize rest = length & (block - 1);
    if (length >= block) {
      pipeline<Rows, Columns> state{};
      CONVKIT_UNROLL
      for (int r = 0; r < Rows; ++r) state.rows[r] = a + r * row_step;
      state.stream = w;
      state.bytes = (length - rest) * bytes_of<input>;
      state.run(tile);
      w = state.stream;
    }
    lane_dot<Step>::accumulate_rest(tile, a + (length - rest), row_step, w, rest);
  }

 private:
  template <int Rows, int Columns>
  struct pipeline {
    const input* rows[Rows];
    const weight* stream;
    isize bytes;
    isize offsets[2];          // In bytes, of the next inputs for each half of a block.
    int32x4_t pairs[2][Rows];  // Two steps' inputs, in the lower lanes.
    int32x4_t weights[4];      // A ring.
    std::uint64_t upper_half;

    CONVKIT_INLINE void run(vec<sum> (&tile)[Rows][Columns]) {
      weights[0] = load_word<int32x4_t>(stream);
      weights[1] = load_word<int32x4_t>(stream + 16 / sizeof(weight));
      asm volatile("" ::: "memory");  // The loads below do not declare what they read.
      unroll<Rows>([this](auto r) CONVKIT_INLINE_LAMBDA { this->load_pair(0, r.value); });
      offsets[1] = 8;
      do {
        unroll<4 * Columns * Rows>([this, &tile](auto slot) CONVKIT_INLINE_LAMBDA {
          this->template issue<slot.value / Rows, slot.value % Rows>(tile);
        });
        stream += 64 / sizeof(weight) * Columns;
      } while (offsets[0] != 0);
    }

    // One instruction of the loop's own arithmetic. The last block loads the first one's inputs
    // again, rather than read past the end.
    template <int Vector>
    CONVKIT_INLINE void advance() {
      if constexpr (Vector == 2 * Columns - 2) {
        asm volatile("add %0, %1, #8" : "=r"(offsets[0]) : "r"(offsets[1]));
      } else if constexpr (Vector == 2 * Columns - 1) {
        asm volatile("cmp %0, %1\n csel %0, %0, xzr, ne" : "+r"(offsets[0]) : "r"(bytes) : "cc");
      } else if constexpr (Vector == 4 * Columns - 1) {
        asm volatile("add %0, %0, #16" : "+r"(offsets[1]));
      }
    }

    CONVKIT_INLINE void load_pair(int half_block, int r) {
      asm volatile("ldr %d0, [%1, %2]"
                   : "=w"(pairs[half_block][r])
                   : "r"(rows[r]), "r"(offsets[half_block]));
    }

    // The multiply of the block's weight vector `Vector` by row `Row`, and what issues beside it.
    template <int Vector, int Row>
    CONVKIT_INLINE void issue(vec<sum> (&tile)[Rows][Columns]) {
      constexpr int step = Vector / Columns;
      auto& total = tile[Row][Vector % Columns].value;
      if constexpr (std::is_same_v<sum, float>) {
        asm volatile("fmla %0.4s, %1.4s, %2.s[%c3]"
                     : "+w"(total)
                     : "w"(weights[Vector % 4]), "w"(pairs[step / 2][Row]), "i"(step % 2));
      } else {
        asm volatile(CONVKIT_SDOT_LANE
                     : "+w"(total)
                     : "w"(weights[Vector % 4]), "w"(pairs[step / 2][Row]), "i"(step % 2));
      }

      constexpr int ahead = 16 * (Vector + 2);
      int32x4_t& next = weights[(Vector + 2) % 4];
      if constexpr (Row == 0) {
        asm volatile("ldr %0, [%1, %2]" : "=r"(upper_half) : "r"(stream), "i"(ahead + 8));
      }
      if constexpr (Row == lesser(1, Rows - 1)) {
        asm volatile("ldr %d0, [%1, %2]" : "+w"(next) : "r"(stream), "i"(ahead));
      }
      if constexpr (Row == lesser(3, Rows - 1)) {
        asm volatile("ins %0.d[1], %1" : "+w"(next) : "r"(upper_half));
      }
      // The other slots load the inputs of the other half of the block.
      constexpr int per_vector = divide_up(Rows, 2 * Columns);
      constexpr int first = Vector % (2 * Columns) * per_vector;
      CONVKIT_UNROLL
      for (int i = 0; i < per_vector; ++i) {
        if (Row == lesser(i == 0 ? 2 : 3 + i, Rows - 1) && first + i < Rows) {
          load_pair(1 - step / 2, first + i);
        }
      }
      if constexpr (Row == lesser(2, Rows - 1)) advance<Vector>();
    }
  };
};

CONVKIT_END_DETAIL

#endif
