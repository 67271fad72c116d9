// Winograd's input and output transforms, with channels across the lanes. A 2-D tile takes two 1-D
// passes, one of them in place, so all tile shapes share a few small loops and need no stack.
//
//   points = B' * inputs * B        by `read` along one axis, and `spread` along the other
//   outputs = A' * products * A     by `reduce`, and `emit` into a store
//
// toom_cook.hpp has B and A. Steps are in elements. Only `read` and `emit` meet the tensors and
// their edges; the passes between them work on whole vectors, and need room for that.
//
// The loops stay rolled: under -ffast-math, two copies of a body could round differently.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../epilogue/store.hpp"
#include "toom_cook.hpp"

CONVKIT_BEGIN_DETAIL

// `count` lines of points: point j of line i is at data[i * line_step + j * point_step].
template <class T>
struct point_lines {
  T* data;
  isize point_step, line_step, count;
  isize known = max_points;  // Of each line's inputs. Only `points_needed` are then of use.
};

// Whether a tile at the image's edge, which has fewer outputs, may take fewer points.
template <class Sum>
inline constexpr bool trims_edges = !std::is_integral_v<Sum> && !machine::small_code;

template <int Points, class Sum>
CONVKIT_INLINE void transform_line(vec<Sum> (&inputs)[Points], [[maybe_unused]] isize known,
                                   vec<Sum> (&points)[Points]) {
  if constexpr (trims_edges<Sum>) {
    if (__builtin_expect(known < Points, 0)) continue_line(inputs, known);
  }
  to_points(inputs, points);
}

// Where padding repeats the input, point j of line i lies points[j] + lines[i] further on.
struct patch_shifts {
  isize points[max_points], lines[max_points];
};

inline constexpr patch_shifts no_shifts{};

// The inputs of one tile, as lines. Those outside the two ranges are read from `padding`.
template <class Input>
struct input_patch {
  const Input* data;
  isize origin, point_step, line_step;
  range points_inside, lines_inside;
  const Input* padding;
  const patch_shifts* shifts;
};

// The first pass over the input. Narrow is for fewer channels than lanes, and stores a whole
// vector.
template <int Points, bool Narrow, class Sum, class Input, class Operand>
void transform_patch(const input_patch<Input>& source, point_lines<Operand> to, isize channels) {
  const input_patch<Input> patch = source;
  // The last vector overlaps the one before it.
  const isize last = Narrow ? 0 : channels - vec<Sum>::lanes;
  for (isize line = 0; line < to.count; ++line) {
    const isize origin = patch.origin + line * patch.line_step;
    const range inside = patch.lines_inside.contains(line) ? patch.points_inside : range{0, 0};
    const Input* from[Points];
    if (!Narrow && inside.size() == Points && patch.shifts == &no_shifts) {
      CONVKIT_UNROLL
      for (int j = 0; j < Points; ++j) from[j] = patch.data + (origin + j * patch.point_step);
    } else {
      const unsigned exist = (1U << inside.last) - (1U << inside.first);
      const patch_shifts& shifts = *patch.shifts;
      const Input* const first = displaced(patch.data, origin + shifts.lines[line]);
      CONVKIT_UNROLL
      for (int j = 0; j < Points; ++j)
        from[j] = (exist >> j & 1U) != 0 ? displaced(first, j * patch.point_step + shifts.points[j])
                                         : patch.padding;
    }
    Operand* const target = to.data + line * to.line_step;
    for (isize c = 0;; c = lesser(c + vec<Sum>::lanes, last)) {
      vec<Sum> inputs[Points];
      vec<Sum> points[Points];
      CONVKIT_UNROLL
      for (int j = 0; j < Points; ++j) {
        inputs[j] =
            Narrow ? load_lanes(as<Sum>{}, from[j], {0, channels}) : vec<Sum>::load(from[j] + c);
      }
      transform_line(inputs, to.known, points);
      Operand* at = target + c;
      CONVKIT_UNROLL
      for (int j = 0; j < Points; ++j) {
        if (j > 0) at = opaque(at + to.point_step);
        points[j].store(at);
      }
      if (c == last) break;
    }
  }
}

template <int Points, class Sum, class Stored>
CONVKIT_INLINE void load_points(const Stored* from, isize step, vec<Sum> (&points)[Points]) {
  CONVKIT_UNROLL
  for (int j = 0; j < Points; ++j) points[j] = vec<Sum>::load(from + j * step);
}

// The second pass over the input, on `length` values rounded up to whole vectors.
template <int Points, class Sum, class Operand>
void transform_in_place(point_lines<Operand> lines, isize length) {
  for (isize line = 0; line < lines.count; ++line) {
    Operand* const first = lines.data + line * lines.line_step;
    CONVKIT_NO_UNROLL
    for (Operand* at = first; at < first + length; at += vec<Sum>::lanes) {
      vec<Sum> inputs[Points];
      vec<Sum> points[Points];
      load_points(at, lines.point_step, inputs);
      transform_line(inputs, lines.known, points);
      CONVKIT_UNROLL
      for (int j = 0; j < Points; ++j) points[j].store(at + j * lines.point_step);
    }
  }
}

// The first pass over the products. `to` may be the same as `from`.
template <int Points, int Outputs, class Sum>
void reduce_lines(point_lines<const Sum> from, point_lines<Sum> to, isize length) {
  for (isize line = 0; line < from.count; ++line) {
    const Sum* const source = from.data + line * from.line_step;
    Sum* const target = to.data + line * to.line_step;
    CONVKIT_NO_UNROLL
    for (isize c = 0; c < length; c += vec<Sum>::lanes) {
      vec<Sum> points[Points];
      vec<Sum> outputs[Outputs][1];
      load_points(source + c, from.point_step, points);
      from_points(points, outputs);
      CONVKIT_UNROLL
      for (int j = 0; j < Outputs; ++j) outputs[j][0].store(target + c + j * to.point_step);
    }
  }
}

// Integer weights are transformed at twice their size in each dimension, and so gain two bits.
inline constexpr int integer_weight_bits = 2;

// The last pass: each line of `tiles` gives the next Outputs of the store's `count` rows.
template <int Points, int Outputs, class Sum, class Store>
void emit_lines(point_lines<const Sum> tiles, const Sum* start, const Store& target, isize count) {
  Store store = target;
  const isize width = target.width;
  for (isize row = 0; row < count; row += Outputs, tiles.data += tiles.line_step) {
    CONVKIT_NO_UNROLL
    for (isize c = 0; c < width; c += vec<Sum>::lanes) {
      vec<Sum> points[Points];
      vec<Sum> outputs[Outputs][1];
      load_points(tiles.data + c, tiles.point_step, points);
      const auto bias = vec<Sum>::load(start + c);
      if constexpr (std::is_integral_v<Sum>) {
        from_points(points, outputs);
        CONVKIT_UNROLL
        for (int j = 0; j < Outputs; ++j) {
          outputs[j][0] = vec<Sum>{outputs[j][0].value >> integer_weight_bits} + bias;
        }
      } else {
        from_points(points, outputs, bias);
      }
      store.width = lesser(width - c, vec<Sum>::lanes);
      store.write(outputs, row, c, count - row);
    }
  }
}

// The passes of one tile shape. A 1-D tile has only the first and the last.
template <class Format>
struct transforms {
  using sum = typename Format::sum;
  using operand = std::conditional_t<Format::is_integer, std::int16_t, sum>;
  using reader = void(const input_patch<typename Format::input>&, point_lines<operand>, isize);

  reader* read;
  reader* read_narrow;
  void (*spread)(point_lines<operand>, isize);
  void (*reduce)(point_lines<const sum>, point_lines<sum>, isize);
  void (*emit)(point_lines<const sum>, const sum*, const store_of<Format>&, isize);
};

// Y and X give each axis's `points` and `tile`.
template <class Format, class Y, class X>
constexpr transforms<Format> transforms_for() {
  using sum = typename Format::sum;
  using along = std::conditional_t<(X::points > 1), X, Y>;
  transforms<Format> passes{transform_patch<along::points, false, sum>,
                            transform_patch<along::points, (Format::lanes > 1), sum>, nullptr,
                            nullptr, emit_lines<along::points, along::tile>};
  if constexpr (X::points > 1 && Y::points > 1) {
    passes.spread = transform_in_place<Y::points, sum>;
    passes.reduce = reduce_lines<Y::points, Y::tile>;
  }
  return passes;
}

CONVKIT_END_DETAIL
