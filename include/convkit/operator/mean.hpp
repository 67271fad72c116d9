// The mean or the sum over one axis, in floats or with a change of scale.
#pragma once

#include <cstdint>
#include <type_traits>

#include "divide.hpp"
#include "part.hpp"

CONVKIT_BEGIN_OPERATORS

// A tensor as three axes. To a view, they are its images, pixels and channels.
struct middle_axis {
  isize before, count, after;
};

// The sum of one channel, in every lane. The order of its terms does not depend on their pitch.
template <class T>
CONVKIT_INLINE vec<working<T>> line_total(const T* from, isize count, isize pitch) {
  using vector = vec<working<T>>;
  constexpr isize run = isize{16} * vector::lanes;
  vector total = vector::broadcast(0);
  for (isize first = 0; first < count; first += run) {
    const isize length = lesser(run, count - first);
    T gathered[run];
    for (isize i = 0; pitch != 1 && i < length; ++i) gathered[i] = from[(first + i) * pitch];
    const T* const terms = pitch == 1 ? from + first : gathered;
    vector few = vector::broadcast(0);
    for (isize i = 0; i < length; i += vector::lanes)
      few = few + load_up_to(as<working<T>>{}, terms + i, length - i);
    total = total + few;
  }
  working<T> lanes[vector::lanes];
  total.store(lanes);
  for (int i = 1; i < vector::lanes; ++i) lanes[0] += lanes[i];
  return vector::broadcast(lanes[0]);
}

// Over the middle axis. For integers, `factor` includes any division by its length.
template <bool Divides = true, class From, template <class> class To, class T, class... Part>
CONVKIT_NOINLINE status mean(From from, To<T> to, middle_axis shape, output_range<T> output,
                             [[maybe_unused]] std::int32_t input_zero_point = 0,
                             [[maybe_unused]] scale_factor factor = {}, Part... part) {
  using vector = vec<working<T>>;
  const extent read{shape.before, 1, shape.count, shape.after};
  const extent written{shape.before, 1, 1, shape.after};
  const status result = first_refusal(check_tensors(from, read, to, written), check_part(part)...);
  if (!result.ok()) return result;
  const view<const T> source = as_view(from, read);
  const view<T> target = as_view(to, written);
  const portion mine = portion_of(shape.before, shape.after, vector::lanes, part...);
  for (isize i = mine.lines.first; i < mine.lines.last; ++i) {
    const position at{i, 0, 0};
    const T* const first = source.at(at, 0);
    for (isize c = mine.channels.first; c < mine.channels.last; c += vector::lanes) {
      const auto term = [&](isize j) {
        return load_up_to(as<working<T>>{}, first + j * source.pitch.pixel + c,
                          mine.channels.last - c);
      };
      // Sums of a few terms keep a float's error small, and do not wait for each other.
      const bool is_line = vector::lanes > 1 && shape.after == 1;
      const isize pitch = std::is_same_v<From, span<const T>> ? 1 : source.pitch.pixel;
      vector total = is_line ? line_total(first, shape.count, pitch) : vector::broadcast(0);
      for (isize j = 0; !is_line && j < shape.count;) {
        vector few = term(j++);
        for (const isize end = lesser(j + 15, shape.count); j < end; ++j) few = few + term(j);
        total = total + few;
      }
      if constexpr (std::is_integral_v<T>) {
        total = vector_factor(factor)(
            total - vector::broadcast(input_zero_point * static_cast<std::int32_t>(shape.count)));
      } else if constexpr (Divides) {
        total = divisor<T>(shape.count).mean_of(total);
      }
      output.store(total, target.at(at, c), mine.channels.last - c);
    }
  }
  return result;
}

CONVKIT_END_OPERATORS
