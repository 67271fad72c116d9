// A square kernel applied to the input where it lies.
#pragma once

#include "engine/in_place.hpp"
#include "engine/planar.hpp"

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

  static constexpr status check(const geometry& g, const option_fields& /*options*/) {
    return check_square<Kernel, Stride>(g);
  }
};

template <class Rule, class Format>
using direct_offers = joined<offers_of<Rule, in_place<Format>>,
                             planar_offers<Rule, Format, typename in_place<Format>::form>>;

CONVKIT_END_DETAIL

CONVKIT_BEGIN_PUBLIC

template <int Kernel, int Stride>
struct direct {
  template <class Format>
  using offers = detail::direct_offers<detail::direct_rule<Kernel, Stride>, Format>;
};

CONVKIT_END_PUBLIC
