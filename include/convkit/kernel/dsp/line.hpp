// A line of widened int8 pixels by two filters, in Thumb assembly. A tile of two pixels needs all
// fourteen registers, which no compiler hands over.
#pragma once

#include <cstdint>

#include "../line.hpp"

#if defined(CONVKIT_DSP) && __ARM_ARCH_PROFILE == 'M'

CONVKIT_BEGIN_DETAIL

template <>
struct line_kernel<widened_smlad_dot, requantize_store> {
  static constexpr bool exists = true;

  // The pixels' rows follow each other, as `gathered` lays them out.
  CONVKIT_INLINE static isize run(const product<widened_smlad_dot>& job,
                                  const requantize_store& store, isize pixels) {
    const bool saturates = store.limits.high - store.limits.low == 255;
    if (store.sums != nullptr || !store.vectorised || store.width != 2 || !saturates || pixels < 2)
      return 0;
    const isize even = pixels & ~1;
    const isize steps = job.length >> 2;
    parameters p{job.inputs,
                 job.inputs + job.length,
                 {job.start[0], job.start[1], job.start[0], job.start[1]},
                 job.weights,
                 (steps + 3) >> 2,
                 (-steps & 3) * step_bytes,
                 store.ties_away ? 1U << 31 : 0,
                 {lane_scale::of(store.multipliers[0], store.shifts[0]),
                  lane_scale::of(store.multipliers[1], store.shifts[1])},
                 store.limits.zero_point,
                 store.output,
                 store.step,
                 displaced(store.output, even * store.step),
                 job.length * 2};
    compute(p);
    return even;
  }

 private:
  static constexpr isize step_bytes = 60;  // Of the code of one step.

  // In the order of the registers that load them.
  struct parameters {
    const std::int16_t *first_row, *second_row;
    std::int32_t start[4];
    const std::int8_t* weights;
    isize turns, skipped_code;
    std::uint32_t tie_mask;
    lane_scale scales[2];
    std::int32_t zero_point;
    std::int8_t* output;
    isize output_step;
    const std::int8_t* output_end;
    isize row_bytes;
  };

  // r0-r3 sums, r4 weights, r5 turns, r6-r9 widened weights, r10 r11 inputs, r12 lr the two rows.
  // A turn has four steps, and the first turn jumps over those that are too many.
  CONVKIT_INLINE static void compute(parameters& p) {
    asm volatile(
        "push {r0-r12, lr}\n"
        "mov r6, %[p]\n"
        "ldrd r12, lr, [r6], #8\n"
        "push {r6, r7}\n"
        "1: ldm r6, {r0-r6}\n"
        "add pc, r6\n"
        "nop\n"
        "2: .rept 4\n"
        "ldrd r7, r9, [r4], #8\n"
        "sxtb16 r6, r7\n"
        "sxtb16 r7, r7, ror #8\n"
        "sxtb16 r8, r9\n"
        "sxtb16 r9, r9, ror #8\n"
        "ldrd r10, r11, [r12], #8\n"
        "smlad r0, r6, r10, r0\n"
        "smlad r1, r8, r10, r1\n"
        "smlad r0, r7, r11, r0\n"
        "smlad r1, r9, r11, r1\n"
        "ldrd r10, r11, [lr], #8\n"
        "smlad r2, r6, r10, r2\n"
        "smlad r3, r8, r10, r3\n"
        "smlad r2, r7, r11, r2\n"
        "smlad r3, r9, r11, r3\n"
        ".endr\n"
        "subs r5, #1\n"
        "bne 2b\n"
        "ldr r4, [sp]\n"
        "adds r4, #28\n"
        "ldm r4!, {r5-r9}\n"
        ".irp sum, r0, r2, r1, r3\n"
        ".ifc \\sum, r1\n"
        "ldm r4!, {r6-r9}\n"
        ".endif\n"
        "and r10, \\sum, r5\n"
        "subs r10, r7, r10\n"
        "sbc r11, r8, #0\n"
        "smlal r10, r11, \\sum, r6\n"
        "asr \\sum, r11, r9\n"
        ".endr\n"
        "ldm r4, {r6-r10}\n"
        ".irp sum, r0, r1, r2, r3\n"
        "add \\sum, r6\n"
        "ssat \\sum, #8, \\sum\n"
        ".endr\n"
        "strb r0, [r7]\n"
        "strb r1, [r7, #1]\n"
        "add r7, r8\n"
        "strb r2, [r7]\n"
        "strb r3, [r7, #1]\n"
        "add r7, r8\n"
        "str r7, [r4, #4]\n"
        "mov r12, lr\n"
        "add lr, r10\n"
        "ldr r6, [sp]\n"
        "cmp r7, r9\n"
        "bne 1b\n"
        "add sp, #8\n"
        "pop {r0-r12, lr}\n"
        :
        : [p] "r"(&p)
        : "cc", "memory");
  }
};

CONVKIT_END_DETAIL

#endif
