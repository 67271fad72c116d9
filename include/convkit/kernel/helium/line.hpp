// A line of int8 pixels by four filters, in Helium assembly. The tile is so small that a compiler's
// spills between its loops would double its cost.
#pragma once

#include <cstdint>

#include "../line.hpp"

#ifdef CONVKIT_HELIUM

CONVKIT_BEGIN_DETAIL

template <>
struct line_kernel<dot<std::int8_t, std::int32_t>, requantize_store> {
  static constexpr bool exists = true;

  CONVKIT_INLINE static isize run(const product<dot<std::int8_t, std::int32_t>>& job,
                                  const requantize_store& store, isize pixels) {
    if (store.sums != nullptr || !store.vectorised || store.width != 4 || job.inner.count != 1)
      return 0;
    const isize consumed = (job.length + 15) & -16;
    const parameters p{job.weights,
                       {job.start[0], job.start[1], job.start[2], job.start[3]},
                       job.outer.count,
                       {job.outer.input_step - consumed, job.outer.weight_step - 4 * consumed},
                       {job.pixel_step, store.step},
                       store.output,
                       pixels,
                       job.length,
                       job.inputs};
    if (job.outer.count > 1) {
      store.ties_away ? compute<true, true>(p, store) : compute<false, true>(p, store);
    } else {
      store.ties_away ? compute<true, false>(p, store) : compute<false, false>(p, store);
    }
    return pixels;
  }

 private:
  // In the order of the registers that load them.
  struct parameters {
    const std::int8_t* weights;
    std::int32_t start[4];
    isize runs;
    isize run_skips[2], pixel_steps[2];
    std::int8_t* output;
    isize pixels, length;
    const std::int8_t* inputs;
  };

  // r0 inputs, r1 weights, r2 parameters, r3 output, r4 r6 r8 r10 sums, r5 pixels, r9 length,
  // r11 the pixel's first input, r12 runs.
  template <bool TiesAway, bool ManyRuns>
  CONVKIT_INLINE static void compute(const parameters& p, const requantize_store& store) {
    int32x4_t sums;
    int32x4_t inputs;
    int32x4_t weights;
    asm volatile(
        "push {r0-r12, lr}\n"
        "mov r2, %[p]\n"
        "add r0, r2, #40\n"
        "ldm r0, {r3, r5, r9, r11}\n"
        "1: ldm r2, {r1, r4, r6, r8, r10, r12}\n"
        "mov r0, r11\n"
        "2: dlstp.8 lr, r9\n"
        "3: vldrb.8 %q[inputs], [r0], #16\n"
        "vldrb.8 %q[weights], [r1], #64\n"
        "vmladava.s8 r4, %q[inputs], %q[weights]\n"
        "vldrb.8 %q[weights], [r1, #-48]\n"
        "vmladava.s8 r6, %q[inputs], %q[weights]\n"
        "vldrb.8 %q[weights], [r1, #-32]\n"
        "vmladava.s8 r8, %q[inputs], %q[weights]\n"
        "vldrb.8 %q[weights], [r1, #-16]\n"
        "vmladava.s8 r10, %q[inputs], %q[weights]\n"
        "letp lr, 3b\n"
        ".if %c[many_runs]\n"
        "subs r12, #1\n"
        "bne 4f\n"
        ".endif\n"
        "vmov %q[sums][2], %q[sums][0], r4, r8\n"
        "vmov %q[sums][3], %q[sums][1], r6, r10\n"
        "vqrdmulh.s32 %q[sums], %q[sums], %q[multipliers]\n"
        ".if %c[ties_away]\n"
        "vshr.s32 %q[inputs], %q[sums], #31\n"
        "vadd.i32 %q[sums], %q[sums], %q[inputs]\n"
        ".endif\n"
        "vrshl.s32 %q[sums], %q[sums], %q[left_shifts]\n"
        "vadd.i32 %q[sums], %q[sums], %q[zero_point]\n"
        "vmax.s32 %q[sums], %q[sums], %q[low]\n"
        "vmin.s32 %q[sums], %q[sums], %q[high]\n"
        "vstrb.32 %q[sums], [r3]\n"
        "ldrd r0, r1, [r2, #32]\n"
        "add r11, r0\n"
        "add r3, r1\n"
        "subs r5, #1\n"
        "bne 1b\n"
        "b 5f\n"
        "4: ldrd r7, lr, [r2, #24]\n"
        "add r0, r7\n"
        "add r1, lr\n"
        "b 2b\n"
        "5: pop {r0-r12, lr}"
        : [sums] "=&w"(sums), [inputs] "=&w"(inputs), [weights] "=&w"(weights)
        : [p] "r"(&p), [multipliers] "w"(ints::load(store.multipliers).value),
          [left_shifts] "w"(-ints::load(store.shifts).value),
          [zero_point] "w"(ints::broadcast(store.limits.zero_point).value),
          [low] "w"(ints::broadcast(store.limits.low).value),
          [high] "w"(ints::broadcast(store.limits.high).value), [ties_away] "i"(int{TiesAway}),
          [many_runs] "i"(int{ManyRuns})
        : "cc", "memory");
  }
};

CONVKIT_END_DETAIL

#endif
