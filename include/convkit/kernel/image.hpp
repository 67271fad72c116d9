// A view of one 2-D slice of the input, and the copy that gives a piece of it adjacent channels and
// the padding that repeats it.
#pragma once

#include "../core/geometry.hpp"
#include "copy.hpp"

CONVKIT_BEGIN_DETAIL

// The origin is kept as a number, because coordinates (0, 0, 0) may lie outside the buffer.
template <class T>
struct image {
  const T* data;
  isize origin, row, pixel, channel;

  [[nodiscard]] CONVKIT_INLINE isize offset(isize y, isize x, isize c) const {
    return origin + y * row + x * pixel + c * channel;
  }
  [[nodiscard]] CONVKIT_INLINE const T* at(isize y, isize x, isize c) const {
    return data + offset(y, x, c);
  }
  [[nodiscard]] CONVKIT_INLINE image swapped() const { return {data, origin, pixel, row, channel}; }
};

// Copies a box into `scratch`, and returns a view of it with the same coordinates.
template <class T>
CONVKIT_INLINE image<T> interleave(const image<T>& from, range ys, range xs, range channels,
                                   T* scratch) {
  const isize pixel = channels.size();
  const isize row = xs.size() * pixel;
  const bool rows_follow = from.row == xs.size() * from.pixel;
  const isize lines = rows_follow ? lesser(ys.size(), 1) : ys.size();
  for (isize i = 0; i < lines && row > 0; ++i) {
    const matrix<const T> line{from.at(ys.first + i, xs.first, channels.first), from.pixel,
                               from.channel};
    copy_block(line, matrix<T>{scratch + i * row, pixel, 1},
               xs.size() * (rows_follow ? ys.size() : 1), pixel);
  }
  return {scratch, -(ys.first * row + xs.first * pixel + channels.first), row, pixel, 1};
}

// One side of a box: index i stands for the input coordinate first + i * step.
struct box_side {
  range indices;
  isize first = 0, step = 1;

  [[nodiscard]] CONVKIT_INLINE isize at(isize i) const { return first + i * step; }
  // The indices whose coordinates are in memory.
  [[nodiscard]] CONVKIT_INLINE range stored(const axis& a) const {
    return within(indices,
                  indices_inside(first - a.stored.first, step, indices.last, a.stored.size()));
  }
  [[nodiscard]] CONVKIT_INLINE bool is_stored(const axis& a) const {
    return stored(a).size() == indices.size();
  }
};

// Copies the pixels of one line of a box to the rows of `to`, from where the padding mode has them.
template <class T>
CONVKIT_NOINLINE void copy_repeating(const T* data, isize origin, const geometry& g, box_side x,
                                     isize channels, matrix<T> to) {
  const range stored = x.stored(g.x);
  const bool is_dense = !machine::small_code && g.in.channel == 1 &&
                        x.step * g.in.pixel == channels && to.row_step == channels;
  for (isize i = x.indices.first; i < x.indices.last;) {
    const isize count = stored.contains(i) ? stored.size() : 1;
    const T* const first = data + (origin + g.x.stored_at(x.at(i), g.pad_mode) * g.in.pixel);
    T* const target = to.at(i - x.indices.first, 0);
    if (is_dense) {
      __builtin_memcpy(target, first, static_cast<std::size_t>(count * channels) * sizeof(T));
    } else {
      copy_block(matrix<const T>{first, x.step * g.in.pixel, g.in.channel},
                 matrix<T>{target, to.row_step, 1}, count, channels);
    }
    i += count;
  }
}

// As `interleave`, for a box that may reach into such padding. The view's coordinates are indices.
template <class T>
CONVKIT_NOINLINE image<T> interleave_repeating(const image<T>& from, const geometry& g, box_side y,
                                               box_side x, range channels, T* scratch) {
  const isize pixel = channels.size();
  const isize row = x.indices.size() * pixel;
  for (isize i = 0; i < y.indices.size(); ++i) {
    const isize at = g.y.stored_at(y.at(y.indices.first + i), g.pad_mode);
    copy_repeating(from.data, from.offset(at, 0, channels.first), g, x, pixel,
                   matrix<T>{scratch + i * row, pixel, 1});
  }
  return {scratch, -(y.indices.first * row + x.indices.first * pixel + channels.first), row, pixel,
          1};
}

CONVKIT_END_DETAIL
