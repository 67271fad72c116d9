// Copies that rearrange a tensor: padding, slices, concatenation, transposes and tiling.
#pragma once

#include "common.hpp"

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

template <class T>
CONVKIT_NOINLINE void move_along(const T* from, T* to, const move_axis* axes, isize rank) {
  const move_axis outer = axes[0];
  if (rank == 2) {
    copy_block(matrix<const T>{from, outer.from_pitch, axes[1].from_pitch},
               matrix<T>{to, outer.to_pitch, axes[1].to_pitch}, outer.count, axes[1].count);
    return;
  }
  for (isize i = 0; i < outer.count; ++i)
    move_along(from + i * outer.from_pitch, to + i * outer.to_pitch, axes + 1, rank - 1);
}

// There are at least two axes, the outermost first.
template <class T>
CONVKIT_NOINLINE status move(span<const T> from, isize from_origin, span<T> to, isize to_origin,
                             span<const move_axis> axes) {
  const range read = reach_of(axes, &move_axis::from_pitch, from_origin);
  const range written = reach_of(axes, &move_axis::to_pitch, to_origin);
  if (axes.size() < 2 || read.first < 0 || written.first < 0)
    return {status_code::invalid_argument,
            "a copy needs two axes, and must start inside its tensors"};
  const status result = check_tensors(from, read.last, to, written.last);
  if (result.ok())
    move_along(from.data() + from_origin, to.data() + to_origin, axes.data(),
               static_cast<isize>(axes.size()));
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
