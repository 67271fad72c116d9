// Spreads a grouped layer's input out to one channel for each filter:
//
//   to[(y * channels + c) * row + x * pitch + f] = from(y, x, f / filters * channels + c)
//
// `channels` and `filters` are a group's, and y and x count from the first of the box.
#pragma once

#include "arithmetic.hpp"
#include "image.hpp"

CONVKIT_BEGIN_DETAIL

// What one shuffle writes.
inline constexpr isize spread_piece_bytes = 16;

// From one pixel to the next. A window's pixels must not crowd a few of the cache's sets.
template <class T>
constexpr isize spread_pitch(const geometry& g) {
  const bool crowds = g.all_filters() % (4 * alignment / bytes_of<T>) == 0;
  return g.all_filters() + (crowds ? alignment / bytes_of<T> : 0);
}

// The elements that one shuffle gives, as their offsets from where it loads.
template <class T>
struct spread_piece {
  static constexpr isize size = spread_piece_bytes / bytes_of<T>;

  isize base;
  isize sources[size]{};
  std::uint8_t indices[spread_piece_bytes]{};

  // From filter `first` on, for channel `c` of each group.
  CONVKIT_INLINE spread_piece(const geometry& g, isize first, isize c)
      : base(clamped(g.all_channels() - size, 0, first / g.filters * g.channels + c)) {
    for (isize i = 0; i < lesser(size, g.all_filters()); ++i)
      sources[i] = quotient(first + i, g.filters) * g.channels + c - base;
    for (isize i = 0; i < spread_piece_bytes; ++i)
      indices[i] =
          static_cast<std::uint8_t>(sources[i / bytes_of<T>] * bytes_of<T> + i % bytes_of<T>);
  }
};

// Where groups fit a piece, or pieces a group, all but the last pieces of a pixel are alike. Those
// go in the order of memory. Returns the filters that it did.
template <class T>
CONVKIT_INLINE isize spread_alike(const geometry& g, image<T> from, range ys, range xs, isize c,
                                  T* to) {
  constexpr isize piece = spread_piece<T>::size;
  const isize groups = greater(piece / g.filters, 1);  // In a step, which is a piece or a group.
  const isize step = groups * g.filters;
  const isize steps =
      greater(g.all_channels() - piece - c + groups * g.channels, 0) / (groups * g.channels);
  const isize count = lesser(steps, g.groups / groups);
  if (step % piece != 0 || count < 2 || (groups - 1) * g.channels >= piece) return 0;
  const spread_piece<T> first(g, 0, c);
  const byte_picker<vec<std::int32_t>> picker(first.indices);
  const isize pitch = spread_pitch<T>(g);
  const isize source_step = groups * g.channels;
  for (isize y = 0; y < ys.size(); ++y) {
    for (isize x = 0; x < xs.size(); ++x) {
      for (isize f = 0; f < step; f += piece) {
        const T* const source = from.at(ys.first + y, xs.first + x, c);
        T* const target = to + ((y * g.channels + c) * xs.size() + x) * pitch + f;
        CONVKIT_UNROLL_BY(4)
        for (isize i = 0; i < count; ++i) picker.pick(source + i * source_step, target + i * step);
      }
    }
  }
  return count * step;
}

template <class T>
CONVKIT_NOINLINE void spread_groups(const geometry& g, image<T> from, range ys, range xs, T* to) {
  constexpr isize piece = spread_piece<T>::size;
  const isize all = g.all_filters();
  const isize pitch = spread_pitch<T>(g);
  const isize row = xs.size() * pitch;
  // A load may run on into the next pixels, if no gap lies between.
  const isize overrun = divide_up(greater(piece - g.all_channels(), 0), g.all_channels());
  const isize safe = overrun > 0 && from.pixel != g.all_channels() ? 0 : xs.size() - overrun;
  for (isize c = 0; c < g.channels; ++c) {
    for (isize next = spread_alike(g, from, ys, xs, c, to); next < all; next += piece) {
      const isize first = greater(lesser(next, all - piece), 0);  // The last piece overlaps.
      const isize count = lesser(piece, all);
      const spread_piece<T> mine(g, first, c);
      const byte_picker<vec<std::int32_t>> picker(mine.indices);
      // A store may run on too, into pixels of its row that come later.
      const isize quick =
          mine.sources[count - 1] < piece ? lesser(safe, xs.size() - (piece - 1) / all) : 0;
      for (isize y = 0; y < ys.size(); ++y) {
        const T* source = from.at(ys.first + y, xs.first, mine.base);
        T* const target = to + (y * g.channels + c) * row + first;
        isize x = 0;
        for (; x < quick; ++x) picker.pick(source + x * from.pixel, target + x * pitch);
        for (; x < xs.size(); ++x) {
          for (isize i = 0; i < count; ++i)
            target[x * pitch + i] = source[x * from.pixel + mine.sources[i]];
        }
      }
    }
  }
}

CONVKIT_END_DETAIL
