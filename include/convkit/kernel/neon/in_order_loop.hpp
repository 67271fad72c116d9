// The register tile for in-order AArch64 cores (Cortex-A53 and A55).
//
// These cores stall their vector unit for a 128-bit load, but issue a 64-bit one beside a multiply.
// So each weight vector arrives as `ldr d`, `ldr x` and `ins`, two vectors ahead of its use, and
// inputs arrive as two steps at a time. One such instruction follows each multiply. Every
// instruction is a volatile asm statement, which fixes the order and leaves the compiler to choose
// the registers: 4 x 4 sums, 2 x 4 inputs and 4 weights.
//
// A block is four steps, in two halves. Beside the multiplies of one weight vector go:
//
//   row 0   ldr x     the upper half of the vector after the next
//   row 1   ldr d     its lower half
//   row 2   ldr d     one row's inputs for the other half of the block, and the loop's arithmetic
//   row 3   ins       the upper half
//
// A tile of fewer rows puts the rest beside its last.
#pragma once

#include <cstdint>
#include <type_traits>

#include "lane_loop.hpp"

#if defined(CONVKIT_NEON) && defined(__aarch64__)

CONVKIT_BEGIN_DETAIL

// For steps of four bytes: one float, or four 8-bit integers.
template <class Step>
struct in_order_loop : lane_loop<Step> {
  using typename Step::input;
  using typename Step::sum;
  using typename Step::weight;

  static constexpr float least_rows = machine::in_order_least_rows;
  static constexpr int max_rows(int vectors) { return vectors > 2 ? 4 : 6; }

  template <int Rows, int Vectors>
  CONVKIT_INLINE static void accumulate(vec<sum> (&tile)[Rows][Vectors], const input* a,
                                        isize row_step, const weight* w, isize length,
                                        lookahead /*ahead*/) {
    constexpr isize block = 4 * Step::depth;
    const isize rest = length & (block - 1);
    if (length >= block) {
      pipeline<Rows, Vectors> state{};
      CONVKIT_UNROLL
      for (int r = 0; r < Rows; ++r) state.rows[r] = a + r * row_step;
      state.stream = w;
      state.overrun = (rest - length) * bytes_of<input>;
      state.run(tile);
      w = state.stream;
    }
    lane_loop<Step>::accumulate_rest(tile, a + (length - rest), row_step, w, rest);
  }

 private:
  template <int Rows, int Vectors>
  struct pipeline {
    const input* rows[Rows];
    const weight* stream;
    isize overrun;             // From the end of the inputs to that of this block.
    isize offsets[2];          // In bytes, of the next inputs for each half of a block.
    int32x4_t pairs[2][Rows];  // Two steps' inputs, in the lower lanes.
    int32x4_t weights[4];      // A ring.
    std::uint64_t upper_half;

    CONVKIT_INLINE void run(vec<sum> (&tile)[Rows][Vectors]) {
      weights[0] = load_word<int32x4_t>(stream);
      weights[1] = load_word<int32x4_t>(stream + 16 / sizeof(weight));
      asm volatile("" ::: "memory");  // The loads below do not declare what they read.
      unroll<Rows>([this](auto r) CONVKIT_INLINE_LAMBDA { this->load_pair(0, r.value); });
      offsets[1] = 8;
      do {
        unroll<4 * Vectors * Rows>([this, &tile](auto slot) CONVKIT_INLINE_LAMBDA {
          this->template issue<slot.value / Rows, slot.value % Rows>(tile);
        });
      } while (overrun != 0);
    }

    // The loop's own arithmetic, an instruction at a time. The last block loads the first one's
    // inputs again, rather than read past the end.
    template <int Vector>
    CONVKIT_INLINE void advance() {
      if constexpr (Vector == greater(2 * Vectors - 3, 0))
        asm volatile("add %0, %0, #16" : "+r"(overrun));
      if constexpr (Vector == 2 * Vectors - 2)
        asm volatile("add %0, %1, #8" : "=r"(offsets[0]) : "r"(offsets[1]));
      if constexpr (Vector == 2 * Vectors - 1)
        asm volatile("and %0, %0, %1, asr #63" : "+r"(offsets[0]) : "r"(overrun));
      if constexpr (Vector == 4 * Vectors - 2) asm volatile("add %0, %0, #16" : "+r"(offsets[1]));
      if constexpr (Vector == 4 * Vectors - 1)
        asm volatile("add %0, %0, %1" : "+r"(stream) : "i"(64 * Vectors));
    }

    CONVKIT_INLINE void load_pair(int half_block, int r) {
      asm volatile("ldr %d0, [%1, %2]"
                   : "=w"(pairs[half_block][r])
                   : "r"(rows[r]), "r"(offsets[half_block]));
    }

    // The multiply of the block's weight vector `Vector` by row `Row`, and what issues beside it.
    template <int Vector, int Row>
    CONVKIT_INLINE void issue(vec<sum> (&tile)[Rows][Vectors]) {
      if constexpr (Step::input_offset != 0 && Row == 0 && Vector % (2 * Vectors) == 0) {
        make_signed(pairs[Vector / Vectors / 2]);
      }
      multiply<Vector, Row>(tile[Row][Vector % Vectors]);
      load_weights<Vector + 2, Row>();
      load_inputs<Vector, Row>();
      if constexpr (Row == slot(2)) advance<Vector>();
    }

    static constexpr int slot(int row) { return lesser(row, Rows - 1); }

    CONVKIT_INLINE static void make_signed(int32x4_t (&inputs)[Rows]) {
      CONVKIT_UNROLL
      for (int r = 0; r < Rows; ++r)
        asm volatile("eor %0.8b, %0.8b, %1.8b" : "+w"(inputs[r]) : "w"(vdupq_n_s8(-128)));
    }

    template <int Vector, int Row>
    CONVKIT_INLINE void multiply(vec<sum>& total) {
      constexpr int step = Vector / Vectors;
      if constexpr (std::is_same_v<sum, float>) {
        asm volatile("fmla %0.4s, %1.4s, %2.s[%c3]"
                     : "+w"(total.value)
                     : "w"(weights[Vector % 4]), "w"(pairs[step / 2][Row]), "i"(step % 2));
      } else {
        asm volatile(CONVKIT_SDOT_LANE
                     : "+w"(total.value)
                     : "w"(weights[Vector % 4]), "w"(pairs[step / 2][Row]), "i"(step % 2));
      }
    }

    template <int Vector, int Row>
    CONVKIT_INLINE void load_weights() {
      int32x4_t& next = weights[Vector % 4];
      if constexpr (Row == 0) {
        asm volatile("ldr %0, [%1, %2]" : "=r"(upper_half) : "r"(stream), "i"(16 * Vector + 8));
      }
      if constexpr (Row == slot(1)) {
        asm volatile("ldr %d0, [%1, %2]" : "+w"(next) : "r"(stream), "i"(16 * Vector));
      }
      if constexpr (Row == slot(3)) asm volatile("ins %0.d[1], %1" : "+w"(next) : "r"(upper_half));
    }

    // Each vector of one half of the block loads its share of the other half's rows.
    template <int Vector, int Row>
    CONVKIT_INLINE void load_inputs() {
      constexpr int per_vector = divide_up(Rows, 2 * Vectors);
      constexpr int first = Vector % (2 * Vectors) * per_vector;
      CONVKIT_UNROLL
      for (int i = 0; i < per_vector; ++i) {
        if (Row == slot(i == 0 ? 2 : 3 + i) && first + i < Rows)
          load_pair(1 - Vector / Vectors / 2, first + i);
      }
    }
  };
};

CONVKIT_END_DETAIL

#endif
