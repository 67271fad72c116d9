// im2col's copy: the windows of some outputs of one line, each into a row of a matrix, as
// [tap][channel]. It covers one depth tap, and leaves the taps in zero padding as they were.
#pragma once

#include <initializer_list>

#include "image.hpp"

CONVKIT_BEGIN_DETAIL

template <class T>
CONVKIT_INLINE void gather_windows(const geometry& g, const image<T>& source, isize y, range xs,
                                   matrix<T> to) {
  range kys = g.y.taps_inside(y);
  const isize line_length = g.x.kernel * g.channels;
  const auto copy = [&](isize ky, isize kx, range pixels, isize length) CONVKIT_INLINE_LAMBDA {
    if (pixels.size() == 0) return;
    const matrix<const T> from{source.at(g.y.source(y, ky), g.x.source(pixels.first, kx), 0),
                               g.x.stride * source.pixel, source.channel};
    const matrix<T> windows{to.at(pixels.first - xs.first, ky * line_length + kx * g.channels),
                            to.row_step, 1};
    if (machine::small_code && !wants_least_code && g.has_dense_taps()) {
      copy_rows(from, windows, pixels.size(), length);  // Inlined, to fold a fixed length.
    } else {
      copy_block(from, windows, pixels.size(), length);
    }
  };

  if (!g.has_dense_taps()) {
    for (isize kx = 0; kx < g.x.kernel; ++kx) {
      range pixels =
          within(xs, indices_inside(g.x.source(0, kx), g.x.stride, g.x.output, g.x.input));
      for (isize ky = kys.first; ky < kys.last; ++ky) copy(ky, kx, pixels, g.channels);
    }
    return;
  }
  range whole = within(xs, g.x.interior());
  CONVKIT_NO_UNROLL
  for (isize ky = kys.first; ky < kys.last; ++ky) copy(ky, 0, whole, line_length);
  for (isize x = xs.first; g.x.is_padded() && kys.size() > 0 && x < xs.last; ++x) {
    if (whole.contains(x)) {
      x = whole.last - 1;
    } else if (range kxs = g.x.taps_inside(x); kxs.size() > 0) {
      const T* const from = source.at(g.y.source(y, kys.first), g.x.source(x, kxs.first), 0);
      T* const window = to.at(x - xs.first, kys.first * line_length + kxs.first * g.channels);
      copy_block(matrix<const T>{from, g.y.dilation * source.row, 1},
                 matrix<T>{window, line_length, 1}, kys.size(), kxs.size() * g.channels);
    }
  }
}

// The same where the padding repeats the input.
template <class T>
CONVKIT_NOINLINE void gather_repeating(const geometry& g, image<T> source, isize y, range xs,
                                       matrix<T> to) {
  const isize line_length = g.x.kernel * g.channels;
  // The outputs whose taps along x are one run of memory.
  range whole = within(xs, g.has_dense_taps() ? g.x.stored_interior() : range{0, 0});
  for (isize ky = 0; ky < g.y.kernel; ++ky) {
    const isize origin = source.offset(g.y.stored_at(g.y.source(y, ky), g.pad_mode), 0, 0);
    if (whole.size() > 0) {
      copy_block(matrix<const T>{source.data + (origin + g.x.source(whole.first) * source.pixel),
                                 g.x.stride * source.pixel, 1},
                 matrix<T>{to.at(whole.first - xs.first, ky * line_length), to.row_step, 1},
                 whole.size(), line_length);
    }
    for (const range rest : {range{xs.first, whole.first}, range{whole.last, xs.last}}) {
      for (isize kx = 0; kx < g.x.kernel && rest.size() > 0; ++kx) {
        copy_repeating(source.data, origin, g, {rest, g.x.source(0, kx), g.x.stride}, g.channels,
                       matrix<T>{to.at(rest.first - xs.first, ky * line_length + kx * g.channels),
                                 to.row_step, 1});
      }
    }
  }
}

CONVKIT_END_DETAIL
