// The arithmetic of the rolling depthwise kernel, in its portable form: a 3x3 window of one vector
// of channels. A column is the three inputs across the line at one place along it.
#pragma once

#include "../../core/number.hpp"
#include "../epilogue/rescale.hpp"
#include "lanewise.hpp"

CONVKIT_BEGIN_DETAIL

template <class Input, class Weight, class Sum>
struct plain_window {
  using lanes = lanewise<Input, Weight, Sum>;
  using vector = vec<Sum>;

  struct column {
    vector x[3];
  };

  vector weights[3][3];  // Along the line, and across it.

  CONVKIT_INLINE void set(int tap, const vector (&across)[3]) {
    repeat<3>([&](int a) CONVKIT_INLINE_LAMBDA { weights[tap][a] = across[a]; });
  }

  // The other two inputs lie at offsets from the first.
  CONVKIT_INLINE static column load(const Input* from, isize second, isize third) {
    return {{lanes::load_input(from), lanes::load_input(from + second),
             lanes::load_input(from + third)}};
  }

  // The sum, plus a column times the weights of one tap along the line.
  template <int Tap>
  [[nodiscard]] CONVKIT_INLINE vector add(vector sum, const column& inputs) const {
    vector total[1]{sum};
    repeat<3>([&](int a)
                  CONVKIT_INLINE_LAMBDA { lanes::multiply(total, weights[Tap][a], inputs.x[a]); });
    return total[0];
  }
};

// Targets specialise it.
template <class Input, class Weight, class Sum>
struct rolling_window : plain_window<Input, Weight, Sum> {};

// Requantises one vector at a time in the commonest way: with ties up, into a byte's whole range.
// Targets specialise it.
template <class Byte, class Vector = vec<std::int32_t>>
class byte_writer {
 public:
  CONVKIT_INLINE byte_writer(const std::int32_t* multipliers, const std::int32_t* shifts,
                             std::int32_t zero_point)
      : scale_(multipliers, shifts), zero_point_(zero_point) {}

  CONVKIT_INLINE void operator()(Vector sums, Byte* to) const {
    integer_range{zero_point_, lowest_of<Byte>, highest_of<Byte>}
        .place(scale_.apply(sums))
        .store(to);
  }

 private:
  rescaler<rounding::ties_up, Vector> scale_;
  std::int32_t zero_point_;
};

CONVKIT_END_DETAIL
