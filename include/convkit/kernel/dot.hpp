// The innermost loop of every matrix product, in its portable form.
//
// A "dot" is a type that declares a data format and one function:
//
//   input, weight, sum     element types
//   depth                  input elements that one step consumes
//   ways                   lanes that share one filter's step, and that `fold` adds up at the end
//   max_columns             vectors of filters in a register tile
//   max_rows(columns)      pixels in a register tile
//   input_offset           added to every input before it is multiplied
//   cycles                 a rough cost of one step of one vector, for the cost model
//   accumulate(tile, a, row_step, w, length, ahead)
//
// `accumulate` adds the sum over k < length of a[r * row_step + k] * W[k][f] to lane f of row r.
// W is stored as [step][filter][depth], with zeros filling the last step. It reads no input
// beyond `length`, and may read `weight_slack` bytes beyond its weights. It may prefetch
// half the cache lines that lie `ahead` bytes after its weights.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../simd/vec.hpp"

CONVKIT_BEGIN_DETAIL

inline constexpr isize weight_slack = is_microcontroller ? 0 : 64;

template <class Input, class Weight, class Sum, int Depth = 1>
struct dot_format {
  using input = Input;
  using weight = Weight;
  using sum = Sum;
  static constexpr int depth = Depth;
  static constexpr int ways = 1;
  static constexpr int input_offset = 0;
  static constexpr double cycles = is_microcontroller ? 1.7 : 0.5;

  // Whether loading a vector again is cheaper than copying its register.
  static constexpr bool loads_are_free = false;
  // A tile takes at least as long as this many rows.
  static constexpr double least_rows = 0;

  static constexpr int max_columns = registers<Sum> >= 32 ? 4 : 2;
  static constexpr int max_rows(int columns) {
    if (registers<Sum> <= 8) return vec<Sum>::lanes > 1 ? 3 : 2;
    if (is_microcontroller) return 4;
    return columns == 1 || (columns == 2 && vec<Sum>::lanes > 8) ? 8 : vec<Sum>::lanes > 4 ? 6 : 4;
  }
};

// One step's inputs at the end of a run, with zeros for those that do not exist.
template <class Input, int Depth>
struct last_step {
  Input elements[Depth]{};

  // Where the run has had a whole step, one load that ends with the run does.
  CONVKIT_INLINE last_step(const Input* from, isize count, bool follows_a_step = false) {
    if constexpr (sizeof(elements) == 4 && !is_microcontroller) {
      if (follows_a_step) {
        const auto word = load_word<std::uint32_t>(from + count - Depth);
        store_word(elements, word >> (32 - count * (32 / Depth)));
        return;
      }
    }
    CONVKIT_UNROLL
    for (int i = 0; i < Depth - 1; ++i) {
      if (i < count) elements[i] = from[i];
    }
  }
};

// Multiplies each weight vector by one step's inputs, repeated across the lanes.
// `Step` extends a dot_format with load_input, load_weights and multiply.
template <class Step>
struct broadcast_dot : Step {
  using typename Step::input;
  using typename Step::sum;
  using typename Step::weight;

  template <int Rows, int Columns>
  CONVKIT_INLINE static void accumulate(vec<sum> (&tile)[Rows][Columns], const input* a,
                                        isize row_step, const weight* w, isize length,
                                        isize ahead) {
    const bool has_whole_step = length > Step::depth;
    const input* rows[Rows];
    CONVKIT_UNROLL
    for (int r = 0; r < Rows; ++r) rows[r] = a + r * row_step;
    // A narrow tile would spend as long on its addresses as on its multiplies.
    constexpr int burst = Columns == 1 && vec<sum>::lanes > 1 && !is_microcontroller ? 4 : 1;
    if constexpr (burst > 1) {
      CONVKIT_KERNEL_LOOP
      for (; length >= burst * Step::depth; length -= burst * Step::depth) {
        CONVKIT_UNROLL
        for (int i = 0; i < burst; ++i) step(tile, rows, i * Step::depth, w, Step::depth);
        CONVKIT_UNROLL
        for (int r = 0; r < Rows; ++r) rows[r] = opaque(rows[r] + burst * Step::depth);
      }
    }
    const isize rest = length & (Step::depth - 1);
    CONVKIT_KERNEL_LOOP
    for (isize k = 0; k != length - rest; k += Step::depth) {
      if constexpr (!is_microcontroller && sizeof(vec<sum>) * Columns >= 64) {
        prefetch(w, ahead);
        if (sizeof(vec<sum>) * Columns > 128) prefetch(w, ahead + 128);
      }
      step(tile, rows, k, w, Step::depth);
    }
    if (Step::depth == 1 || rest == 0) return;
    if (has_whole_step && !is_microcontroller) {
      step<true>(tile, rows, length - rest, w, rest, true);
    } else {
      step<true>(tile, rows, length - rest, w, rest);
    }
  }

 private:
  template <bool Last = false, int Rows, int Columns>
  CONVKIT_INLINE static void step(vec<sum> (&tile)[Rows][Columns], const input* const (&rows)[Rows],
                                  isize k, const weight*& w, isize count,
                                  bool follows_a_step = false) {
    decltype(Step::load_weights(w)) weights[Columns];
    CONVKIT_UNROLL
    for (int c = 0; c < Columns; ++c, w += vec<sum>::lanes * Step::depth)
      weights[c] = Step::load_weights(w);
    CONVKIT_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const auto x =
          Last ? Step::load_input(
                     last_step<input, Step::depth>(rows[r] + k, count, follows_a_step).elements)
               : Step::load_input(rows[r] + k);
      CONVKIT_UNROLL
      for (int c = 0; c < Columns; ++c) tile[r][c] = Step::multiply(tile[r][c], weights[c], x);
    }
  }
};

template <class Input, class Weight, class Sum>
struct plain_step : dot_format<Input, Weight, Sum> {
  CONVKIT_INLINE static auto load_input(const Input* from) {
    // A microcontroller multiplies by a scalar register, and has few vector ones to spare.
    if constexpr (is_microcontroller) {
      return static_cast<Sum>(*from);
    } else {
      return vec<Sum>::broadcast(*from);
    }
  }
  CONVKIT_INLINE static vec<Sum> load_weights(const Weight* from) { return vec<Sum>::load(from); }
  template <class Factor>
  CONVKIT_INLINE static vec<Sum> multiply(vec<Sum> total, vec<Sum> weights, Factor x) {
    return multiply_add(total, weights, x);
  }
};

// Half-precision weights are widened when packed, except where memory is scarce.
template <class Input, class Sum>
using plain_weight =
    std::conditional_t<std::is_same_v<Sum, float> && !is_microcontroller, float, Input>;

// The dot for these types. Targets specialise it.
template <class Input, class Sum>
struct dot : broadcast_dot<plain_step<Input, plain_weight<Input, Sum>, Sum>> {};

// A dot for groups whose filters fill at most half a vector. Targets with wide vectors give a
// `type`.
template <class Input, class Sum>
struct narrow_dot {
  using type = void;
};

// The dot for inputs that have been gathered into the workspace. It takes the same weights, and
// may want its inputs widened once, by `widen(from, to, rows, length)`, rather than at every use.
// That works in place: `from` lies `rows + spare_rows` narrow rows after `to`.
template <class Input, class Sum>
struct gathered_dot {
  using type = dot<Input, Sum>;
  static constexpr int spare_rows = 0;
};

// Widens by whole vectors, in order.
template <class Wide, class Sum>
struct widening {
  using type = dot<Wide, Sum>;
  static constexpr int spare_rows = 0;

  template <class Input>
  CONVKIT_INLINE static void widen(const Input* from, Wide* to, isize rows, isize length) {
    for (isize i = 0; i < rows * length; i += vec<Sum>::lanes)
      vec<Sum>::load(from + i).store(to + i);
  }
};

CONVKIT_END_DETAIL
