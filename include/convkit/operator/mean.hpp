// The mean or the sum over one axis, in floats or with a change of scale.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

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

// Of `Vectors` vectors of channels, whose `count` terms lie `pitch` apart. load(from) gives one.
// Sums of a few terms keep a float's error small, and do not wait for each other.
template <int Vectors, class T, class Load>
CONVKIT_INLINE void column_totals(const T* from, isize count, isize pitch, Load load,
                                  vec<working<T>> (&totals)[Vectors]) {
  using vector = vec<working<T>>;
  const auto each = [&](auto use) CONVKIT_INLINE_LAMBDA {
    repeat<Vectors>([&](int v) CONVKIT_INLINE_LAMBDA { use(v, isize{v} * vector::lanes); });
  };
  each([&](int v, isize /*c*/) CONVKIT_INLINE_LAMBDA { totals[v] = vector::broadcast(0); });
  for (isize j = 0; j < count;) {
    const isize end = lesser(j + 16, count);
    if constexpr (is_byte<T> && Vectors > 1) {
      std::int16_t few[Vectors * vector::lanes]{};  // A loop that compilers vectorise.
      for (; j < end; ++j) {
        for (isize c = 0; c < Vectors * vector::lanes; ++c)
          few[c] = static_cast<std::int16_t>(few[c] + from[j * pitch + c]);
      }
      each([&](int v, isize c)
               CONVKIT_INLINE_LAMBDA { totals[v] = totals[v] + vector::load(few + c); });
    } else {
      vector few[Vectors];
      each([&](int v, isize c) CONVKIT_INLINE_LAMBDA { few[v] = load(from + j * pitch + c); });
      while (++j < end)
        each([&](int v, isize c)
                 CONVKIT_INLINE_LAMBDA { few[v] = few[v] + load(from + j * pitch + c); });
      each([&](int v, isize /*c*/) CONVKIT_INLINE_LAMBDA { totals[v] = totals[v] + few[v]; });
    }
  }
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
    const auto finish = [&](vector total, isize c) CONVKIT_INLINE_LAMBDA {
      if constexpr (std::is_integral_v<T>) {
        total = vector_factor(factor)(
            total - vector::broadcast(input_zero_point * static_cast<std::int32_t>(shape.count)));
      } else if constexpr (Divides) {
        total = divisor<T>(shape.count).mean_of(total);
      }
      output.store(total, target.at(at, c), mine.channels.last - c);
    };
    isize c = mine.channels.first;
    if constexpr (!machine::small_code) {
      for (vector totals[4]; c + 4 * vector::lanes <= mine.channels.last;) {
        column_totals(
            first + c, shape.count, source.pitch.pixel,
            [](const T* term) { return vector::load(term); }, totals);
        for (const vector& total : totals) finish(total, std::exchange(c, c + vector::lanes));
      }
    }
    for (; c < mine.channels.last; c += vector::lanes) {
      const auto load = [&](const T* term) {
        return load_up_to(as<working<T>>{}, term, mine.channels.last - c);
      };
      vector total[1];
      if (vector::lanes > 1 && shape.after == 1) {
        total[0] = line_total(first, shape.count,
                              std::is_same_v<From, span<const T>> ? 1 : source.pitch.pixel);
      } else {
        column_totals(first + c, shape.count, source.pitch.pixel, load, total);
      }
      finish(total[0], c);
    }
  }
  return result;
}

CONVKIT_END_OPERATORS
