// What each pair of public input and output types means to the kernels.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../../core/fixed_point.hpp"
#include "../../kernel/format.hpp"

CONVKIT_BEGIN_DETAIL

template <class Format, class Bias, int Fraction = 0, int OutputFraction = 0>
struct number_traits {
  static constexpr bool supported = true;
  using format = Format;
  using bias = Bias;
  static constexpr int fraction = Fraction;
  static constexpr int output_fraction = OutputFraction;
  static constexpr bool is_quantized = std::is_same_v<Bias, std::int32_t>;
};

// Unsupported pairs behave as float, so that one static_assert is their only error.
template <class T, class Out>
struct numbers : number_traits<format<float, float, float>, float> {
  static constexpr bool supported = std::is_same_v<T, float> && std::is_same_v<Out, float>;
};

template <>
struct numbers<half, half> : number_traits<format<half, float, half>, half> {};
template <>
struct numbers<half, float> : number_traits<format<half, float, float>, half> {};

template <class Output>
using int8_format = format<std::int8_t, std::int32_t, Output>;

template <>
struct numbers<std::int8_t, std::int8_t> : number_traits<int8_format<std::int8_t>, std::int32_t> {};
template <>
struct numbers<std::int8_t, std::int32_t> : number_traits<int8_format<std::int32_t>, std::int32_t> {
};

template <int In, class Raw, int Out>
struct numbers<qs8<In>, fixed_point<Raw, Out>> : number_traits<int8_format<Raw>, qs8<In>, In, Out> {
};
template <int In, int Out>
struct numbers<qs16<In>, qs16<Out>>
    : number_traits<format<std::int16_t, std::int64_t, std::int16_t>, qs16<In>, In, Out> {};

CONVKIT_END_DETAIL
