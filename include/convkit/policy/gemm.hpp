// im2col and a matrix multiply, a small panel at a time. It takes every valid layer.
#pragma once

#include "../engine/direct.hpp"
#include "../engine/im2col.hpp"
#include "../engine/reference.hpp"
#include "planar.hpp"

CONVKIT_BEGIN_DETAIL

struct gemm_rule : any_layer {
  static constexpr const char* name = "gemm";
};

// A pointwise layer needs no copy, and so takes no workspace unless it is offered some.
struct windowed_gemm_rule : gemm_rule {
  static constexpr status check(const resolved_layer& layer, const option_fields& options) {
    return layer.taps() > 1 || options.workspace_given ? status{}
                                                       : unsupported("the layer is pointwise");
  }
};

// For a window so large that one copy of it exceeds the default workspace.
struct huge_window_rule : gemm_rule {
  static constexpr status check(const resolved_layer& /*layer*/, const option_fields& options) {
    return options.max_workspace < default_workspace ? over_workspace : status{};
  }
};

template <class Format, class WeightFormat = typename im2col_engine<Format>::weight_format>
using gemm_algorithms =
    joined<algorithms_of<windowed_gemm_rule, im2col_engine<Format>>,
           algorithms_of<gemm_rule, direct_engine<Format, false>>,
           planar_algorithms<gemm_rule, Format, WeightFormat, 1, 4>,
           algorithms_of<huge_window_rule, reference_engine<Format, WeightFormat>>>;

CONVKIT_END_DETAIL

CONVKIT_BEGIN_PUBLIC

struct gemm {
  template <class Format>
  using algorithms = detail::gemm_algorithms<Format>;
};

CONVKIT_END_PUBLIC
