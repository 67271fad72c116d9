// A square kernel applied to the input where it lies.
#pragma once

#include "../engine/direct.hpp"
#include "planar.hpp"

CONVKIT_BEGIN_DETAIL

struct any_direct_rule : any_layer {
  static constexpr const char* name = "direct";
};

template <int Kernel, int Stride>
struct direct_rule {
  static_assert(Kernel >= 1 && Kernel < 100 && Stride >= 1 && Stride < 100,
                "convkit: direct<Kernel, Stride> needs a kernel and a stride from 1 to 99");
  static constexpr spelled_name spelled{"direct", Kernel, Stride};
  static constexpr const char* name = spelled.text;

  static constexpr status check(const resolved_layer& layer, const option_fields& /*options*/) {
    return check_square(layer, Kernel, Stride);
  }
};

template <class Rule, class Format>
using direct_algorithms =
    joined<algorithms_of<Rule, direct_engine<Format>>,
           planar_algorithms<Rule, Format, typename direct_engine<Format>::weight_format, 1, 4>>;

CONVKIT_END_DETAIL

CONVKIT_BEGIN_PUBLIC

template <int Kernel, int Stride>
struct direct {
  template <class Format>
  using algorithms = detail::direct_algorithms<detail::direct_rule<Kernel, Stride>, Format>;
};

CONVKIT_END_PUBLIC
