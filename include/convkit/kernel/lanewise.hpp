// The arithmetic of depthwise kernels, where each lane is a channel of its own.
#pragma once

#include "dot.hpp"

CONVKIT_BEGIN_DETAIL

// Works on `columns` vectors of channels at a time. One multiply takes `depth` rows of taps, which
// `stack` joins into an operand. Targets specialise it.
template <class Input, class Sum>
struct lanewise {
  using weight = plain_weight<Input, Sum>;
  using row = vec<Sum>;
  static constexpr int columns = 1;
  static constexpr int depth = 1;

  template <class Value>
  static constexpr weight encode(Value value) {
    return static_cast<weight>(value);
  }

  CONVKIT_INLINE static row broadcast(Input x) { return row::broadcast(x); }
  CONVKIT_INLINE static row load_input(const Input* from) { return row::load(from); }
  CONVKIT_INLINE static row load_weights(const weight* from) { return row::load(from); }
  CONVKIT_INLINE static row stack(const row (&rows)[depth]) { return rows[0]; }
  CONVKIT_INLINE static void multiply(vec<Sum> (&sums)[columns], row weights, row x) {
    sums[0] = multiply_add(sums[0], weights, x);
  }
};

// For windows that use each operand several times, and so can afford a deeper one. It has the same
// weights and columns.
template <class Input, class Sum>
struct window_lanewise : lanewise<Input, Sum> {};

CONVKIT_END_DETAIL
