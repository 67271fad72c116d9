// Reductions of stored values over one axis: by any stage of two values, or to an extreme's index.
#pragma once

#include <cstdint>

#include "chain.hpp"
#include "mean.hpp"

CONVKIT_BEGIN_OPERATORS

// Folds long runs of rows onto each other first, so that the stage always has whole vectors.
template <class Stage, class T>
CONVKIT_INLINE void reduce_rows(const Stage& combine, const T* from, T* to, isize rows,
                                isize length) {
  constexpr isize capacity = block_of<T> / 2;
  T block[capacity];
  const bool is_short = length <= capacity / 2;
  T* const totals = is_short ? block : to;
  isize held = is_short ? lesser(rows, capacity / length) : 1;
  copy_block(matrix<const T>{from, 0, 1}, matrix<T>{totals, 0, 1}, 1, held * length);
  for (isize row = held; row < rows; row += held)
    stage(combine, lesser(held, rows - row) * length, totals, totals, from + row * length);
  for (; held > 1; held -= held / 2)
    stage(combine, held / 2 * length, totals, totals, totals + (held - held / 2) * length);
  for (isize i = 0; is_short && i < length; ++i) to[i] = totals[i];
}

template <class Stage, class T>
CONVKIT_NOINLINE status reduce(const Stage& combine, span<const T> from, span<T> to,
                               middle_axis shape) {
  const isize plane = shape.count * shape.after;
  const status result = check_tensors(from, shape.before * plane, to, shape.before * shape.after);
  for (isize i = 0; result.ok() && i < shape.before; ++i)
    reduce_rows(combine, from.data() + i * plane, to.data() + i * shape.after, shape.count,
                shape.after);
  return result;
}

// Of equal values, the first.
template <bool IsLargest, class T>
CONVKIT_INLINE isize index_of_extreme(const T* from, isize count, isize pitch) {
  using vector = vec<std::int32_t>;
  if constexpr (vector::lanes > 1 && (is_byte<T> || std::is_same_v<T, std::int16_t>)) {
    // A value and its index make one key. The last vector repeats some of the one before it.
    if (pitch == 1 && count >= vector::lanes && count <= 1 << 15) {
      std::int32_t keys[vector::lanes];
      repeat<vector::lanes>([&](int i) CONVKIT_INLINE_LAMBDA { keys[i] = i; });
      const vector lanes = vector::load(keys);
      vector least = vector::broadcast(INT32_MAX);
      for (isize next = 0; next < count; next += vector::lanes) {
        const isize at = lesser(next, count - vector::lanes);
        const vector first = lanes + vector::broadcast(static_cast<std::int32_t>(at));
        const vector value = vector::load(from + at) << 15;
        least = at_most(least, IsLargest ? first - value : first + value);
      }
      least.store(keys);
      std::int32_t key = INT32_MAX;
      for (const std::int32_t lane : keys) key = lesser(key, lane);
      return key & 0x7fff;
    }
  }
  isize index = 0;
  T best = *from;
  for (isize i = 1; i < count; ++i) {
    const T value = from[i * pitch];
    if (IsLargest ? value > best : value < best) best = value, index = i;
  }
  return index;
}

template <bool IsLargest, class T, class Index>
CONVKIT_NOINLINE status find_extreme(span<const T> from, span<Index> to, middle_axis shape) {
  const isize plane = shape.count * shape.after;
  const status result = check_tensors(from, shape.before * plane, to, shape.before * shape.after);
  Index* next = to.data();
  for (isize i = 0; result.ok() && i < shape.before; ++i) {
    for (isize j = 0; j < shape.after; ++j)
      *next++ = static_cast<Index>(
          index_of_extreme<IsLargest>(from.data() + i * plane + j, shape.count, shape.after));
  }
  return result;
}

CONVKIT_END_OPERATORS
