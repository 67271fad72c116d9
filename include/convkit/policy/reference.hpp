// The plain loop, as documentation and for users' own tests.
#pragma once

#include <type_traits>

#include "engine/plain_loop.hpp"
#include "offers.hpp"

CONVKIT_BEGIN_DETAIL

struct reference_rule : any_layer {
  static constexpr const char* name = "reference";
};

CONVKIT_END_DETAIL

CONVKIT_BEGIN_PUBLIC

struct reference {
  template <class Format>
  using offers =
      detail::offers_if<!std::is_same_v<typename Format::sum, half>, detail::reference_rule,
                        detail::plain_loop<Format, detail::plain_form<Format>>>;
};

CONVKIT_END_PUBLIC
