// Few algorithms that together take every valid layer, for run-time plans in small flash.
#pragma once

#include "depthwise.hpp"
#include "gemm.hpp"

CONVKIT_BEGIN_DETAIL

template <class Format>
using compact_algorithms =
    joined<algorithms_of<gemm_rule, im2col_engine<Format>>,
           algorithms_of<any_depthwise_rule, depthwise_window<Format>>,
           algorithms_of<gemm_rule,
                         reference_engine<Format, typename im2col_engine<Format>::weight_format>>>;

CONVKIT_END_DETAIL

CONVKIT_BEGIN_PUBLIC

struct compact {
  template <class Format>
  using algorithms = detail::compact_algorithms<Format>;
};

CONVKIT_END_PUBLIC
