// im2col and a matrix multiply, a small panel at a time. It takes every valid layer.
#pragma once

#include "engine/gathered.hpp"
#include "engine/in_place.hpp"
#include "engine/plain_loop.hpp"
#include "engine/planar.hpp"

CONVKIT_BEGIN_DETAIL

struct gemm_rule : any_layer {
  static constexpr const char* name = "gemm";
};

// For a window so large that one copy of it exceeds the default workspace.
struct huge_window_rule : gemm_rule {
  static constexpr status check(const geometry& /*g*/, const option_fields& options) {
    return options.max_workspace < default_workspace ? over_workspace : status{};
  }
};

template <class Format, class Form = typename gathered<Format, false>::form>
using gemm_offers = joined<offers_of<gemm_rule, gathered<Format, false>, in_place<Format, false>>,
                           planar_offers<gemm_rule, Format, Form>,
                           offers_of<huge_window_rule, plain_loop<Format, Form>>>;

CONVKIT_END_DETAIL

CONVKIT_BEGIN_PUBLIC

struct gemm {
  template <class Format>
  using offers = detail::gemm_offers<Format>;
};

CONVKIT_END_PUBLIC
