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

// Where later passes start.
template <class Sum, int Count>
inline constexpr Sum zero_start[Count]{};

// Weights stored in bytes have no room to lose their zero points. Jobs of this loop may bring them.
template <class Loop>
struct zero_point_loop : Loop {
  static constexpr bool takes_zero_points = true;
};

template <bool Exist>
struct job_zero_points {};
template <>
struct job_zero_points<true> {
  const std::int8_t* of_filters;  // Null for none. It holds whole vectors.
  std::int32_t of_inputs;
};

// For row r, which is a pixel, and column f, which is a filter, the kernel computes
//   start[f] + sum over i < outer.count, j < inner.count, k < length of
//     inputs[r * row_step + i * outer.input_step + j * inner.input_step + k] * W(i, j)[k][f].
// With zero points, each input x also takes (x - of_inputs) * of_filters[f] from that sum.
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
  job_zero_points<Loop::takes_zero_points> zero_points;

  [[nodiscard]] CONVKIT_INLINE bool has_zero_points() const {
    if constexpr (Loop::takes_zero_points)
      return __builtin_expect(zero_points.of_filters != nullptr, 0);
    return false;
  }
  // What the inputs of a row add up to if they are all padding.
  [[nodiscard]] CONVKIT_INLINE std::int32_t padding_sum() const {
    return static_cast<std::int32_t>(outer.count * inner.count * length) * zero_points.of_inputs;
  }
};

// run(job, store, rows) computes as many of the first rows as it can, and returns that count.
template <class Loop, class Store>
struct line_kernel {
  static constexpr bool exists = false;
};
template <class Loop, class Store>
struct line_kernel<zero_point_loop<Loop>, Store> : line_kernel<Loop, Store> {};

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

// The same plus a start, for the `count` rows from `row` on. Those from `rows` on get any sum.
// Targets specialise it.
template <class Input, class Vector = vec<std::int32_t>>
struct input_sums {
  static constexpr int count = 1;

  template <class Loop>
  CONVKIT_INLINE static void of(const gemm_job<Loop>& job, isize row, isize /*rows*/,
                                std::int32_t start, std::int32_t* totals) {
    totals[0] = start + input_sum(job, row);
  }
};

CONVKIT_END_DETAIL
