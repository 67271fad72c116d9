// The arithmetic of depthwise kernels, where each lane is a channel of its own.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../gemm/inner_loop.hpp"

CONVKIT_BEGIN_DETAIL

// Unsigned inputs usually come with weights that need nine bits once their zero point is gone.
template <class Input, class Weight, class Sum>
using lanewise_weight = std::conditional_t<std::is_same_v<Input, std::uint8_t>, std::int16_t,
                                           plain_weight<Weight, Sum>>;

// Works on `vectors` vectors of channels at a time, which make a `chunk`. One multiply takes the
// chunks of `depth` taps, which `stack` joins into an operand. Targets specialise it.
template <class Input, class Weight, class Sum>
struct lanewise {
  using weight = lanewise_weight<Input, Weight, Sum>;
  using chunk = vec<Sum>;
  static constexpr int vectors = 1;
  static constexpr int depth = 1;

  template <class Value>
  static constexpr weight encode(Value value) {
    return static_cast<weight>(value);
  }

  CONVKIT_INLINE static chunk broadcast(Input x) { return chunk::broadcast(x); }
  CONVKIT_INLINE static chunk load_input(const Input* from) { return chunk::load(from); }
  CONVKIT_INLINE static chunk load_weights(const weight* from) { return chunk::load(from); }
  CONVKIT_INLINE static chunk stack(const chunk (&taps)[depth]) { return taps[0]; }
  CONVKIT_INLINE static void multiply(vec<Sum> (&sums)[vectors], chunk weights, chunk x) {
    sums[0] = multiply_add(sums[0], weights, x);
  }

  // For bytes: either may take the place of the weights or of the inputs. A factor fits 15 bits.
  CONVKIT_INLINE static chunk load_levels(const Input* from, Input zero_point) {
    return load_input(from) - broadcast(zero_point);
  }
  CONVKIT_INLINE static chunk factor(Sum value) { return chunk::broadcast(value); }
};

// For windows that use each operand several times, and so can afford a deeper one. It has the same
// weights and vectors.
template <class Input, class Weight, class Sum>
struct window_lanewise : lanewise<Input, Weight, Sum> {};

template <class Format>
using lanewise_of = lanewise<typename Format::input, typename Format::weight, typename Format::sum>;

CONVKIT_END_DETAIL
