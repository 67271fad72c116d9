// Integer multiplies with the Arm DSP extension (Cortex-M4, M7 and M33).
#pragma once

#include <cstdint>
#include <type_traits>

#include "../gemm/inner_loop.hpp"
#include "../gemm/job.hpp"

#ifdef CONVKIT_DSP

CONVKIT_BEGIN_DETAIL

// Four integers, as two pairs of 16-bit values.
struct widened_word {
  std::int32_t even, odd;

  template <class Integer>
  CONVKIT_INLINE static widened_word load(const Integer* from) {
    const auto first = load_word<std::int32_t>(from);
    std::int32_t evens;
    std::int32_t odds;
    if constexpr (!is_byte<Integer>) {
      const auto second = load_word<std::int32_t>(from + 2);
      asm("pkhbt %0, %1, %2, lsl #16" : "=r"(evens) : "r"(first), "r"(second));
      asm("pkhtb %0, %2, %1, asr #16" : "=r"(odds) : "r"(first), "r"(second));
    } else if constexpr (std::is_signed_v<Integer>) {
      asm("sxtb16 %0, %1" : "=r"(evens) : "r"(first));
      asm("sxtb16 %0, %1, ror #8" : "=r"(odds) : "r"(first));
    } else {
      asm("uxtb16 %0, %1" : "=r"(evens) : "r"(first));
      asm("uxtb16 %0, %1, ror #8" : "=r"(odds) : "r"(first));
    }
    return {evens, odds};
  }
};

// Register plan: 2 x 2 sums, four for the weights, two for the inputs, and the pointers.
template <class Input>
struct smlad_step : loop_format<Input, std::int8_t, std::int32_t, 4> {
  using sum = std::int32_t;
  static constexpr float cycles = machine::dsp_cycles;
  static constexpr int max_vectors = 2;
  static constexpr int max_rows(int /*vectors*/) { return 2; }

  CONVKIT_INLINE static widened_word load_input(const Input* from) {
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

template <class Input>
struct inner_loop<Input, std::int8_t, std::int32_t> : broadcast_loop<smlad_step<Input>> {};

// The same weights, by inputs that were widened as they were gathered. Rows are whole steps. Each
// pair of rows is interleaved, so that one pointer reads both: a step is the even inputs of the
// first and the second row, and then their odd ones. A last row without a partner is on its own.
struct widened_smlad_loop : smlad_step<std::int16_t> {
  static constexpr float cycles = machine::dsp_widened_cycles;

  template <int Rows, int Vectors>
  CONVKIT_INLINE static void accumulate(vec<sum> (&tile)[Rows][Vectors], const input* a,
                                        isize /*row_step*/, const weight* w, isize length,
                                        lookahead /*ahead*/) {
    a = static_cast<const input*>(__builtin_assume_aligned(a, 4));
    for (const input* const end = a + Rows * length; a != end; a += Rows * depth) {
      widened_word weights[Vectors];
      repeat<Vectors>([&](int c)
                          CONVKIT_INLINE_LAMBDA { weights[c] = load_weights(w + c * depth); });
      w += Vectors * depth;
      repeat<Rows>([&](int r) CONVKIT_INLINE_LAMBDA {
        const widened_word x{load_word<std::int32_t>(a + 2 * r),
                             load_word<std::int32_t>(a + 2 * (Rows + r))};
        repeat<Vectors>(
            [&](int c) CONVKIT_INLINE_LAMBDA { tile[r][c] = multiply(tile[r][c], weights[c], x); });
      });
    }
  }
};

// The only 16-bit inputs that have weight zero points are widened bytes.
template <>
struct input_sums<std::int16_t> {
  static constexpr int count = 2;

  // A row without a partner is summed as two of half the length.
  template <class Loop>
  CONVKIT_INLINE static void of(const gemm_job<Loop>& job, isize row, isize rows,
                                std::int32_t start, std::int32_t* totals) {
    const bool is_pair = row + 1 < rows;
    const auto* from = static_cast<const std::int16_t*>(
        __builtin_assume_aligned(job.inputs + row * job.length, 4));
    std::int32_t sums[2]{start, is_pair ? start : 0};
    const auto add = [&](int i) CONVKIT_INLINE_LAMBDA {
      asm("smlad %0, %1, %2, %0"
          : "+r"(sums[i % 2])
          : "r"(load_word<std::int32_t>(from + 2 * i)), "r"(0x10001));
    };
    isize left = is_pair ? 2 * job.length : job.length;
    for (; left >= 16; left -= 16, from += 16) repeat<8>(add);
    for (; left > 0; left -= 4, from += 4) repeat<2>(add);
    totals[0] = is_pair ? sums[0] : sums[0] + sums[1];
    totals[1] = sums[1];
  }
};

template <class Byte>
struct pair_widening : identity<widened_smlad_loop> {
  static constexpr int spare_rows = 1;

  CONVKIT_INLINE static void widen(const Byte* from, std::int16_t* to, isize rows, isize length) {
    for (; rows > 1; rows -= 2, from += length) {
      for (const Byte* const end = from + length; from != end; from += 4, to += 8) {
        const widened_word first = widened_word::load(from);
        const widened_word second = widened_word::load(from + length);
        store_words(to, first.even, second.even);
        store_words(to + 4, first.odd, second.odd);
      }
    }
    for (const Byte* const end = from + rows * length; from != end; from += 4, to += 4) {
      const widened_word last = widened_word::load(from);
      store_words(to, last.even, last.odd);
    }
  }

 private:
  CONVKIT_INLINE static void store_words(std::int16_t* to, std::int32_t first,
                                         std::int32_t second) {
    store_word(__builtin_assume_aligned(to, 4), first);
    store_word(__builtin_assume_aligned(to + 2, 4), second);
  }
};

template <>
struct gathered_loop<std::int8_t, std::int8_t, std::int32_t> : pair_widening<std::int8_t> {};
template <>
struct gathered_loop<std::uint8_t, std::int8_t, std::int32_t> : pair_widening<std::uint8_t> {};

CONVKIT_END_DETAIL

#endif
