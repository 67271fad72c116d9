// A square kernel for layers with one input channel per group, and any number of filters on it.
#pragma once

#include "engine/planar.hpp"
#include "engine/sliding.hpp"

CONVKIT_BEGIN_DETAIL

struct any_depthwise_rule {
  static constexpr const char* name = "depthwise";

  static constexpr status check(const geometry& g, const option_fields& /*options*/) {
    if (g.channels == 1) return {};
    return unsupported("the depthwise policy needs one input channel per group");
  }
};

template <int Kernel, int Stride>
struct depthwise_rule {
  static_assert(Kernel >= 1 && Kernel < 100 && Stride >= 1 && Stride < 100,
                "convkit: depthwise<Kernel, Stride> needs a kernel and a stride from 1 to 99");
  static constexpr spelled_name spelled{"depthwise", Kernel, Stride};
  static constexpr const char* name = spelled.text;

  static constexpr status check(const geometry& g, const option_fields& options) {
    const status grouping = any_depthwise_rule::check(g, options);
    return grouping.ok() ? check_square<Kernel, Stride>(g) : grouping;
  }
};

// What takes the layers for which no sliding window is compiled.
template <class Rule, class Format>
using general_depthwise_offers = joined<offers_of<Rule, sliding<Format>>,
                                        offers_if<Format::sums_floats && Format::lanes >= 4, Rule,
                                                  planar<Format, depthwise_form<Format>, 1>>>;

// Windows share inputs only if they overlap, and their weights must fit the registers.
template <class Format, int Kernel, int Stride, class Rule = depthwise_rule<Kernel, Stride>>
using depthwise_offers =
    joined<offers_if<(Stride < Kernel && Kernel <= 9), Rule, sliding<Format, Kernel, Stride>>,
           general_depthwise_offers<Rule, Format>>;

CONVKIT_END_DETAIL

CONVKIT_BEGIN_PUBLIC

template <int Kernel, int Stride>
struct depthwise {
  template <class Format>
  using offers = detail::depthwise_offers<Format, Kernel, Stride>;
};

CONVKIT_END_PUBLIC
