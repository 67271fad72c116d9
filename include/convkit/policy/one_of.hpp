// The cheapest of some policies that fits the layer and the options.
#pragma once

#include <type_traits>

#include "algorithms.hpp"

CONVKIT_BEGIN_PUBLIC

template <class... Policies>
struct one_of {
  // Depending on Format delays the look-up, so that a type that is no policy gets its one message.
  template <class Format>
  using algorithms =
      detail::joined<typename std::conditional_t<std::is_void_v<Format>, void,
                                                 Policies>::template algorithms<Format>...>;
};

CONVKIT_END_PUBLIC
