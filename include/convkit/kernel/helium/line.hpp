// A line of integer pixels by four filters, in Helium assembly. The tile is so small that a
// compiler's spills between its loops would double its cost.
//
//   output[p * step + f] = requantise(start[f] + the job's sum for pixel p and filter f)
//
// It takes four whole filters and one loop of runs, with weight zero points if the inputs are
// unsigned. It leaves the rest to the compiled tiles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "../epilogue/store.hpp"
#include "../gemm/job.hpp"

#ifdef CONVKIT_HELIUM

CONVKIT_BEGIN_DETAIL

template <class Integer>
struct line_kernel<inner_loop<Integer, std::int8_t, std::int32_t>, requantize_store<Integer>> {
  using loop = inner_loop<Integer, std::int8_t, std::int32_t>;
  static constexpr bool exists = true;

  template <class Loop>
  CONVKIT_INLINE static isize run(const gemm_job<Loop>& job, const requantize_store<Integer>& store,
                                  isize pixels) {
    if (store.sums != nullptr || !store.vectorised || store.width != 4 || job.inner.count != 1 ||
        (std::is_signed_v<Integer> && job.has_zero_points()))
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
    if constexpr (std::is_unsigned_v<Integer> && Loop::takes_zero_points) {
      if (job.has_zero_points()) {
        zero_point_parameters all{p, job.length, -job.padding_sum(), {}};
        (ints::broadcast(0) - ints::load(job.zero_points.of_filters))
            .store(all.negated_zero_points);
        choose<true>(all.plain, job, store);
        return pixels;
      }
    }
    choose<false>(p, job, store);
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
  struct zero_point_parameters {
    parameters plain;
    isize length;
    std::int32_t negated_padding_sum, negated_zero_points[4];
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
  static_assert(offsetof(zero_point_parameters, length) == base + 32);
  static_assert(offsetof(zero_point_parameters, negated_padding_sum) == base + 36);
  static_assert(offsetof(zero_point_parameters, negated_zero_points) == base + 40);

  template <bool ZeroPoints, class Job>
  CONVKIT_INLINE static void choose(const parameters& p, const Job& job,
                                    const requantize_store<Integer>& store) {
    if (job.outer.count > 1) {
      store.ties_away ? compute<true, true, ZeroPoints>(p, job, store)
                      : compute<false, true, ZeroPoints>(p, job, store);
    } else {
      store.ties_away ? compute<true, false, ZeroPoints>(p, job, store)
                      : compute<false, false, ZeroPoints>(p, job, store);
    }
  }

  // It names only registers that no platform reserves, and asks the compiler for five more, which
  // leaves three for a frame pointer, a static base and a PIC register.
  //   r0 r2 r12 and `last`   the sums        r1   the weights        r3   the output
  // With zero points, `length` is in memory, and its register sums the inputs.
  template <bool TiesAway, bool ManyRuns, bool ZeroPoints, class Job>
  CONVKIT_INLINE static void compute(const parameters& p, const Job& job,
                                     const requantize_store<Integer>& store) {
    int32x4_t sums;
    int32x4_t inputs;
    int32x4_t weights;
    std::int32_t last;
    const Integer* from = job.inputs;
    isize length = job.length;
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
        "2: " CONVKIT_HELIUM_RUN(".if %c[zero_points]\n"
                                 "ldr lr, [%[p], #32]\n"
                                 "dlstp.8 lr, lr\n"
                                 ".else\n"
                                 "dlstp.%c[bits] lr, %[length]\n"
                                 ".endif\n",
                                 "%[from]", "r1", "r0", "r2", "r12", "%[last]", "%q[sums]",
                                 ".if %c[zero_points]\n"
                                 "vaddva.u8 %[length], %q[inputs]\n"
                                 ".endif\n")
        // clang-format on
        ".if %c[many_runs]\n"
        "subs %[runs], #1\n"
        "bne 1b\n"
        ".endif\n"
        // Requantise and store.
        "vmov %q[sums][2], %q[sums][0], r0, r12\n"
        "vmov %q[sums][3], %q[sums][1], r2, %[last]\n"
        ".if %c[zero_points]\n"
        "vldrw.32 %q[weights], [%[p], #40]\n"
        "vmla.s32 %q[sums], %q[weights], %[length]\n"
        ".endif\n"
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
        ".if %c[zero_points]\n"
        "ldr %[length], [%[p], #36]\n"
        ".endif\n"
        "bne 2b"
        : [sums] "=&w"(sums), [inputs] "=&w"(inputs), [weights] "=&w"(weights), [last] "=&Te"(last),
          [from] "+&r"(from), [runs] "+&r"(runs), [length] "+&Te"(length)
        : [p] "r"(&p.first_start), [zero_points] "i"(int{ZeroPoints}),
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
