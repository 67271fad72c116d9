// Nearest and bilinear resizing, from tables of where each row and column of the output lies.
#pragma once

#include "../kernel/epilogue/activate.hpp"
#include "common.hpp"

CONVKIT_BEGIN_OPERATORS

struct resize_point {
  std::int32_t low, high;
  float weight;  // Of `high`. For integers it is a whole number of 1024ths.
};

struct resize_layer {
  isize batch, height, width, channels;  // Of the input.
  span<const resize_point> ys, xs;
};

template <class T>
CONVKIT_INLINE void blend(const T* upper, const T* lower, isize right, float down, float across,
                          T* to, isize channels) {
  if constexpr (std::is_integral_v<T>) {
    // A 16-bit value and both weights would overflow 32 bits.
    using total = std::conditional_t<sizeof(T) == 1, std::int32_t, wide>;
    const auto y = static_cast<total>(static_cast<std::int32_t>(down * 1024));
    const auto x = static_cast<total>(static_cast<std::int32_t>(across * 1024));
    for (isize c = 0; c < channels; ++c) {
      const auto mixed = [&](const T* row) { return row[c] * (1024 - x) + row[c + right] * x; };
      const total sum = mixed(upper) * (1024 - y) + mixed(lower) * y;
      to[c] = static_cast<T>((sum + (sum > 0 ? 1 << 19 : -(1 << 19))) / (1 << 20));
    }
  } else {
    for (isize c = 0; c < channels; c += vec<float>::lanes) {
      const auto mixed = [&](const float* row) {
        return multiply_add(load_up_to(as<float>{}, row + c, channels - c) * all(1 - across),
                            load_up_to(as<float>{}, row + c + right, channels - c), across);
      };
      store_up_to(multiply_add(mixed(upper) * all(1 - down), mixed(lower), down), to + c,
                  channels - c);
    }
  }
}

template <bool IsBilinear, class T>
CONVKIT_NOINLINE status resize(span<const T> from, span<T> to, const resize_layer& r) {
  const auto lies_in = [](span<const resize_point> points, isize size) {
    bool inside = true;
    for (const resize_point& p : points)
      inside = inside && range{0, size}.contains(p.low) && range{0, size}.contains(p.high);
    return inside;
  };
  if (!lies_in(r.ys, r.height) || !lies_in(r.xs, r.width))
    return {status_code::invalid_argument, "a point to resize from lies outside the input"};
  const isize row = r.width * r.channels;
  const status result =
      check_tensors(from, r.batch * r.height * row, to,
                    r.batch * r.channels * static_cast<isize>(r.ys.size() * r.xs.size()));
  T* next = to.data();
  for (isize image = 0; result.ok() && image < r.batch; ++image) {
    for (const resize_point& y : r.ys) {
      for (const resize_point& x : r.xs) {
        const T* const upper = from.data() + (image * r.height + y.low) * row + x.low * r.channels;
        if constexpr (IsBilinear) {
          blend(upper, upper + (y.high - y.low) * row, (x.high - x.low) * r.channels, y.weight,
                x.weight, next, r.channels);
        } else {
          copy_rows(matrix<const T>{upper, 0, 1}, matrix<T>{next, 0, 1}, 1, r.channels);
        }
        next += r.channels;
      }
    }
  }
  return result;
}

CONVKIT_END_OPERATORS
