// A line of widened 8-bit pixels by two filters, in Thumb assembly.
//
//   output[p * step + f] = requantise(start[f] + sum over k of inputs[p][k] * W[k][f])
//
// Inputs lie as `widened_smlad_loop` has them, in interleaved pairs of pixels that follow each
// other. It takes whole pairs, two filters and the whole range of a byte, with weight zero points
// if the bytes are unsigned. It leaves the rest to the compiled tiles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "../epilogue/store.hpp"
#include "../gemm/job.hpp"

#if defined(CONVKIT_DSP) && __ARM_ARCH_PROFILE == 'M'

CONVKIT_BEGIN_DETAIL

template <class Byte>
struct line_kernel<widened_smlad_loop, requantize_store<Byte>> {
  static constexpr bool exists = is_byte<Byte>;

  template <class Loop>
  CONVKIT_INLINE static isize run(const gemm_job<Loop>& job, const requantize_store<Byte>& store,
                                  isize pixels) {
    const bool saturates = store.limits.high - store.limits.low == 255;
    if (store.sums != nullptr || !store.vectorised || store.width != 2 || !saturates ||
        pixels < 2 || (std::is_signed_v<Byte> && job.has_zero_points()))
      return 0;
    const isize even = pixels & ~1;
    const isize steps = job.length >> 2;
    const isize skipped_steps = round_up(steps, turn_steps) - steps;
    parameters p{{job.start[0], job.start[1], job.start[0], job.start[1]},
                 job.weights,
                 skipped_steps * step_bytes<false>,
                 {scale_of(store, 0), scale_of(store, 1)},
                 2 * store.limits.zero_point + 1,
                 store.output,
                 store.step,
                 displaced(store.output, even * store.step)};
    const std::int8_t* const end = job.weights + 2 * job.length - (store.ties_away ? 1 : 0);
    if constexpr (std::is_unsigned_v<Byte> && Loop::takes_zero_points) {
      if (job.has_zero_points()) {
        // The kernel multiplies by weights that have lost their zero points.
        zero_point_parameters all{p, {}};
        all.plain.skipped_code = skipped_steps * step_bytes<true>;
        repeat<2>([&](int f) CONVKIT_INLINE_LAMBDA {
          const std::int32_t zero_point = job.zero_points.of_filters[f];
          all.plain.start[f] = all.plain.start[2 + f] += zero_point * job.padding_sum();
          all.negated_pairs[f] = static_cast<std::uint16_t>(-zero_point) * 0x10001U;
        });
        compute<true>(all.plain, job.inputs, end);
        return even;
      }
    }
    compute<false>(p, job.inputs, end);
    return even;
  }

 private:
  // The loop is unrolled, and its first turn jumps over the code of the steps that are too many.
  static constexpr isize turn_steps = 6;
  template <bool ZeroPoints>
  static constexpr isize step_bytes = ZeroPoints ? 68 : 60;

  struct filter_scale {
    std::uint32_t doubled_multiplier;
    std::int32_t shift_less_one;
  };

  struct parameters {
    std::int32_t start[4];
    const std::int8_t* weights;
    isize skipped_code;
    filter_scale scales[2];
    std::int32_t offset;  // The zero point and a half, in halves.
    Byte* output;
    isize output_step;
    const Byte* output_end;
  };
  struct zero_point_parameters {
    parameters plain;
    std::uint32_t negated_pairs[2];  // Of each filter's zero point.
  };
  static_assert(offsetof(zero_point_parameters, negated_pairs) == 56);
  static_assert(offsetof(parameters, weights) == 16 && offsetof(parameters, skipped_code) == 20);
  static_assert(offsetof(parameters, scales) == 24 && sizeof(filter_scale) == 8);
  static_assert(offsetof(parameters, offset) == 40 && offsetof(parameters, output) == 44);
  static_assert(offsetof(parameters, output_step) == 48 && offsetof(parameters, output_end) == 52);

  CONVKIT_INLINE static filter_scale scale_of(const requantize_store<Byte>& store, int filter) {
    return {2U * static_cast<std::uint32_t>(store.multipliers[filter]), store.shifts[filter] - 1};
  }

  // It names only registers that no platform reserves, and asks the compiler for five more, which
  // leaves three for a frame pointer, a static base and a PIC register.
  //   r0 r1    the first pixel's sums       r12    the weights, and then a shift
  //   r2 r3    the second pixel's           lr     a widened weight, and then a multiplier
  //   [sp]     the parameters               [sp+4] the end of the weights
  //   [sp+8]   any negated pairs
  // An end that is one byte short asks for ties away from zero, which so needs no test of its own.
  template <bool ZeroPoints>
  CONVKIT_NOINLINE static void compute(parameters& p, const std::int16_t* inputs,
                                       const std::int8_t* weights_end) {
    void* w0 = &p;
    const void* w1 = weights_end;
    std::int32_t x0;
    std::int32_t x1;
    asm volatile(
        // Multiplies both pixels by the even or the odd weights of both filters.
        ".macro convkit_half_step rotation\n"
        "ldrd %[x0], %[x1], [%[inputs]], #8\n"
        "sxtb16 lr, %[w0], ror #\\rotation\n"
        "smlad r0, lr, %[x0], r0\n"
        "smlad r2, lr, %[x1], r2\n"
        "sxtb16 lr, %[w1], ror #\\rotation\n"
        "smlad r1, lr, %[x0], r1\n"
        "smlad r3, lr, %[x1], r3\n"
        ".endm\n"
        // A whole step, in which widening a weight also adds its filter's pair.
        ".macro convkit_zero_point_step\n"
        "ldrd lr, %[x0], [sp, #8]\n"
        "sxtab16 %[x1], lr, %[w0]\n"
        "sxtab16 %[w0], lr, %[w0], ror #8\n"
        "sxtab16 lr, %[x0], %[w1]\n"
        "sxtab16 %[w1], %[x0], %[w1], ror #8\n"
        "ldr.w %[x0], [%[inputs]], #4\n"
        "smlad r0, %[x1], %[x0], r0\n"
        "smlad r1, lr, %[x0], r1\n"
        "ldr.w %[x0], [%[inputs]], #4\n"
        "smlad r2, %[x1], %[x0], r2\n"
        "smlad r3, lr, %[x0], r3\n"
        "ldrd %[x0], %[x1], [%[inputs]], #8\n"
        "smlad r0, %[w0], %[x0], r0\n"
        "smlad r1, %[w1], %[x0], r1\n"
        "smlad r2, %[w0], %[x1], r2\n"
        "smlad r3, %[w1], %[x1], r3\n"
        ".endm\n"
        // With the filter's scale in lr and r12, and the offset in x1. A doubled
        // multiplier that reads as negative is 2^32 too small, so the sum is added once more.
        ".macro convkit_requantize sum, ties_away\n"
        "and %[x0], \\sum, lr, asr #31\n"
        "smmlar \\sum, \\sum, lr, %[x0]\n"
        ".if \\ties_away\n"
        "add \\sum, \\sum, \\sum, asr #31\n"
        ".endif\n"
        "asr \\sum, \\sum, r12\n"
        "qadd \\sum, \\sum, %[x1]\n"
        ".if %c[is_signed]\n"
        "ssat \\sum, #8, \\sum, asr #1\n"
        ".else\n"
        "usat \\sum, #8, \\sum, asr #1\n"
        ".endif\n"
        ".endm\n"
        ".macro convkit_requantize_all ties_away\n"
        "ldrd %[x1], %[w1], [%[w0], #40]\n"
        "ldrd lr, r12, [%[w0], #24]\n"
        "convkit_requantize r0, \\ties_away\n"
        "convkit_requantize r2, \\ties_away\n"
        "ldrd lr, r12, [%[w0], #32]\n"
        "convkit_requantize r1, \\ties_away\n"
        "convkit_requantize r3, \\ties_away\n"
        ".endm\n"

        ".if %c[zero_points]\n"
        "ldrd r0, r1, [%[w0], #56]\n"
        "push {r0, r1}\n"
        ".endif\n"
        "strd %[w0], %[w1], [sp, #-8]!\n"
        // Start a pair of pixels.
        "1: ldm %[w0], {r0-r3, r12, lr}\n"
        "add pc, lr\n"
        "nop\n"
        // Multiply.
        "2: .rept %c[turn_steps]\n"
        "ldrd %[w0], %[w1], [r12], #8\n"
        ".if %c[zero_points]\n"
        "convkit_zero_point_step\n"
        ".else\n"
        "convkit_half_step 0\n"
        "convkit_half_step 8\n"
        ".endif\n"
        ".endr\n"
        "ldrd %[w0], lr, [sp]\n"
        "cmp r12, lr\n"
        "blo 2b\n"
        "bne 4f\n"
        "convkit_requantize_all 0\n"
        // Store at w1, in steps of x0, up to x1.
        "3: ldrd %[x0], %[x1], [%[w0], #48]\n"
        "strb r0, [%[w1]]\n"
        "strb r1, [%[w1], #1]\n"
        "add %[w1], %[x0]\n"
        "strb r2, [%[w1]]\n"
        "strb r3, [%[w1], #1]\n"
        "add %[w1], %[x0]\n"
        "str %[w1], [%[w0], #44]\n"
        "cmp %[w1], %[x1]\n"
        "bne 1b\n"
        "b 5f\n"
        "4: convkit_requantize_all 1\n"
        "b 3b\n"
        "5: add sp, #8 + 8 * %c[zero_points]\n"

        // Compilers place constants by their guess at this text's size, which misses what the
        // macros add. GCC counts four bytes a line, and clang reads `.space`.
        ".if 0\n.space 560\n.endif\n"
        "\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n"
        "\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n"
        ".purgem convkit_half_step\n"
        ".purgem convkit_zero_point_step\n"
        ".purgem convkit_requantize\n"
        ".purgem convkit_requantize_all"
        : [inputs] "+&r"(inputs), [w0] "+&r"(w0), [w1] "+&r"(w1), [x0] "=&r"(x0), [x1] "=&r"(x1)
        : [turn_steps] "i"(turn_steps), [zero_points] "i"(int{ZeroPoints}),
          [is_signed] "i"(int{std::is_signed_v<Byte>})
        : "r0", "r1", "r2", "r3", "r12", "lr", "cc", "memory");
  }
};

CONVKIT_END_DETAIL

#endif
