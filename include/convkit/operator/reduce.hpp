// Pools and means.
#pragma once

#include "../kernel/epilogue/activate.hpp"
#include "common.hpp"

CONVKIT_BEGIN_OPERATORS

enum class pooling { max, average };

struct pool_axis {
  isize input, output, window, stride, pad;

  // The padding takes no part, so it is never empty.
  [[nodiscard]] constexpr range inputs_of(isize at) const {
    return within({0, input}, {at * stride - pad, at * stride - pad + window});
  }
};

template <class T>
struct pool_layer {
  isize batch;
  pool_axis y, x;
  isize channels;
  output_range<T> output;  // Its zero point is zero.

  [[nodiscard]] constexpr isize input_row() const { return x.input * channels; }
  [[nodiscard]] constexpr isize output_row() const { return x.output * channels; }
};

// An integer mean rounds its ties away from zero.
template <class T>
CONVKIT_INLINE vec<T> mean_of(vec<T> sums, isize count) {
  const auto divisor = static_cast<T>(count);
  if constexpr (std::is_integral_v<T>) {
    T values[vec<T>::lanes];
    sums.store(values);
    for (T& value : values) value = (value + (value < 0 ? -divisor : divisor) / 2) / divisor;
    return vec<T>::load(values);
  } else {
    return sums / vec<T>::broadcast(divisor);
  }
}

// Computes one row of outputs. Row y of the input is row y % `held` of `rows`.
template <pooling Kind, class T>
CONVKIT_NOINLINE void pool_row(const pool_layer<T>& given, const T* rows, isize held, isize y,
                               T* to) {
  using vector = vec<working<T>>;
  const pool_layer<T> p = given;
  const range ys = p.y.inputs_of(y);
  const isize top = ys.first % held;
  const vector start = vector::broadcast(Kind == pooling::max ? p.output.low : 0);
  for (isize x = 0; x < p.x.output; ++x, to += p.channels) {
    const range xs = p.x.inputs_of(x);
    for (isize c = 0; c < p.channels; c += vector::lanes) {
      vector total = start;
      for (isize i = top; i < top + ys.size(); ++i) {
        const T* from =
            rows + (i < held ? i : i - held) * p.input_row() + xs.first * p.channels + c;
        for (isize j = 0; j < xs.size(); ++j) {
          const vector value = load_up_to(as<working<T>>{}, from + j * p.channels, p.channels - c);
          total = Kind == pooling::max ? at_least(value, total) : total + value;
        }
      }
      if (Kind == pooling::average) total = mean_of(total, ys.size() * xs.size());
      p.output.store(total, to + c, p.channels - c);
    }
  }
}

template <pooling Kind, class T>
CONVKIT_NOINLINE status pool(span<const T> from, span<T> to, const pool_layer<T>& p) {
  const isize image = p.y.input * p.input_row();
  const status result =
      check_tensors(from, p.batch * image, to, p.batch * p.y.output * p.output_row());
  for (isize row = 0; result.ok() && row < p.batch * p.y.output; ++row)
    pool_row<Kind>(p, from.data() + row / p.y.output * image, p.y.input, row % p.y.output,
                   to.data() + row * p.output_row());
  return result;
}

// A tensor as three axes.
struct middle_axis {
  isize before, count, after;
};

// Over the middle axis. For integers, `factor` includes the division by its length.
template <class T>
CONVKIT_NOINLINE status mean(span<const T> from, span<T> to, middle_axis shape,
                             output_range<T> output,
                             [[maybe_unused]] std::int32_t input_zero_point = 0,
                             [[maybe_unused]] scale_factor factor = {}) {
  using vector = vec<working<T>>;
  const status result =
      check_tensors(from, shape.before * shape.count * shape.after, to, shape.before * shape.after);
  for (isize i = 0; result.ok() && i < shape.before; ++i) {
    const T* const first = from.data() + i * shape.count * shape.after;
    for (isize c = 0; c < shape.after; c += vector::lanes) {
      const auto term = [&](isize j) {
        return load_up_to(as<working<T>>{}, first + j * shape.after + c, shape.after - c);
      };
      // Sums of a few terms keep a float's error small, and do not wait for each other.
      vector total = vector::broadcast(0);
      for (isize j = 0; j < shape.count;) {
        vector part = term(j++);
        for (const isize end = lesser(j + 15, shape.count); j < end; ++j) part = part + term(j);
        total = total + part;
      }
      if constexpr (std::is_integral_v<T>) {
        total = vector_factor(factor)(
            total - vector::broadcast(input_zero_point * static_cast<std::int32_t>(shape.count)));
      } else {
        total = mean_of(total, shape.count);
      }
      output.store(total, to.data() + i * shape.after + c, shape.after - c);
    }
  }
  return result;
}

CONVKIT_END_OPERATORS
