// The cheapest of some policies that fits the layer and the options.
#pragma once

#include "offers.hpp"

CONVKIT_BEGIN_PUBLIC

template <class... Policies>
struct one_of {
  template <class Format>
  using offers = detail::joined<typename Policies::template offers<Format>...>;
};

CONVKIT_END_PUBLIC
