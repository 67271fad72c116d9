// A line of integer pixels by four filters, in Helium assembly. The tile is so small that a
// compiler's spills between its loops would double its cost.
//
//   output[p * step + f] = requantise(start[f] + the job's sum for pixel p and filter f)
//
// It takes four whole filters and one loop of runs, and leaves the rest to the compiled tiles.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../epilogue/store.hpp"
#include "../gemm/job.hpp"

#ifdef CONVKIT_HELIUM

CONVKIT_BEGIN_DETAIL

template <class Integer>
struct line_kernel<inner_loop<Integer, std::int8_t, std::int32_t>, requantize_store<Integer>> {
  using loop = inner_loop<Integer, std::int8_t, std::int32_t>;
  static constexpr bool exists = true;

  CONVKIT_INLINE static isize run(const gemm_job<loop>& job, const requantize_store<Integer>& store,
                                  isize pixels) {
    if (store.sums != nullptr || !store.vectorised || store.width != 4 || job.inner.count != 1)
      return 0;
    const isize consumed = (job.length + loop::depth - 1) & -loop::depth;
    const isize walked = (job.outer.count - 1) * job.outer.input_step + consumed;
    const parameters p{(job.row_step - walked) * bytes_of<Integer>,
                       store.step * bytes_of<Integer>,
                       displaced(store.output, pixels * store.step),
                       job.start[0],
                       job.weights,
                       {job.start[1], job.start[2], job.start[3]},
                       job.outer.count,
                       (job.outer.input_step - consumed) * bytes_of<Integer>,
                       job.outer.weight_step - 4 * consumed};
    if (job.outer.count > 1) {
      store.ties_away ? compute<true, true>(p, job, store) : compute<false, true>(p, job, store);
    } else {
      store.ties_away ? compute<true, false>(p, job, store) : compute<false, false>(p, job, store);
    }
    return pixels;
  }

 private:
  // In the order of the registers that load them. Steps are in bytes. The assembly counts from
  // `first_start`.
  struct parameters {
    isize pixel_skip, output_step;
    const Integer* output_end;
    std::int32_t first_start;
    const std::int8_t* weights;
    std::int32_t other_starts[3];
    isize runs, run_input_skip, run_weight_skip;
  };
  static constexpr std::size_t base = offsetof(parameters, first_start);
  static_assert(offsetof(parameters, pixel_skip) == base - 12);
  static_assert(offsetof(parameters, output_step) == base - 8);
  static_assert(offsetof(parameters, output_end) == base - 4);
  static_assert(offsetof(parameters, weights) == base + 4);
  static_assert(offsetof(parameters, other_starts) == base + 8);
  static_assert(offsetof(parameters, runs) == base + 20);
  static_assert(offsetof(parameters, run_input_skip) == base + 24);
  static_assert(offsetof(parameters, run_weight_skip) == base + 28);

  // It names only registers that no platform reserves, and asks the compiler for five more, which
  // leaves three for a frame pointer, a static base and a PIC register.
  //   r0 r2 r12 and `last`   the sums        r1   the weights        r3   the output
  template <bool TiesAway, bool ManyRuns>
  CONVKIT_INLINE static void compute(const parameters& p, const gemm_job<loop>& job,
                                     const requantize_store<Integer>& store) {
    int32x4_t sums;
    int32x4_t inputs;
    int32x4_t weights;
    std::int32_t last;
    const Integer* from = job.inputs;
    void* runs = store.output;  // It brings the output in, which saves a register.
    asm volatile(
        "movs r3, %[runs]\n"
        "b 4f\n"
        // Step to the pixel's next run.
        "1: .if %c[many_runs]\n"
        "ldr lr, [%[p], #24]\n"
        "add %[from], lr\n"
        "ldr lr, [%[p], #28]\n"
        "add r1, lr\n"
        ".endif\n"
        // Multiply one run.
        // clang-format off
        "2: " CONVKIT_HELIUM_RUN("%[from]", "r1", "r0", "r2", "r12", "%[last]", "%q[sums]")
        // clang-format on
        ".if %c[many_runs]\n"
        "subs %[runs], #1\n"
        "bne 1b\n"
        ".endif\n"
        // Requantise and store.
        "vmov %q[sums][2], %q[sums][0], r0, r12\n"
        "vmov %q[sums][3], %q[sums][1], r2, %[last]\n"
        ".if %c[bits] == 16 && %c[ties_away] == 0\n"
        "vqdmulh.s32 %q[sums], %q[sums], %q[multipliers]\n"
        ".else\n"
        "vqrdmulh.s32 %q[sums], %q[sums], %q[multipliers]\n"
        ".endif\n"
        ".if %c[ties_away]\n"
        "vshr.s32 %q[inputs], %q[sums], #31\n"
        "vadd.i32 %q[sums], %q[sums], %q[inputs]\n"
        ".endif\n"
        "vrshl.s32 %q[sums], %q[sums], %q[left_shifts]\n"
        "vadd.i32 %q[sums], %q[sums], %q[zero_point]\n"
        "vmax.s32 %q[sums], %q[sums], %q[low]\n"
        "vmin.s32 %q[sums], %q[sums], %q[high]\n"
        ".if %c[bits] == 16\n"
        "vstrh.32 %q[sums], [r3]\n"
        ".else\n"
        "vstrb.32 %q[sums], [r3]\n"
        ".endif\n"
        // Step to the next pixel, and start it.
        "ldmdb %[p], {r0-r2}\n"
        "add %[from], r0\n"
        "add r3, r1\n"
        "cmp r3, r2\n"
        "4: ldm %[p], {r0-r2, r12}\n"
        "ldrd %[last], %[runs], [%[p], #16]\n"
        "bne 2b"
        : [sums] "=&w"(sums), [inputs] "=&w"(inputs), [weights] "=&w"(weights), [last] "=&Te"(last),
          [from] "+&r"(from), [runs] "+&r"(runs)
        : [p] "r"(&p.first_start), [length] "r"(job.length),
          [multipliers] "w"(ints::load(store.multipliers).value),
          [left_shifts] "w"(-ints::load(store.shifts).value),
          [zero_point] "w"(ints::broadcast(store.limits.zero_point).value),
          [low] "w"(ints::broadcast(store.limits.low).value),
          [high] "w"(ints::broadcast(store.limits.high).value), [ties_away] "i"(int{TiesAway}),
          [many_runs] "i"(int{ManyRuns}), [bits] "i"(8 * sizeof(Integer)),
          [is_unsigned] "i"(int{loop::input_offset != 0})
        : "r0", "r1", "r2", "r3", "r12", "lr", "cc", "memory");
  }
};

CONVKIT_END_DETAIL

#endif
