// The library's own list of algorithms. It takes every valid layer, within any workspace.
#pragma once

#include "../engine/depthwise_rows.hpp"
#include "../engine/grouped.hpp"
#include "depthwise.hpp"
#include "direct.hpp"
#include "gemm.hpp"
#include "paired.hpp"
#include "reference.hpp"
#include "winograd.hpp"

CONVKIT_BEGIN_DETAIL

template <bool IsInteger, class Y, class X>
struct automatic_winograd_rule : winograd_rule<Y, X> {
  // No policy names a strided tile, so its name must not read as one.
  static constexpr const char* name =
      X::side.stride > 1 ? "winograd at stride 2" : winograd_rule<Y, X>::name;
  static constexpr bool needs_fast_math = !is_accurate({Y::side, X::side});

  static constexpr status check(const resolved_layer& layer, const option_fields& options) {
    if (!machine::weights_may_grow && !options.packed_given) {
      return unsupported("on a microcontroller, weights grow only if max_packed allows it");
    }
    if (IsInteger && !winograd_sums_fit(layer, 128, 255)) {
      return unsupported("the sums have no room for weight zero points");
    }
    return options.fast_math || !needs_fast_math ? status{}
                                                 : unsupported("the tile needs fast_math");
  }
};

template <class Format, class Y, class X = Y>
using tile_algorithm =
    algorithms_if<has_winograd<Format, Y, X>, automatic_winograd_rule<Format::is_integer, Y, X>,
                  winograd_tile<Format, Y, X, !Format::is_integer>>;

template <class Format, class... Tilings>
using square_tiles = joined<tile_algorithm<Format, Tilings>...>;

template <class Format, class... Tilings>
using flat_tiles = joined<tile_algorithm<Format, tiling<1, 1>, Tilings>...,
                          tile_algorithm<Format, Tilings, tiling<1, 1>>...>;

struct half_winograd_rule : any_layer {
  static constexpr const char* name = "winograd in half";
};

// The tiles whose factors are exact in half.
template <class Format>
using half_tiles = algorithms_if<Format::sums_halves, half_winograd_rule,
                                 winograd_tile<Format, tiling<2, 3>, tiling<2, 3>>,
                                 winograd_tile<Format, tiling<3, 3>, tiling<3, 3>>,
                                 winograd_tile<Format, tiling<3, 3>, tiling<4, 3>>,
                                 winograd_tile<Format, tiling<4, 3>, tiling<4, 3>>>;

// With a loop that only some targets have.
template <class Format, template <class...> class Special,
          class Loop = typename Special<typename Format::input, typename Format::weight,
                                        typename Format::sum>::type>
using special_algorithm =
    algorithms_if<!std::is_void_v<Loop>, any_direct_rule, direct_engine<Format, true, Loop>>;

// A tile of one output is slow to test its edges, and to do a line.
struct lone_depthwise_rule : any_depthwise_rule {
  static constexpr status check(const resolved_layer& layer, const option_fields& options) {
    if (layer.is_padded() || layer.y.output * layer.x.output > 2)
      return unsupported("the layer has padding, or over two pixels");
    return any_depthwise_rule::check(layer, options);
  }
};

struct rows_rule : any_depthwise_rule {
  static constexpr const char* name = "depthwise on rows";
};

template <class Format>
using rows_algorithms =
    algorithms_if<(Format::sums_floats && Format::lanes > 1 && !machine::small_code), rows_rule,
                  rows_window<Format, 3>, rows_window<Format, 5>, rows_window<Format, 7>>;

struct grouped_rule : any_layer {
  static constexpr const char* name = "depthwise on spread groups";
};

template <class Format>
using automatic_algorithms =
    joined<direct_algorithms<any_direct_rule, Format>, special_algorithm<Format, narrow_loop>,
           special_algorithm<Format, row_loop>, algorithms_of<gemm_rule, im2col_engine<Format>>,
           algorithms_of<any_depthwise_rule, depthwise_window<Format, 3, 1>,
                         depthwise_window<Format, 3, 2>, depthwise_window<Format, 5, 1>,
                         depthwise_window<Format, 5, 2>, depthwise_window<Format, 7, 1>>,
           algorithms_of<lone_depthwise_rule, depthwise_window<Format, 1, 1, true>>,
           general_depthwise_algorithms<any_depthwise_rule, Format>, rows_algorithms<Format>,
           algorithms_if<(Format::lanes > 1 && !machine::small_code), grouped_rule,
                         grouped_window<Format, 3, 1>, grouped_window<Format, 3, 2>,
                         grouped_window<Format, 5, 1>, grouped_window<Format>>,
           square_tiles<Format, tiling<2, 3>, tiling<3, 3>, tiling<4, 3>, tiling<5, 3>,
                        tiling<6, 3>, tiling<2, 5>, tiling<3, 5>, tiling<4, 5>, tiling<4, 3, 2>,
                        tiling<4, 5, 2>, tiling<4, 7, 2>, tiling<4, 2>>,
           tile_algorithm<Format, tiling<4, 3>, tiling<6, 3>>,
           flat_tiles<Format, tiling<4, 3>, tiling<6, 3>, tiling<4, 5>, tiling<5, 5>, tiling<3, 7>,
                      tiling<4, 2>, tiling<7, 2>>,
           half_tiles<Format>, plain_paired_algorithms<Format>,
           paired_algorithms<Format, automatic_winograd_rule<true, tiling<2, 3>, tiling<2, 3>>,
                             paired_winograd_engine<Format>>,
           reference::algorithms<Format>>;

CONVKIT_END_DETAIL

CONVKIT_BEGIN_PUBLIC

struct automatic {
  template <class Format>
  using algorithms = detail::automatic_algorithms<Format>;
};

CONVKIT_END_PUBLIC
