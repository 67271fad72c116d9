// Nearest and bilinear resizing, from tables of where each row and column of the output lies.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../kernel/epilogue/activate.hpp"
#include "part.hpp"

CONVKIT_BEGIN_OPERATORS

struct resize_point {
  std::int32_t low, high;
  float weight;  // Of `high`. For integers it is a whole number of 1024ths.
};

struct resize_layer {
  isize batch, height, width, channels;  // Of the input.
  span<const resize_point> ys, xs;
};

// The mean of four integers, by weights that total 2^20, with ties away from zero. It takes one
// value of each corner, or the lanes of a vector.
template <class T, class Words>
CONVKIT_INLINE Words weighted_mean(Words a, Words b, Words c, Words d,
                                   const std::int32_t (&weights)[4]) {
  const auto sum = [&](int shift, std::int32_t mask) CONVKIT_INLINE_LAMBDA {
    return a * (weights[0] >> shift & mask) + b * (weights[1] >> shift & mask) +
           c * (weights[2] >> shift & mask) + d * (weights[3] >> shift & mask);
  };
  constexpr int sign_bit = std::is_same_v<Words, std::int64_t> ? 63 : 31;
  if constexpr (is_byte<T> || sign_bit == 63) {
    const Words total = sum(0, -1);
    return (total + (total >> sign_bit) + (1 << 19)) >> 20;
  } else {
    // The total, which would overflow 32 bits, is 1024 * coarse + fine.
    const Words coarse = sum(10, -1);
    const Words fine = sum(0, 1023);
    const Words sign = (coarse + (fine >> 10)) >> 31;
    return (coarse + ((fine + sign) >> 10) + (1 << 9)) >> 10;
  }
}

template <class T>
CONVKIT_INLINE void blend(const T* upper, const T* lower, isize right, float down, float across,
                          T* to, isize channels) {
  if constexpr (std::is_integral_v<T>) {
    using vector = vec<std::int32_t>;
    const auto y = static_cast<std::int32_t>(down * 1024);
    const auto x = static_cast<std::int32_t>(across * 1024);
    const std::int32_t weights[] = {(1024 - y) * (1024 - x), (1024 - y) * x, y * (1024 - x), y * x};
    const auto blended = [&](isize c, auto load) CONVKIT_INLINE_LAMBDA {
      return weighted_mean<T>(load(upper + c), load(upper + c + right), load(lower + c),
                              load(lower + c + right), weights);
    };
    if (vector::lanes > 1 && channels >= vector::lanes) {
      const auto load = [](const T* from)
                            CONVKIT_INLINE_LAMBDA { return vector::load(from).value; };
      // The last vector repeats some channels of the one before it.
      for (isize next = 0; next < channels; next += vector::lanes) {
        const isize c = lesser(next, channels - vector::lanes);
        vector{blended(c, load)}.store(to + c);
      }
    } else {
      using word =
          std::conditional_t<(!is_byte<T> && PTRDIFF_MAX > INT32_MAX), std::int64_t, std::int32_t>;
      const auto load = [](const T* from) CONVKIT_INLINE_LAMBDA { return word{*from}; };
      for (isize c = 0; c < channels; ++c) to[c] = static_cast<T>(blended(c, load));
    }
  } else {
    for (isize c = 0; c < channels; c += vec<float>::lanes) {
      const auto mixed = [&](const T* row) {
        return multiply_add(load_up_to(as<float>{}, row + c, channels - c) * all(1 - across),
                            load_up_to(as<float>{}, row + c + right, channels - c), across);
      };
      store_up_to(multiply_add(mixed(upper) * all(1 - down), mixed(lower), down), to + c,
                  channels - c);
    }
  }
}

template <bool IsBilinear, class From, template <class> class To, class T, class... Part>
CONVKIT_NOINLINE status resize(From from, To<T> to, const resize_layer& r, Part... part) {
  const auto lies_in = [](span<const resize_point> points, isize size) {
    // As unsigned, a negative number is too large as well.
    const auto end = static_cast<std::size_t>(size);
    const resize_point* p = points.begin();
    while (p != points.end() && static_cast<std::size_t>(p->low) < end &&
           static_cast<std::size_t>(p->high) < end)
      ++p;
    return p == points.end();
  };
  if (!lies_in(r.ys, r.height) || !lies_in(r.xs, r.width))
    return {status_code::invalid_argument, "a point to resize from lies outside the input"};
  const extent read{r.batch, r.height, r.width, r.channels};
  const extent written{r.batch, static_cast<isize>(r.ys.size()), static_cast<isize>(r.xs.size()),
                       r.channels};
  const status result = first_refusal(check_tensors(from, read, to, written), check_part(part)...);
  if (!result.ok()) return result;
  const view<const T> source = as_view(from, read);
  const view<T> target = as_view(to, written);
  const auto row = [&](position at, range channels) CONVKIT_INLINE_LAMBDA {
    const resize_point& y = r.ys.data()[at.row];
    const T* const first = source.at({at.image, y.low, 0}, channels.first);
    T* next = target.at(at, channels.first);
    for (const resize_point& x : r.xs) {
      const T* const upper = first + x.low * source.pitch.pixel;
      if constexpr (IsBilinear) {
        blend(upper, upper + (y.high - y.low) * source.pitch.row,
              (x.high - x.low) * source.pitch.pixel, y.weight, x.weight, next, channels.size());
      } else {
        copy_rows(matrix<const T>{upper, 0, 1}, matrix<T>{next, 0, 1}, 1, channels.size());
      }
      next = displaced(next, target.pitch.pixel);
    }
  };
  each_line({written.images, written.rows, 1, r.channels}, vec<working<T>>::lanes, row, part...);
  return result;
}

CONVKIT_END_OPERATORS
