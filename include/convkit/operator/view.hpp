// Where an operator's tensors lie. Each is a span, which is dense, or a view into a larger tensor.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common.hpp"

CONVKIT_BEGIN_OPERATORS

// The sizes of a tensor, as NHWC. A line is the channels of one pixel.
struct extent {
  isize images, rows, pixels, channels;

  [[nodiscard]] CONVKIT_INLINE constexpr isize lines() const { return images * rows * pixels; }
  [[nodiscard]] CONVKIT_INLINE constexpr isize elements() const {
    return images * (rows * (pixels * channels));
  }
};

// Of a line.
struct position {
  isize image, row, pixel;
};

// The elements between neighbours. None is negative, and no two outputs may be one element.
struct pitches {
  isize image, row, pixel;
  isize channel = 1;  // Or zero, for an input of `combine` that is broadcast.
};

// Its origin is the first element of its buffer.
template <class T>
struct view {
  span<T> buffer;
  pitches pitch;

  [[nodiscard]] CONVKIT_INLINE T* at(position line, isize channel) const {
    return buffer.data() + (line.image * pitch.image + line.row * pitch.row +
                            line.pixel * pitch.pixel + channel * pitch.channel);
  }
};

template <class T>
CONVKIT_INLINE view<T> pitched(span<T> from_origin, pitches pitch) {
  return {from_origin, pitch};
}

template <class T>
CONVKIT_INLINE view<T> as_view(span<T> dense, extent e) {
  return {dense, {e.rows * (e.pixels * e.channels), e.pixels * e.channels, e.channels}};
}

template <class T>
CONVKIT_INLINE view<T> as_view(view<T> given, extent /*sizes*/) {
  return given;
}

// The bytes that a view touches. An axis of one element has a pitch of zero.
struct footprint {
  const void* origin;
  isize line, reach;  // From the first byte of each through its last.
  isize between[3];   // Images, rows and pixels.

  template <class T>
  CONVKIT_INLINE footprint(view<T> v, extent e)
      : origin(v.buffer.data()),
        line(((e.channels - 1) * v.pitch.channel + 1) * bytes_of<T>),
        reach(e.elements() == 0
                  ? 0
                  : line + ((e.images - 1) * v.pitch.image + (e.rows - 1) * v.pitch.row +
                            (e.pixels - 1) * v.pitch.pixel) *
                               bytes_of<T>),
        between{e.images > 1 ? v.pitch.image * bytes_of<T> : 0,
                e.rows > 1 ? v.pitch.row * bytes_of<T> : 0,
                e.pixels > 1 ? v.pitch.pixel * bytes_of<T> : 0} {}
};

constexpr isize common_divisor(isize a, isize b) { return b == 0 ? a : common_divisor(b, a % b); }

// Two slices of one tensor's channels interleave, but share no byte: all their pitches are
// multiples of one period, in which their lines lie side by side.
CONVKIT_NOINLINE inline bool may_run_between(const footprint& from, const footprint& to,
                                             in_place sharing) {
  if (!region{from.origin, static_cast<std::size_t>(from.reach)}.overlaps(
          {to.origin, static_cast<std::size_t>(to.reach)}))
    return true;
  bool is_same = from.origin == to.origin && from.line == to.line;
  isize period = 0;
  for (int i = 0; i < 3; ++i) {
    is_same = is_same && from.between[i] == to.between[i];
    period = common_divisor(common_divisor(period, from.between[i]), to.between[i]);
  }
  if (is_same) return sharing == in_place::allowed;
  if (period == 0) return false;
  const isize gap = modulo(bytes_between(from.origin, to.origin), period);
  return gap >= from.line && gap + to.line <= period;
}

enum class broadcasting : bool { never, allowed };

template <class From, class To>
CONVKIT_NOINLINE status check_views(view<const From> from, extent read, view<To> to, extent written,
                                    in_place sharing, broadcasting repeats) {
  const auto ascends = [](pitches p) { return (p.image | p.row | p.pixel) >= 0; };
  const bool is_repeated = from.pitch.channel == 0 && repeats == broadcasting::allowed;
  if (!ascends(from.pitch) || !ascends(to.pitch) || to.pitch.channel != 1 ||
      (from.pitch.channel != 1 && !is_repeated))
    return {status_code::invalid_argument, "a view needs adjacent channels, and no negative pitch"};
  const footprint source(from, read);
  const footprint target(to, written);
  const status sizes =
      first_refusal(check_buffer(from.buffer, source.reach / bytes_of<From>, about_input),
                    check_buffer(to.buffer, target.reach / bytes_of<To>, about_output));
  return !sizes.ok() || may_run_between(source, target, sharing) ? sizes : tensors_overlap();
}

template <class From, class To>
CONVKIT_INLINE status check_tensors(From from, extent read, To to, extent written,
                                    in_place sharing = in_place::never,
                                    broadcasting repeats = broadcasting::never) {
  return check_views(as_view(from, read), read, as_view(to, written), written, sharing, repeats);
}

template <class From, class To>
CONVKIT_INLINE status check_tensors(span<const From> from, extent read, span<To> to, extent written,
                                    in_place sharing = in_place::never,
                                    broadcasting /*repeats*/ = broadcasting::never) {
  return check_tensors(from, read.elements(), to, written.elements(), sharing);
}

CONVKIT_END_OPERATORS
