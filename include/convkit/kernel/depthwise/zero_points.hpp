// The terms of a depthwise layer's weight zero points, which a pass with those as its weights sums.
#pragma once

#include <cstdint>

#include "../copy.hpp"

CONVKIT_BEGIN_DETAIL

// From zero_point * (a window's sum) to the term that the sums lack.
CONVKIT_NOINLINE inline void negate_window_terms(matrix<std::int32_t> sums, isize rows,
                                                 const std::int8_t* zero_points,
                                                 isize padding_sum) {
  using vector = vec<std::int32_t>;
  for (isize c = 0; c < sums.row_step; c += vector::lanes) {
    const vector of_padding =
        vector::load(zero_points + c) * vector::broadcast(static_cast<std::int32_t>(padding_sum));
    for (isize r = 0; r < rows; ++r)
      (of_padding - vector::load(sums.at(r, c))).store(sums.at(r, c));
  }
}

CONVKIT_END_DETAIL
