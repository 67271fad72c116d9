// The library's own list of algorithms. It takes every valid layer, within any workspace.
#pragma once

#include "depthwise.hpp"
#include "direct.hpp"
#include "gemm.hpp"
#include "reference.hpp"
#include "winograd.hpp"

CONVKIT_BEGIN_DETAIL

template <class Y, class X>
struct automatic_winograd_rule : winograd_rule<Y, X> {
  // No policy names a strided tile, so its name must not read as one.
  static constexpr const char* name =
      X::side.stride > 1 ? "winograd at stride 2" : winograd_rule<Y, X>::name;

  static constexpr status check(const geometry& /*g*/, const option_fields& options) {
    if (is_microcontroller && !options.packed_given) {
      return unsupported("on a microcontroller, weights grow only if max_packed allows it");
    }
    const bool is_allowed = options.fast_math || is_accurate({Y::side, X::side});
    return is_allowed ? status{} : unsupported("the tile needs fast_math");
  }
};

template <class Format, class Y, class X = Y>
using tile_offer =
    offers_if<has_winograd<Format, Y, X>, automatic_winograd_rule<Y, X>, tiled<Format, Y, X>>;

template <class Format, class... Tilings>
using square_tiles = joined<tile_offer<Format, Tilings>...>;

template <class Format, class... Tilings>
using flat_tiles = joined<tile_offer<Format, tiling<1, 1>, Tilings>...,
                          tile_offer<Format, Tilings, tiling<1, 1>>...>;

template <class Format,
          class Dot = typename narrow_dot<typename Format::input, typename Format::sum>::type>
using narrow_offer = offers_if<!std::is_void_v<Dot>, any_direct_rule, in_place<Format, true, Dot>>;

template <class Format>
using automatic_offers =
    joined<direct_offers<any_direct_rule, Format>, narrow_offer<Format>,
           offers_of<gemm_rule, gathered<Format, true>>,
           offers_of<any_depthwise_rule, sliding<Format, 3, 1>, sliding<Format, 3, 2>,
                     sliding<Format, 5, 1>, sliding<Format, 5, 2>, sliding<Format, 7, 1>>,
           general_depthwise_offers<any_depthwise_rule, Format>,
           square_tiles<Format, tiling<2, 3>, tiling<3, 3>, tiling<4, 3>, tiling<5, 3>,
                        tiling<6, 3>, tiling<2, 5>, tiling<3, 5>, tiling<4, 5>, tiling<4, 3, 2>,
                        tiling<4, 5, 2>, tiling<4, 7, 2>>,
           tile_offer<Format, tiling<4, 3>, tiling<6, 3>>,
           flat_tiles<Format, tiling<4, 3>, tiling<6, 3>, tiling<4, 5>, tiling<5, 5>, tiling<3, 7>>,
           reference::offers<Format>>;

CONVKIT_END_DETAIL

CONVKIT_BEGIN_PUBLIC

struct automatic {
  template <class Format>
  using offers = detail::automatic_offers<Format>;
};

CONVKIT_END_PUBLIC
