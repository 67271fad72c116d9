// Arithmetic on two tensors, with broadcasting. Integers round as in TensorFlow Lite Micro.
#pragma once

#include "move.hpp"

CONVKIT_BEGIN_OPERATORS

enum class binary { add, subtract, multiply, prelu, squared_difference };

// One loop over the output, which is dense. The last loop's pitches are zero or one.
struct broadcast_axis {
  isize count, a_pitch, b_pitch;
};

// Floats use only the range.
template <class T>
struct binary_numbers {
  output_range<T> output;
  std::int32_t a_zero_point = 0, b_zero_point = 0;
  // A sum first brings its terms to one scale. PReLU's `of_a` is for the positive inputs.
  residual_term of_a{}, of_b{};
  scale_factor of_result{};
};

template <binary Kind, class T>
class combiner {
  using vector = vec<working<T>>;

 public:
  CONVKIT_INLINE explicit combiner(const binary_numbers<T>& numbers)
      : numbers_(numbers),
        of_a_(numbers.of_a.factor),
        of_b_(numbers.of_b.factor),
        of_result_(numbers.of_result) {}

  template <class From>
  CONVKIT_INLINE void line(const From* a, const From* b, T* to, broadcast_axis along) const {
    const vector first_a = vector::broadcast(*a);
    const vector first_b = vector::broadcast(*b);
    isize i = 0;
    if constexpr (!machine::small_code && std::is_same_v<From, T>) {
      if (along.a_pitch != 0 && along.b_pitch != 0) i = whole_vectors(a, b, to, along.count);
    }
    for (; i < along.count; i += vector::lanes) {
      const isize left = along.count - i;
      const vector x = along.a_pitch == 0 ? first_a : load_up_to(as<working<T>>{}, a + i, left);
      const vector y = along.b_pitch == 0 ? first_b : load_up_to(as<working<T>>{}, b + i, left);
      numbers_.output.store(combined(x, y), to + i, left);
    }
  }

 private:
  // Does the start of a line of two runs, with no test for each vector, and returns its length.
  CONVKIT_INLINE isize whole_vectors(const T* a, const T* b, T* to, isize count) const {
    if constexpr (is_byte<T> && Kind == binary::multiply) {
      return multiply_bytes(a, b, to, count);
    } else {
      const isize whole = count & -vector::lanes;
      for (isize i = 0; i < whole; i = opaque(i + vector::lanes))
        numbers_.output.store(combined(vector::load(a + i), vector::load(b + i)), to + i,
                              vector::lanes);
      return whole;
    }
  }

  CONVKIT_INLINE isize multiply_bytes(const T* a, const T* b, T* to, isize count) const {
    using lanes = lanewise<T, std::int8_t, std::int32_t>;
    if (numbers_.of_result.shift <= 0) return 0;
    const auto scale = uniform_scale(numbers_.of_result).vectorised();
    const output_range<T> range = numbers_.output;
    const T zero_points[]{static_cast<T>(numbers_.a_zero_point),
                          static_cast<T>(numbers_.b_zero_point)};
    return store_columns(matrix<T>{to, 0, 1}, 1, count, {range.zero_point, range.low, range.high},
                         [&](isize /*row*/, isize c, vector(&levels)[lanes::vectors])
                             CONVKIT_INLINE_LAMBDA {
                               for (vector& level : levels) level = vector::broadcast(0);
                               lanes::multiply(levels, lanes::load_levels(a + c, zero_points[0]),
                                               lanes::load_levels(b + c, zero_points[1]));
                               for (vector& level : levels) level = scale.apply(level);
                             });
  }

  [[nodiscard]] CONVKIT_INLINE vector combined(vector a, vector b) const {
    const vector zero = vector::broadcast(0);
    if constexpr (std::is_integral_v<T>) {
      a = a - vector::broadcast(numbers_.a_zero_point);
      b = b - vector::broadcast(numbers_.b_zero_point);
      if (Kind == binary::multiply) return of_result_(a * b);
      if (Kind == binary::prelu) return of_a_(at_least(a, zero)) + of_result_(at_most(a, zero) * b);
      a = of_a_(a << numbers_.of_a.left_shift);
      b = of_b_(b << numbers_.of_b.left_shift);
      if (Kind == binary::squared_difference) return of_result_((a - b) * (a - b));
      return of_result_(Kind == binary::add ? a + b : a - b);
    } else {
      if (Kind == binary::prelu) return if_less(a, zero, a * b, a);
      if (Kind == binary::squared_difference) return (a - b) * (a - b);
      return Kind == binary::multiply ? a * b : Kind == binary::add ? a + b : a - b;
    }
  }

  binary_numbers<T> numbers_;
  vector_factor of_a_, of_b_, of_result_;
};

// As a stage of a chain.
template <binary Kind, class T>
struct combining {
  binary_numbers<T> numbers;

  template <class From>
  CONVKIT_INLINE void apply(const From* a, const From* b, T* to, isize count) const {
    combiner<Kind, T>(numbers).line(a, b, to, {count, 1, 1});
  }
};

// Returns the end of what it wrote.
template <binary Kind, class T>
CONVKIT_NOINLINE T* combine_along(const T* a, const T* b, T* to, const broadcast_axis* axes,
                                  isize rank, const binary_numbers<T>& numbers) {
  const broadcast_axis outer = axes[0];
  if (rank > 2) {
    for (isize i = 0; i < outer.count; ++i)
      to = combine_along<Kind>(a + i * outer.a_pitch, b + i * outer.b_pitch, to, axes + 1, rank - 1,
                               numbers);
    return to;
  }
  const broadcast_axis inner = axes[1];
  const combiner<Kind, T> kernel(numbers);
  for (isize i = 0; i < outer.count; ++i, to += inner.count)
    kernel.line(a + i * outer.a_pitch, b + i * outer.b_pitch, to, inner);
  return to;
}

// There are at least two axes. The output may be exactly an input of its own size.
template <binary Kind, class T>
CONVKIT_NOINLINE status combine(span<const T> a, span<const T> b, span<T> to,
                                span<const broadcast_axis> axes, const binary_numbers<T>& numbers) {
  if (axes.size() < 2) return {status_code::invalid_argument, "broadcasting needs two axes"};
  isize count = 1;
  for (const broadcast_axis& along : axes) count *= along.count;
  const status result = first_refusal(
      check_tensors(a, reach_of(axes, &broadcast_axis::a_pitch).last, to, count, in_place::allowed),
      check_tensors(b, reach_of(axes, &broadcast_axis::b_pitch).last, to, count,
                    in_place::allowed));
  if (result.ok())
    combine_along<Kind>(a.data(), b.data(), to.data(), axes.data(), static_cast<isize>(axes.size()),
                        numbers);
  return result;
}

// For views or parts. An input is broadcast along the axes whose pitch is zero, and the output may
// be exactly an input.
template <binary Kind, class A, class B, class To, class T, class... Part>
CONVKIT_NOINLINE status combine(A a, B b, To to, extent e, const binary_numbers<T>& numbers,
                                Part... part) {
  const status result = first_refusal(
      check_tensors(a, e, to, e, in_place::allowed, broadcasting::allowed),
      check_tensors(b, e, to, e, in_place::allowed, broadcasting::allowed), check_part(part)...);
  if (!result.ok() || e.channels == 0) return result;
  const view<const T> left = as_view(a, e);
  const view<const T> right = as_view(b, e);
  const view<T> target = as_view(to, e);
  const combiner<Kind, T> kernel(numbers);
  const auto line = [&](position at, range channels) CONVKIT_INLINE_LAMBDA {
    kernel.line(left.at(at, channels.first), right.at(at, channels.first),
                target.at(at, channels.first),
                {channels.size(), left.pitch.channel, right.pitch.channel});
  };
  each_line(e, vec<working<T>>::lanes, line, part...);
  return result;
}

CONVKIT_END_OPERATORS
