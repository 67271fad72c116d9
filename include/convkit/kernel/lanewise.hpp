// The arithmetic of depthwise kernels, where each lane is a channel of its own.
#pragma once

#include "dot.hpp"

CONVKIT_BEGIN_DETAIL

// Works on `columns` vectors of channels at a time. Targets specialise it.
template <class Input, class Sum>
struct lanewise {
  using weight = plain_weight<Input, Sum>;
  using operand = vec<Sum>;
  static constexpr int columns = 1;

  template <class Value>
  static constexpr weight encode(Value value) {
    return static_cast<weight>(value);
  }

  CONVKIT_INLINE static operand broadcast(Input x) { return operand::broadcast(x); }
  CONVKIT_INLINE static operand load_input(const Input* from) { return operand::load(from); }
  CONVKIT_INLINE static operand load_weights(const weight* from) { return operand::load(from); }
  CONVKIT_INLINE static void multiply(vec<Sum> (&sums)[columns], operand weights, operand x) {
    sums[0] = multiply_add(sums[0], weights, x);
  }
};

CONVKIT_END_DETAIL
