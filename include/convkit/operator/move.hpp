// Copies that rearrange a tensor: padding, slices, concatenation, transposes and tiling.
#pragma once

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

// There are at least two axes, the outermost first. Each has its own pitches, so it needs no views.
template <class T, class... Part>
CONVKIT_NOINLINE status move(span<const T> from, isize from_origin, span<T> to, isize to_origin,
                             span<const move_axis> axes, Part... part) {
  const range read = reach_of(axes, &move_axis::from_pitch, from_origin);
  const range written = reach_of(axes, &move_axis::to_pitch, to_origin);
  if (axes.size() < 2 || read.first < 0 || written.first < 0)
    return {status_code::invalid_argument,
            "a copy needs two axes, and must start inside its tensors"};
  const status result =
      first_refusal(check_tensors(from, read.last, to, written.last), check_part(part)...);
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
