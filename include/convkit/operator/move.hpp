// Copies that rearrange a tensor: padding, slices, concatenation, transposes and tiling.
#pragma once

#include <utility>

#include "../simd/weave.hpp"
#include "part.hpp"

CONVKIT_BEGIN_OPERATORS

// One loop of a copy. Pitches are in elements, and may be zero or negative.
struct move_axis {
  isize count, from_pitch, to_pitch;
};

// The offsets that some loops reach from an origin.
template <class Axis>
CONVKIT_INLINE range reach_of(span<const Axis> axes, isize Axis::* pitch, isize origin = 0) {
  range reach{origin, origin + 1};
  for (const Axis& a : axes)
    (a.*pitch < 0 ? reach.first : reach.last) += (a.count - 1) * (a.*pitch);
  return reach;
}

// Parts divide the last two axes.
template <class T, class... Part>
CONVKIT_NOINLINE void move_along(const T* from, T* to, const move_axis* axes, isize rank,
                                 Part... part) {
  const move_axis outer = axes[0];
  if (rank == 2) {
    matrix<const T> source{from, outer.from_pitch, axes[1].from_pitch};
    matrix<T> target{to, outer.to_pitch, axes[1].to_pitch};
    const portion mine = portion_of(outer.count, axes[1].count, alignment, part...);
    if (sizeof...(Part) > 0 && mine.lines.size() == 0) return;
    source.data = source.at(mine.lines.first, mine.channels.first);
    target.data = target.at(mine.lines.first, mine.channels.first);
    copy_block(source, target, mine.lines.size(), mine.channels.size());
    return;
  }
  for (isize i = 0; i < outer.count; ++i)
    move_along(from + i * outer.from_pitch, to + i * outer.to_pitch, axes + 1, rank - 1, part...);
}

// Between `count` dense pixels of a few channels, and those channels' planes.
template <int Planes, bool Interleaves, class T>
CONVKIT_INLINE void weave(const T* from, T* to, isize count, isize plane_pitch) {
  constexpr isize lanes = 16 / bytes_of<T>;
  constexpr isize read = Interleaves ? 1 : Planes;
  constexpr isize written = Interleaves ? Planes : 1;
  if constexpr (weaves_vectors<T> && !machine::small_code) {
    // The last vectors repeat some pixels of those before them.
    for (isize next = 0; count >= lanes && next < count; next += lanes) {
      const isize i = lesser(next, count - lanes);
      weave_vectors<Interleaves>(from + i * read, Interleaves ? plane_pitch : lanes,
                                 to + i * written, Interleaves ? lanes : plane_pitch,
                                 std::make_integer_sequence<int, Planes>{});
    }
    if (count >= lanes) return;
  }
  for (const T* const end = from + count * read; from != end; from += read, to += written) {
    T pixel[Planes];
    repeat<Planes>(
        [&](int c) CONVKIT_INLINE_LAMBDA { pixel[c] = from[Interleaves ? c * plane_pitch : c]; });
    repeat<Planes>([&](int c)
                       CONVKIT_INLINE_LAMBDA { to[Interleaves ? c : c * plane_pitch] = pixel[c]; });
  }
}

template <int Planes, bool Interleaves, class T>
CONVKIT_NOINLINE void weave_along(const T* from, T* to, const move_axis* axes, isize rank) {
  const move_axis outer = axes[0];
  const move_axis pixels = axes[rank - 2];
  const isize pitch = Interleaves ? axes[rank - 1].from_pitch : axes[rank - 1].to_pitch;
  for (isize i = 0; i < (rank > 2 ? outer.count : 1); ++i) {
    const T* const source = from + i * outer.from_pitch;
    T* const target = to + i * outer.to_pitch;
    if (rank > 3) {
      weave_along<Planes, Interleaves>(source, target, axes + 1, rank - 1);
    } else {
      weave<Planes, Interleaves>(source, target, pixels.count, pitch);
    }
  }
}

template <class T>
CONVKIT_INLINE status check_move(span<const T> from, isize from_origin, span<T> to, isize to_origin,
                                 span<const move_axis> axes) {
  const range read = reach_of(axes, &move_axis::from_pitch, from_origin);
  const range written = reach_of(axes, &move_axis::to_pitch, to_origin);
  if (axes.size() < 2 || read.first < 0 || written.first < 0)
    return {status_code::invalid_argument,
            "a copy needs two axes, and must start inside its tensors"};
  return check_tensors(from, read.last, to, written.last);
}

// As `move`, where the last two axes are pixels and a few channels. The pixels are dense on one
// side, and each channel's plane is on the other.
template <int Planes, bool Interleaves, class T>
CONVKIT_NOINLINE status move_planes(span<const T> from, isize from_origin, span<T> to,
                                    isize to_origin, span<const move_axis> axes) {
  const status result = check_move(from, from_origin, to, to_origin, axes);
  if (!result.ok()) return result;
  const move_axis* const last = axes.end() - 2;
  constexpr auto dense = Interleaves ? &move_axis::to_pitch : &move_axis::from_pitch;
  constexpr auto planar = Interleaves ? &move_axis::from_pitch : &move_axis::to_pitch;
  if (last[1].count != Planes || last[1].*dense != 1 || last[0].*dense != Planes ||
      last[0].*planar != 1)
    return {status_code::invalid_argument, "a copy's last two axes are not pixels and planes"};
  weave_along<Planes, Interleaves>(from.data() + from_origin, to.data() + to_origin, axes.data(),
                                   static_cast<isize>(axes.size()));
  return result;
}

// There are at least two axes, the outermost first. Each has its own pitches, so it needs no views.
template <class T, class... Part>
CONVKIT_NOINLINE status move(span<const T> from, isize from_origin, span<T> to, isize to_origin,
                             span<const move_axis> axes, Part... part) {
  const status result =
      first_refusal(check_move(from, from_origin, to, to_origin, axes), check_part(part)...);
  if (result.ok())
    move_along(from.data() + from_origin, to.data() + to_origin, axes.data(),
               static_cast<isize>(axes.size()), part...);
  return result;
}

template <class T>
status fill(span<T> to, same<T> value) {
  const status result = check_buffer(to, static_cast<isize>(to.size()), about_output);
  if (!result.ok()) return result;
  for (T& element : to) element = value;
  return {};
}

CONVKIT_END_OPERATORS
