// Finds the wild tiles: those in which Winograd would carry a NaN, an infinity or the rounding of a
// huge value into outputs whose windows do not hold it.
//
// `is_wild` is the rule. It depends on the tile alone, so the workers' cuts change no bit. A much
// quicker test clears whole areas, and never one with a wild tile.
#pragma once

#include <cstdint>

#include "../kernel/winograd/magnitudes.hpp"
#include "winograd_tiles.hpp"

CONVKIT_BEGIN_DETAIL

// Tame tiles, or one that is wild.
struct screened_tiles {
  range tiles;
  bool is_wild;
};

// The last area that could not be cleared at once, whose tiles are screened one by one.
struct suspect_area {
  isize end;
  size_bits bound;  // Of its inputs.
};

// The most inputs along a side of a tile that is screened.
inline constexpr isize most_screened_points = 14;

// The windows of a span along one axis, and any that its stride skips. Inputs count from the start
// of the first.
class line_of_windows {
 public:
  CONVKIT_INLINE line_of_windows(const tile_axis& a, tile_span s, range inputs)
      : kernel_(a.kernel), last_start_((a.outputs(s) - 1) * a.stride), inputs_(inputs) {}

  // Whether is_loud(i) holds for some input i of each window. It asks about as few as it can.
  template <class IsLoud>
  [[nodiscard]] CONVKIT_INLINE bool each_has(IsLoud is_loud) const {
    isize least = inputs_.first;
    for (isize i = -1; i < last_start_; least = i + 1) {
      i = lesser(i + kernel_, inputs_.last - 1);
      for (; i < least || !is_loud(i); --i) {
        if (i <= least) return false;
      }
    }
    return true;
  }

 private:
  isize kernel_, last_start_;
  range inputs_;
};

// Each group is judged alone. A pixel here is a group's channels, in all the depth taps.
template <class Input>
class tile_screen : tile_map {
 public:
  CONVKIT_INLINE tile_screen(const tile_map& map, const Input* tensor)
      : tile_map(map), tensor_(tensor) {}

  // The first of these tiles, and as many more as can run with it. Calls go forwards.
  CONVKIT_NOINLINE screened_tiles next(range rest, suspect_area& suspects) const {
    isize tile = rest.first;
    while (tile < rest.last) {
      const bool is_suspect = tile < suspects.end;
      const area a = area_at(tile, is_suspect ? 1 : rest.last - tile);
      const size_bits bound = is_suspect ? suspects.bound : bound_of(a);
      isize group = 0;
      while (group < g_.groups && (is_even(a, group, bound) || (is_suspect && !is_wild(a, group))))
        ++group;
      if (group == g_.groups) {
        tile += a.tiles;
      } else if (!is_suspect) {
        suspects = {tile + a.tiles, bound};
      } else {
        return {{rest.first, greater(tile, rest.first + 1)}, tile == rest.first};
      }
    }
    return {rest, false};
  }

 private:
  // A window is faint if its tile holds a value this much larger than all of its own.
  static constexpr size_bits contrast = 16 * octave;
  static constexpr size_bits overflows_transforms = size_of(0x1p100F);
  static constexpr size_bits modest = size_of(1024);

  // A run, or whole lines of tiles, with all their subgrids along x.
  struct area : tile_run {
    isize subgrids, tiles;
  };

  struct stride {
    isize count, step;
  };

  [[nodiscard]] CONVKIT_INLINE area area_at(isize tile, isize most) const {
    tile_run r = from(tile);
    if (r.x.subgrid == 0 && r.x.first == 0 && most >= x_.count()) {
      r.y.count = lesser(r.y.count, quotient(most, x_.count()));
      return {r, x_.subgrids, r.y.count * x_.count()};
    }
    r.y.count = 1;
    r.x.count = lesser(r.x.count, most);
    return {r, 1, r.x.count};
  }

  [[nodiscard]] CONVKIT_INLINE isize group_offset(isize group) const {
    return group * g_.channels * g_.in.channel;
  }

  [[nodiscard]] CONVKIT_INLINE range in_memory(const axis& a, const box_side& s) const {
    return g_.repeats_input() ? s.stored(a) : s.indices;
  }

  [[nodiscard]] CONVKIT_INLINE size_bits bound_of(const area& a) const {
    const range depths = g_.z.taps_inside(a.slice.z);
    size_bound bound;
    for (isize kz = depths.first; kz < depths.last; ++kz)
      add_box(bound, g_.input_slice(a.slice, kz), y_.box(a.y),
              a.subgrids > 1 ? box_side{g_.x.stored} : x_.box(a.x));
    return bound.size();
  }

  // Whether no window of an area is near to being faint, even without its padding and its further
  // depth taps. No input is larger than `bound`.
  [[nodiscard]] CONVKIT_INLINE bool is_even(const area& a, isize group, size_bits bound) const {
    const range depths = g_.z.taps_inside(a.slice.z);
    if (depths.size() == 0 || bound >= overflows_transforms) return depths.size() == 0;
    const box_side y = y_.box(a.y);
    const size_bits loud = bound - contrast + octave;
    const isize origin =
        g_.input_slice(a.slice, depths.first) + group_offset(group) + y.first * g_.in.row;
    const line_of_windows down{y_, a.y, in_memory(g_.y, y)};
    for (tile_span span = a.x; span.subgrid < a.x.subgrid + a.subgrids; ++span.subgrid) {
      const box_side x = x_.box(span);
      const line_of_windows across{x_, span, in_memory(g_.x, x)};
      const bool all_loud = down.each_has([&](isize i) CONVKIT_INLINE_LAMBDA {
        return row_reaches(
            displaced(tensor_, origin + i * y.step * g_.in.row + x.first * g_.in.pixel), across,
            loud);
      });
      if (!all_loud) return false;
    }
    return true;
  }

  // Whether each window has a value of that size in one row of inputs.
  CONVKIT_INLINE bool row_reaches(const Input* row, const line_of_windows& across,
                                  size_bits size) const {
    const isize step = g_.x.dilation * g_.in.pixel;
    return across.each_has([&](isize i) CONVKIT_INLINE_LAMBDA {
      return any_reaches(displaced(row, i * step), g_.channels, g_.in.channel, size);
    });
  }

  // Calls use(first coordinate, count) for the inputs in memory, and for each that repeats one.
  template <class Use>
  CONVKIT_INLINE void each_stretch(const axis& a, const box_side& s, Use use) const {
    const range stored = in_memory(a, s);
    for (isize i = s.indices.first, count = 0; i < s.indices.last; i += count) {
      count = stored.contains(i) ? stored.size() : 1;
      use(a.stored_at(s.at(i), g_.pad_mode), count);
    }
  }

  CONVKIT_INLINE void add_box(size_bound& bound, isize origin, const box_side& y,
                              const box_side& x) const {
    const tensor_view& in = g_.in;
    const stride channels{g_.all_channels(), in.channel};
    each_stretch(g_.y, y, [&](isize top, isize height) CONVKIT_INLINE_LAMBDA {
      each_stretch(g_.x, x, [&](isize left, isize width) CONVKIT_INLINE_LAMBDA {
        const stride down{height, y.step * in.row};
        // In a plane, vectors of all the pixels are quicker than every few of them.
        const stride across = in.pixel == 1 && x.step <= vec<float>::lanes
                                  ? stride{(width - 1) * x.step + 1, 1}
                                  : stride{width, x.step * in.pixel};
        const bool is_planar = in.channel != 1;
        add_loops(bound, tensor_ + (origin + top * in.row + left * in.pixel),
                  is_planar ? channels : down, is_planar ? down : across,
                  is_planar ? across : channels);
      });
    });
  }

  CONVKIT_INLINE static void add_loops(size_bound& bound, const Input* first, stride outer,
                                       stride middle, stride inner) {
    isize length = 1;
    const auto join = [&](stride& loop) CONVKIT_INLINE_LAMBDA {
      if (loop.step != length) return;
      length *= loop.count;
      loop.count = 1;
    };
    join(inner);
    join(middle);
    join(outer);
    for (isize i = 0; i < outer.count; ++i) {
      for (isize j = 0; j < middle.count; ++j) {
        for (isize k = 0; k < inner.count; ++k)
          bound.add(first + (i * outer.step + j * middle.step + k * inner.step), length);
      }
    }
  }

  // A tile is wild if it has a value that is not finite, or a faint window. Windows of zeros are
  // common in ordinary data, so they are let pass beside several pixels of like and modest size.
  [[nodiscard]] CONVKIT_NOINLINE bool is_wild(const tile_run& r, isize group) const {
    const box_side y = y_.box(r.y);
    const box_side x = x_.box(r.x);
    const range depths = g_.z.taps_inside(r.slice.z);
    // Half the bits are plenty, and spare a microcontroller's stack. Only zero becomes zero.
    const auto rough = [](size_bits size) {
      return static_cast<std::uint16_t>((size + 0xffff) >> 16);
    };
    std::uint16_t sizes[most_screened_points][most_screened_points];
    size_bits largest = 0;
    size_bits least = UINT32_MAX;            // Of the pixels that are not zero,
    range places{PTRDIFF_MAX, PTRDIFF_MIN};  // and the first and last of their places.
    for (isize i = y.indices.first; i < y.indices.last; ++i) {
      for (isize j = x.indices.first; j < x.indices.last; ++j) {
        const isize at = group_offset(group) + g_.y.stored_at(y.at(i), g_.pad_mode) * g_.in.row +
                         g_.x.stored_at(x.at(j), g_.pad_mode) * g_.in.pixel;
        size_bits size = 0;
        for (isize kz = depths.first; kz < depths.last; ++kz)
          size = greater(size, largest_size(tensor_ + (g_.input_slice(r.slice, kz) + at),
                                            g_.channels, g_.in.channel));
        sizes[i][j] = rough(size);
        if (size == 0) continue;
        largest = greater(largest, size);
        least = lesser(least, size);
        places = {lesser(places.first, at), greater(places.last, at)};
      }
    }
    if (largest == 0 || largest >= overflows_transforms) return largest != 0;
    const size_bits loud = greater(largest, contrast + 1) - contrast;
    if (least >= loud && places.size() > 0 && largest <= modest) return false;

    const line_of_windows across{x_, r.x, x.indices};
    for (isize top = 0; top < y_.outputs(r.y) * y_.stride; top += y_.stride) {
      const range rows = within(y.indices, {top, top + y_.kernel});
      const bool all_loud = across.each_has([&](isize j) {
        std::uint16_t size = 0;
        for (isize i = rows.first; i < rows.last; ++i) size = greater(size, sizes[i][j]);
        return size >= rough(loud);
      });
      if (!all_loud) return true;
    }
    return false;
  }

  const Input* tensor_;
};

CONVKIT_END_DETAIL
