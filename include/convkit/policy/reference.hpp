// The plain loop, as documentation and for users' own tests.
#pragma once

#include <type_traits>

#include "../engine/reference.hpp"
#include "../pack/weight_formats.hpp"
#include "algorithms.hpp"

CONVKIT_BEGIN_DETAIL

struct reference_rule : any_layer {
  static constexpr const char* name = "reference";
};

CONVKIT_END_DETAIL

CONVKIT_BEGIN_PUBLIC

struct reference {
  template <class Format>
  using algorithms =
      detail::algorithms_if<!std::is_same_v<typename Format::sum, half>, detail::reference_rule,
                            detail::reference_engine<Format, detail::plain_format<Format>>>;
};

CONVKIT_END_PUBLIC
