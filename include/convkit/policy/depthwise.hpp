// A square kernel for layers with one input channel per group, and any number of filters on it.
#pragma once

#include "../engine/depthwise.hpp"
#include "planar.hpp"

CONVKIT_BEGIN_DETAIL

struct any_depthwise_rule {
  static constexpr const char* name = "depthwise";

  static constexpr status check(const resolved_layer& layer, const option_fields& /*options*/) {
    if (layer.channels == 1) return {};
    return unsupported("the depthwise policy needs one input channel per group");
  }
};

template <int Kernel, int Stride>
struct depthwise_rule {
  static_assert(Kernel >= 1 && Kernel < 100 && Stride >= 1 && Stride < 100,
                "convkit: depthwise<Kernel, Stride> needs a kernel and a stride from 1 to 99");
  static constexpr spelled_name spelled{"depthwise", Kernel, Stride};
  static constexpr const char* name = spelled.text;

  static constexpr status check(const resolved_layer& layer, const option_fields& options) {
    const status grouping = any_depthwise_rule::check(layer, options);
    return grouping.ok() ? check_square(layer, Kernel, Stride) : grouping;
  }
};

// What takes the layers for which no sliding window is compiled.
template <class Rule, class Format>
using general_depthwise_algorithms =
    joined<algorithms_of<Rule, depthwise_window<Format>>,
           planar_algorithms<Rule, Format, depthwise_format<Format>, 1>>;

// Windows share inputs only if they overlap, and their weights must fit the registers.
template <class Format, int Kernel, int Stride, class Rule = depthwise_rule<Kernel, Stride>>
using depthwise_algorithms = joined<
    algorithms_if<(Stride < Kernel && Kernel <= 9), Rule, depthwise_window<Format, Kernel, Stride>>,
    general_depthwise_algorithms<Rule, Format>>;

CONVKIT_END_DETAIL

CONVKIT_BEGIN_PUBLIC

template <int Kernel, int Stride>
struct depthwise {
  template <class Format>
  using algorithms = detail::depthwise_algorithms<Format, Kernel, Stride>;
};

CONVKIT_END_PUBLIC
