// The number format in which the kernels compute each pair of public input and output types.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../kernel/number_format.hpp"

CONVKIT_BEGIN_DETAIL

template <class Out>
constexpr scaling scaling_of() {
  switch (number<Out>::kind) {
    case meaning::real: return scaling::real;
    case meaning::raw_sum: return scaling::raw;
    case meaning::quantized: return scaling::per_filter;
    case meaning::fixed_point:
      return is_byte<typename number<Out>::stored> ? scaling::per_filter : scaling::shift;
  }
  return scaling::real;
}

// A pair that is not supported behaves as float, so that one static_assert is its only error.
template <class T, class Out, class Sum = typename number<T>::sum>
using format_of =
    std::conditional_t<is_supported<T, Out>,
                       number_format<typename number<T>::stored,
                                     typename number<typename number<T>::other_weight>::stored, Sum,
                                     typename number<Out>::stored, scaling_of<Out>()>,
                       number_format<float, float, float, float, scaling::real>>;

CONVKIT_END_DETAIL
