// The innermost loop of every matrix product, in its portable form.
//
//   tile[r][f] += sum over k < length of (a[r * row_step + k] + input_offset) * W[k][f]
//
// A loop is a type with that function, accumulate(tile, a, row_step, w, length, ahead), and the
// members of `loop_format`. Rows are pixels, and a tile's columns are filters, in whole vectors.
//
// W is stored as [step][filter][depth], with zeros filling the last step. The loop reads no input
// beyond `length`, and may read `weight_slack` bytes beyond its weights. It may prefetch what
// `ahead` names.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../../simd/vec.hpp"

CONVKIT_BEGIN_DETAIL

inline constexpr isize weight_slack = machine::small_code && !machine::in_order ? 0 : 64;

// Bytes worth prefetching: they start this far after a run's weights, and grow by `step` at each
// step, which is at most half as fast as the weights are read.
struct lookahead {
  isize offset, step;
};

template <class Input, class Weight, class Sum, int Depth = 1>
struct loop_format {
  static_assert((Depth & (Depth - 1)) == 0, "a depth is a power of two");
  using input = Input;
  using weight = Weight;
  using sum = Sum;
  static constexpr int lanes = vec<Sum>::lanes;

  // The inputs that one step consumes.
  static constexpr int depth = Depth;
  // The lanes that share one filter's step. If several do, `fold` adds them up at the end.
  static constexpr int ways = 1;
  static constexpr int input_offset = 0;
  static constexpr bool prefetches = false;
  static constexpr bool takes_zero_points = false;

  // For the cost model: one step of one vector, and the fewest rows that a tile pays for.
  static constexpr float cycles = machine::multiply_cycles;
  static constexpr float least_rows = 0;
  // Whether loading a vector again is cheaper than copying its register.
  static constexpr bool loads_are_free = false;

  // Whether Winograd inlines it into one loop over all the points.
  static constexpr bool holds_points = false;

  // Whether small code has one copy of its tiles for all layers, as they are long.
  static constexpr bool is_long = false;

  // A loop may keep its tile in an order of its own, between two calls of this.
  template <class Tile>
  CONVKIT_INLINE static void rearrange(Tile& /*tile*/) {}
  // Tiles are best with a multiple of this many rows.
  static constexpr int row_multiple = 1;

  // How many times taller an inlined tile of one vector may be. Its rows then share one pointer.
  static constexpr int inline_stretch = vec<Sum>::lanes > 8 ? 2 : 1;

  // The largest register tiles.
  static constexpr int max_vectors = registers<Sum> >= 32 ? 4 : 2;
  static constexpr int max_rows(int vectors) {
    if (registers<Sum> <= 8) return vec<Sum>::lanes > 1 ? 3 : 2;
    if (machine::small_code) return 4;
    return vectors == 1 || (vectors == 2 && vec<Sum>::lanes > 8) ? 8 : vec<Sum>::lanes > 4 ? 6 : 4;
  }
};

// One step's inputs at the end of a run, with zeros for those that do not exist.
template <class Input, int Depth>
struct last_step {
  Input elements[Depth]{};

  // Where the run has had a whole step, one load that ends with the run does.
  CONVKIT_INLINE last_step(const Input* from, isize count, bool follows_a_step = false) {
    if constexpr (sizeof(elements) == 4 && !machine::small_code) {
      if (follows_a_step) {
        const auto word = load_word<std::uint32_t>(from + count - Depth);
        store_word(elements, word >> (32 - count * (32 / Depth)));
        return;
      }
      if constexpr (Depth == 4) {
        // In a register, since a word's load would wait for the stores of its bytes.
        const auto byte = [from](isize i) {
          return std::uint32_t{static_cast<std::uint8_t>(from[i])} << (8 * i);
        };
        store_word(elements, byte(0) | byte(count / 2) | byte(count - 1));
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
// `Step` extends a loop_format with load_input, load_weights and multiply.
template <class Step>
struct broadcast_loop : Step {
  using typename Step::input;
  using typename Step::sum;
  using typename Step::weight;
  static constexpr bool prefetches = has_caches;

  template <int Rows, int Vectors>
  CONVKIT_INLINE static void accumulate(vec<sum> (&tile)[Rows][Vectors], const input* a,
                                        isize row_step, const weight* w, isize length,
                                        [[maybe_unused]] lookahead ahead) {
    const bool has_whole_step = length > Step::depth;
    const input* rows[Rows];
    CONVKIT_UNROLL
    for (int r = 0; r < Rows; ++r) rows[r] = a + r * row_step;
    if constexpr (Vectors == 1 && vec<sum>::lanes > 1 && !machine::small_code) {
      bursts(tile, rows, row_step, w, length);
    }
    const isize rest = length & (Step::depth - 1);
    if constexpr (machine::small_code) {
      for (isize k = 0; k != length - rest; k += Step::depth) step(tile, rows, k, w, Step::depth);
    } else {
      const void* next = displaced_by_bytes(w, ahead.offset);
      CONVKIT_NO_UNROLL  // A step is long, and unrolling it only adds set-up.
      for (isize k = 0; k < length - rest; k += Step::depth) {
        if (sizeof(vec<sum>) * Vectors >= 64) prefetch(next, 0);
        if (sizeof(vec<sum>) * Vectors > 128) prefetch(next, 64);
        next = displaced(static_cast<const char*>(next), ahead.step);
        step(tile, rows, k, w, Step::depth);
      }
    }
    if constexpr (Step::depth > 1) {
      if (rest == 0) return;
      if (has_whole_step && !machine::small_code) {
        step<true>(tile, rows, length - rest, w, rest, true);
      } else {
        step<true>(tile, rows, length - rest, w, rest);
      }
    }
  }

 private:
  // Four steps at a time, or a narrow tile would spend as long on addresses as on multiplies.
  template <int Rows>
  CONVKIT_INLINE static void bursts(vec<sum> (&tile)[Rows][1], const input* (&rows)[Rows],
                                    isize row_step, const weight*& w, isize& length) {
    constexpr int pointers = Rows > Step::max_rows(1) ? 1 : Rows;
    const auto follow = [&]() CONVKIT_INLINE_LAMBDA {
      CONVKIT_UNROLL
      for (int r = pointers; r < Rows; ++r) rows[r] = rows[0] + r * row_step;
    };
    CONVKIT_NO_UNROLL
    for (; length >= 4 * Step::depth; length -= 4 * Step::depth) {
      follow();
      CONVKIT_UNROLL
      for (int i = 0; i < 4; ++i) step(tile, rows, i * Step::depth, w, Step::depth);
      CONVKIT_UNROLL
      for (int r = 0; r < pointers; ++r) rows[r] = opaque(rows[r] + 4 * Step::depth);
    }
    follow();
  }

  template <bool Last = false, int Rows, int Vectors>
  CONVKIT_INLINE static void step(vec<sum> (&tile)[Rows][Vectors], const input* const (&rows)[Rows],
                                  isize k, const weight*& w, isize count,
                                  bool follows_a_step = false) {
    decltype(Step::load_weights(w)) weights[Vectors];
    CONVKIT_UNROLL
    for (int v = 0; v < Vectors; ++v, w += vec<sum>::lanes * Step::depth)
      weights[v] = Step::load_weights(w);
    CONVKIT_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const auto x =
          Last ? Step::load_input(
                     last_step<input, Step::depth>(rows[r] + k, count, follows_a_step).elements)
               : Step::load_input(rows[r] + k);
      CONVKIT_UNROLL
      for (int v = 0; v < Vectors; ++v) tile[r][v] = Step::multiply(tile[r][v], weights[v], x);
    }
  }
};

template <class Input, class Weight, class Sum>
struct plain_step : loop_format<Input, Weight, Sum> {
  CONVKIT_INLINE static auto load_input(const Input* from) {
    // A small core multiplies by a scalar register, and has few vector ones to spare.
    if constexpr (machine::small_code) {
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

// For small code without vectors: `Rows` pixels by four filters of bytes, four inputs at a time.
template <class Input, int Rows>
struct unrolled_loop : loop_format<Input, std::int8_t, std::int32_t, 4> {
  using vector = vec<std::int32_t>;
  static constexpr float cycles = 4 * machine::multiply_cycles;
  static constexpr float least_rows = machine::unrolled_least_rows;
  static constexpr bool is_long = true;
  static constexpr int max_vectors = 4;
  static constexpr int max_rows(int /*vectors*/) { return Rows; }

  template <int Height, int Vectors>
  CONVKIT_INLINE static void accumulate(vector (&tile)[Height][Vectors], const Input* a,
                                        isize row_step, const std::int8_t* w, isize length,
                                        lookahead /*ahead*/) {
    const Input* rows[Height];
    repeat<Height>([&](int r) CONVKIT_INLINE_LAMBDA { rows[r] = a + r * row_step; });
    const auto multiply = [&](isize k) CONVKIT_INLINE_LAMBDA {
      vector weights[Vectors];
      repeat<Vectors>([&](isize v)
                          CONVKIT_INLINE_LAMBDA { weights[v] = vector::load(w + 4 * v + k); });
      repeat<Height>([&](int r) CONVKIT_INLINE_LAMBDA {
        const vector x = vector::load(rows[r] + k);
        repeat<Vectors>([&](int v) CONVKIT_INLINE_LAMBDA {
          tile[r][v].value = settled(multiply_add(tile[r][v], weights[v], x).value);
        });
      });
    };
    for (const std::int8_t* const end = w + (length & -4) * Vectors; w != end;
         w += isize{4} * Vectors) {
      repeat<4>(multiply);
      repeat<Height>([&](int r) CONVKIT_INLINE_LAMBDA { rows[r] = opaque(rows[r] + 4); });
    }
    CONVKIT_NO_UNROLL
    for (isize k = 0; k < (length & 3); ++k) multiply(k);
  }
};

// Narrow real weights are widened when packed, except where memory is scarce.
template <class Weight, class Sum>
using plain_weight =
    std::conditional_t<std::is_same_v<Sum, float> && machine::weights_may_grow, float, Weight>;

// A tile of three by four takes twenty-three registers.
template <class Weight, class Sum>
inline constexpr bool unrolls_scalars =
    machine::small_code && vec<Sum>::lanes == 1 && registers<Sum> >= 23 &&
    std::is_same_v<Weight, std::int8_t> && std::is_same_v<Sum, std::int32_t>;

// The loop for these types, which may store its weights wider. Targets specialise it.
template <class Input, class Weight, class Sum>
struct inner_loop
    : std::conditional_t<unrolls_scalars<Weight, Sum>, unrolled_loop<Input, 3>,
                         broadcast_loop<plain_step<Input, plain_weight<Weight, Sum>, Sum>>> {};

// A loop for groups whose filters fill at most half a vector. Targets with wide vectors give one.
template <class Input, class Weight, class Sum>
struct narrow_loop : identity<void> {};

// A loop for one or two pixels, as in a dense layer. Each weight is then read once, so it is best
// left narrow. Targets whose own loop widens its weights give one.
template <class Input, class Weight, class Sum>
struct row_loop : identity<void> {};

// The loop for inputs that have been gathered into the workspace. It takes the same weights, and
// may want its inputs widened once, by `widen(from, to, rows, length)`, rather than at every use.
// That works in place: `from` lies `rows + spare_rows` narrow rows after `to`.
template <class Input, class Weight, class Sum>
struct gathered_loop : identity<inner_loop<Input, Weight, Sum>> {
  static constexpr int spare_rows = 0;
};

// Widens by whole vectors, in order.
template <class Widened, class Sum, class Loop = inner_loop<Widened, Widened, Sum>>
struct widening : identity<Loop> {
  static constexpr int spare_rows = 0;

  template <class Input>
  CONVKIT_INLINE static void widen(const Input* from, Widened* to, isize rows, isize length) {
    for (isize i = 0; i < rows * length; i += vec<Sum>::lanes)
      vec<Sum>::load(from + i).store(to + i);
  }
};

template <class Format>
using loop_of = inner_loop<typename Format::input, typename Format::weight, typename Format::sum>;

CONVKIT_END_DETAIL
