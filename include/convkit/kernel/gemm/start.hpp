// What a register tile holds before its products: each filter's start, and the terms of any weight
// zero points.
#pragma once

#include <cstdint>

#include "job.hpp"

CONVKIT_BEGIN_DETAIL

// For each of some rows, the sum of its inputs less the padding's. It writes whole batches.
template <class Loop>
CONVKIT_NOINLINE void sum_windows(const gemm_job<Loop>& job, range rows, std::int32_t* terms) {
  using summer = input_sums<typename Loop::input>;
  for (isize row = rows.first; row < rows.last; row += summer::count)
    summer::of(job, row, rows.last, -job.padding_sum(), terms + (row - rows.first));
}

template <class Loop, int Rows, bool Folds = true>
class zero_point_terms {
 public:
  // `rows` are those of the tile that exist.
  CONVKIT_INLINE zero_point_terms(const gemm_job<Loop>& job, range rows)
      : of_filters_(job.zero_points.of_filters) {
    sum_windows(passed<gemm_job<Loop>, Folds>(job), rows, of_rows_);
  }

  template <int Vectors>
  CONVKIT_INLINE void add_to(vec<std::int32_t> (&tile)[Rows][Vectors]) const {
    using vector = vec<std::int32_t>;
    CONVKIT_UNROLL
    for (isize v = 0; v < Vectors; ++v) {
      const vector factors = vector::broadcast(0) - vector::load(of_filters_ + v * vector::lanes);
      CONVKIT_UNROLL
      for (int r = 0; r < Rows; ++r)
        tile[r][v] = multiply_add(tile[r][v], factors, vector::broadcast(of_rows_[r]));
    }
  }

 private:
  const std::int8_t* of_filters_;
  std::int32_t of_rows_[round_up(Rows, input_sums<typename Loop::input>::count)]{};
};

template <class Loop, int Rows, int Vectors>
CONVKIT_INLINE void load_start(vec<typename Loop::sum> (&tile)[Rows][Vectors],
                               const typename Loop::sum* start) {
  using vector = vec<typename Loop::sum>;
  CONVKIT_UNROLL
  for (int r = 0; r < Rows; ++r) {
    if (Loop::loads_are_free) start = opaque(start);
    CONVKIT_UNROLL
    for (isize v = 0; v < Vectors; ++v) {
      tile[r][v] = Loop::ways > 1 ? vector::broadcast(typename Loop::sum{})
                                  : vector::load(start + v * vector::lanes);
    }
  }
}

// A narrow loop starts from zero, and gets the rest once its ways are folded.
template <bool Folds = true, class Loop, int Rows, int Vectors>
CONVKIT_INLINE void start_tile(vec<typename Loop::sum> (&tile)[Rows][Vectors],
                               const gemm_job<Loop>& job, [[maybe_unused]] range rows) {
  if constexpr (Loop::takes_zero_points && Loop::ways == 1) {
    if (job.has_zero_points()) {
      const zero_point_terms<Loop, Rows, Folds> terms(job, rows);  // First, as it makes a call.
      load_start<Loop>(tile, job.start);
      terms.add_to(tile);
      return;
    }
  }
  load_start<Loop>(tile, job.start);
}

CONVKIT_END_DETAIL
