// The algorithms that the plain policies add for planes of pixels with few channels.
#pragma once

#include <type_traits>

#include "../engine/planar.hpp"
#include "algorithms.hpp"

CONVKIT_BEGIN_DETAIL

// For a format of weights whose filters lie side by side, `Filters` at least.
template <class Rule, class Format, class WeightFormat, int... Filters>
using planar_algorithms =
    algorithms_if<Format::sums_floats && Format::lanes >= 4 && WeightFormat::depth == 1, Rule,
                  planar_engine<Format, WeightFormat, Filters>...>;

CONVKIT_END_DETAIL
