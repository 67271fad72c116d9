// The algorithms for int8 with the DSP extension, which `automatic` and `winograd` list beside the
// rest.
#pragma once

#include "../engine/paired_dense.hpp"
#include "../engine/paired_gemm.hpp"
#include "../engine/paired_planes.hpp"
#include "../engine/paired_winograd.hpp"
#include "../engine/paired_words.hpp"
#include "algorithms.hpp"

CONVKIT_BEGIN_DETAIL

template <class Format, class Rule, class... Makers>
using paired_algorithms = algorithms_if<has_paired_engines<Format>, Rule, Makers...>;

struct paired_gemm_rule : any_layer {
  static constexpr const char* name = "paired gemm";
};
struct paired_dense_rule : any_layer {
  static constexpr const char* name = "paired dense";
};
struct planes_rule : any_layer {
  static constexpr const char* name = "depthwise on planes";
};
struct words_rule : any_layer {
  static constexpr const char* name = "depthwise on words";
};

// Those whose weights do not grow.
template <class Format>
using plain_paired_algorithms =
    joined<paired_algorithms<Format, paired_gemm_rule, paired_gemm_engine<Format>>,
           algorithms_if<has_paired_engines<Format> || has_paired_gates<Format>, paired_dense_rule,
                         paired_dense_engine<Format>>,
           paired_algorithms<Format, planes_rule, planes_window<Format, 3, 1, 3>,
                             planes_window<Format, 3, 2, 3>, planes_window<Format, 5, 1>,
                             planes_window<Format, 5, 2>, planes_window<Format, 7, 1>,
                             planes_window<Format, 7, 2>>,
           paired_algorithms<Format, words_rule, paired_words_engine<Format>>>;

CONVKIT_END_DETAIL
