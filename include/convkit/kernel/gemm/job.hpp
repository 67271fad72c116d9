// The job of a matrix kernel, and the hooks for a target that does parts of it by hand.
#pragma once

#include <cstdint>

#include "../bytes.hpp"

CONVKIT_BEGIN_DETAIL

// `count` runs of inputs, each `input_step` after the last, with weights `weight_step` apart.
struct tap_loop {
  isize count, input_step, weight_step;
};

inline constexpr tap_loop once{1, 0, 0};

// For row r, which is a pixel, and column f, which is a filter, the kernel computes
//   start[f] + sum over i < outer.count, j < inner.count, k < length of
//     inputs[r * row_step + i * outer.input_step + j * inner.input_step + k] * W(i, j)[k][f].
// Steps are in elements. Both counts are at least one. `start` and W hold whole vectors.
template <class Loop>
struct gemm_job {
  const typename Loop::input* inputs;
  isize row_step;
  const typename Loop::weight* weights;
  const typename Loop::sum* start;
  isize length;
  tap_loop outer, inner;
  isize ahead;  // How many bytes after its weights lie those that are worth prefetching, or 0.
  // Whether its one row was never cut from a longer line, so that it may sum in another order.
  bool is_alone;
};

// run(job, store, rows) computes as many of the first rows as it can, and returns that count.
template <class Loop, class Store>
struct line_kernel {
  static constexpr bool exists = false;
};

// The sum of the inputs that one row of a job reads.
template <class Loop>
CONVKIT_INLINE std::int32_t input_sum(const gemm_job<Loop>& job, isize row) {
  byte_sum<typename Loop::input> sum;
  for (isize i = 0; i < job.outer.count; ++i) {
    const auto* const first = job.inputs + (row * job.row_step + i * job.outer.input_step);
    for (isize j = 0; j < job.inner.count; ++j)
      sum.add(first + j * job.inner.input_step, job.length);
  }
  return sum.total();
}

// The same for the `count` rows from `row` on. Those beyond the job's `rows` get any sum. Targets
// specialise it.
template <class Input, class Vector = vec<std::int32_t>>
struct input_sums {
  static constexpr int count = 1;

  template <class Loop>
  CONVKIT_INLINE static void of(const gemm_job<Loop>& job, isize row, isize /*rows*/,
                                std::int32_t (&totals)[count]) {
    totals[0] = input_sum(job, row);
  }
};

CONVKIT_END_DETAIL
