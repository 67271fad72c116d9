// Spreads a grouped layer's input out to one channel for each filter:
//
//   to[(y * channels + c) * row + x * all_filters + f] = from(y, x, f / filters * channels + c)
//
// `channels` and `filters` are a group's, and y and x count from the first of the box.
#pragma once

#include "arithmetic.hpp"
#include "image.hpp"

CONVKIT_BEGIN_DETAIL

// What one shuffle writes.
inline constexpr isize spread_piece_bytes = 16;

template <class T>
CONVKIT_NOINLINE void spread_groups(const geometry& g, image<T> from, range ys, range xs, T* to) {
  constexpr isize piece = spread_piece_bytes / bytes_of<T>;
  const isize all = g.all_filters();
  const isize row = xs.size() * all;
  // A load may run on into the next pixels, if no gap lies between.
  const isize overrun = divide_up(greater(piece - g.all_channels(), 0), g.all_channels());
  const isize safe = overrun > 0 && from.pixel != g.all_channels() ? 0 : xs.size() - overrun;
  for (isize c = 0; c < g.channels; ++c) {
    for (isize next = 0; next < all; next += piece) {
      const isize first = greater(lesser(next, all - piece), 0);  // The last piece overlaps.
      const isize count = lesser(piece, all);
      const isize base = clamped(g.all_channels() - piece, 0, first / g.filters * g.channels + c);
      isize sources[piece]{};
      for (isize i = 0; i < count; ++i)
        sources[i] = quotient(first + i, g.filters) * g.channels + c - base;
      std::uint8_t indices[spread_piece_bytes];
      for (isize i = 0; i < spread_piece_bytes; ++i)
        indices[i] =
            static_cast<std::uint8_t>(sources[i / bytes_of<T>] * bytes_of<T> + i % bytes_of<T>);
      const byte_picker<vec<std::int32_t>> picker(indices);
      // A store may run on too, into pixels of its row that come later.
      const isize quick =
          sources[count - 1] < piece ? lesser(safe, xs.size() - (piece - 1) / all) : 0;
      for (isize y = 0; y < ys.size(); ++y) {
        const T* source = from.at(ys.first + y, xs.first, base);
        T* const target = to + (y * g.channels + c) * row + first;
        isize x = 0;
        for (; x < quick; ++x) picker.pick(source + x * from.pixel, target + x * all);
        for (; x < xs.size(); ++x) {
          for (isize i = 0; i < count; ++i)
            target[x * all + i] = source[x * from.pixel + sources[i]];
        }
      }
    }
  }
}

CONVKIT_END_DETAIL
