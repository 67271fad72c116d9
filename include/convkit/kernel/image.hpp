// A view of one input image, and the copy that gives a piece of a planar one adjacent channels.
#pragma once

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
  [[nodiscard]] CONVKIT_INLINE image transposed() const {
    return {data, origin, pixel, row, channel};
  }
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

CONVKIT_END_DETAIL
