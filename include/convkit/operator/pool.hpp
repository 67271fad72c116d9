// The largest or the average value of each window.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../simd/unwidened.hpp"
#include "divide.hpp"
#include "part.hpp"

CONVKIT_BEGIN_OPERATORS

enum class pooling { max, average };

struct pool_axis {
  isize input, output, window, stride, pad;

  // The padding takes no part, so it is never empty.
  [[nodiscard]] constexpr range inputs_of(isize at) const {
    return {greater(at * stride - pad, 0), lesser(at * stride - pad + window, input)};
  }
};

template <class T>
struct pool_layer {
  isize batch;
  pool_axis y, x;
  isize channels;
  output_range<T> output;  // Its zero point is zero, and its ends are values of T.

  [[nodiscard]] constexpr isize input_row() const { return x.input * channels; }
  [[nodiscard]] constexpr isize output_row() const { return x.output * channels; }
  [[nodiscard]] constexpr isize input_pixel() const { return channels; }
  [[nodiscard]] constexpr isize output_pixel() const { return channels; }
};

// What `pool_row` takes in a layer's place, for views or for some of the channels.
template <class T>
struct pitched_pool {
  pool_axis y, x;
  isize channels;
  output_range<T> output;
  pitches from, to;

  [[nodiscard]] constexpr isize input_row() const { return from.row; }
  [[nodiscard]] constexpr isize input_pixel() const { return from.pixel; }
  [[nodiscard]] constexpr isize output_pixel() const { return to.pixel; }
};

// Calls use(identity<Lane>) with the lanes that suit a pool. A constant layer links only those.
template <pooling Kind, class T, int Bytes = unwidened_bytes.most, class Use>
CONVKIT_INLINE auto with_lanes([[maybe_unused]] isize channels, Use use) {
  if constexpr (Kind != pooling::max || !std::is_integral_v<T> || Bytes < unwidened_bytes.least) {
    return use(identity<working<T>>{});
  } else if constexpr (unwidened_bytes.are_masked) {
    return use(identity<unwidened<T, Bytes>>{});
  } else {
    if (channels * bytes_of<T> >= Bytes) return use(identity<unwidened<T, Bytes>>{});
    return with_lanes<Kind, T, Bytes / 2>(channels, use);
  }
}

// The inputs of one output.
template <class T>
struct pool_window {
  const T* corner;
  isize height, width, row_pitch, pixel_pitch;

  // Takes one vector of each pixel into `total`.
  template <pooling Kind, class Vector, class Load>
  [[nodiscard]] CONVKIT_INLINE Vector pooled(Vector total, isize channel, Load load) const {
    const T* row = corner + channel;
    for (isize i = height; i > 0; --i, row = displaced(row, row_pitch)) {
      const T* from = row;
      CONVKIT_NO_UNROLL
      for (isize j = width; j > 0; --j, from = displaced(from, pixel_pitch)) {
        if constexpr (Kind == pooling::max) {
          total = at_least(load(from), total);
        } else {
          total = total + load(from);
        }
      }
    }
    return total;
  }
};

// Four vectors of neighbouring channels, which share one loop and do not wait for each other.
template <class Vector>
struct four_vectors {
  static constexpr int count = 4;
  static constexpr isize lanes = Vector::lanes;
  Vector of[count];

  template <class T>
  CONVKIT_INLINE static four_vectors load(const T* from) {
    return {{Vector::load(from), Vector::load(from + lanes), Vector::load(from + 2 * lanes),
             Vector::load(from + 3 * lanes)}};
  }
  CONVKIT_INLINE four_vectors operator+(four_vectors other) const {
    repeat<count>([&](int i) CONVKIT_INLINE_LAMBDA { other.of[i] = of[i] + other.of[i]; });
    return other;
  }
  CONVKIT_INLINE friend four_vectors at_least(four_vectors x, four_vectors low) {
    repeat<count>([&](int i) CONVKIT_INLINE_LAMBDA { x.of[i] = at_least(x.of[i], low.of[i]); });
    return x;
  }
};

// Computes one row of outputs.
template <pooling Kind, class Lane, class Layer, class T>
CONVKIT_NOINLINE void pool_row(const Layer& given, const T* rows, isize y, T* to) {
  using vector = vec<Lane>;
  constexpr bool is_widened = std::is_same_v<Lane, working<T>>;
  // Whether the last vector is whole, and so repeats some channels of the one before it.
  constexpr bool overlaps = !is_widened && !unwidened_bytes.are_masked;
  const Layer p = given;
  const range ys = p.y.inputs_of(y);
  const vector start = vector::broadcast(Kind == pooling::max ? p.output.low : 0);
  for (isize x = 0; x < p.x.output; ++x, to = displaced(to, p.output_pixel())) {
    const range xs = p.x.inputs_of(x);
    const T* const corner = rows + ys.first * p.input_row() + xs.first * p.input_pixel();
    const pool_window<T> window{corner, ys.size(), xs.size(), p.input_row(), p.input_pixel()};
    [[maybe_unused]] const divisor<T> area(ys.size() * xs.size());
    const auto finish = [&](vector total, isize c,
                            [[maybe_unused]] isize left) CONVKIT_INLINE_LAMBDA {
      if constexpr (Kind == pooling::average) total = area.mean_of(total);
      if constexpr (is_widened) {
        p.output.store(total, to + c, left);
      } else if constexpr (overlaps) {
        at_most(total, vector::broadcast(p.output.high)).store(to + c);
      } else {
        store_up_to(at_most(total, vector::broadcast(p.output.high)), to + c, left);
      }
    };
    isize next = 0;
    if constexpr (!machine::small_code ||
                  (Kind == pooling::average && vector::lanes == 1 && !wants_least_code)) {
      using four = four_vectors<vector>;
      for (; next + four::count * four::lanes <= p.channels; next += four::count * four::lanes) {
        const four totals = window.template pooled<Kind>(
            four{{start, start, start, start}}, next,
            [](const T* from) CONVKIT_INLINE_LAMBDA { return four::load(from); });
        repeat<four::count>([&](int i) CONVKIT_INLINE_LAMBDA {
          finish(totals.of[i], next + i * four::lanes, four::lanes);
        });
      }
    }
    for (; next < p.channels; next += vector::lanes) {
      const isize c = overlaps ? lesser(next, p.channels - vector::lanes) : next;
      const isize left = p.channels - c;
      vector total = start;
      if (overlaps || (is_widened && !machine::small_code && left >= vector::lanes)) {
        const auto whole = [](const T* from) CONVKIT_INLINE_LAMBDA { return vector::load(from); };
        total = window.template pooled<Kind>(start, c, whole);
      } else if constexpr (!overlaps) {
        const auto some = [left](const T* from)
                              CONVKIT_INLINE_LAMBDA { return load_up_to(as<Lane>{}, from, left); };
        total = window.template pooled<Kind>(start, c, some);
      }
      finish(total, c, left);
    }
  }
}

template <pooling Kind, class Lane, class From, class To, class T, class... Part>
CONVKIT_NOINLINE status pool_in_lanes(From from, To to, const pool_layer<T>& p, Part... part) {
  const extent read{p.batch, p.y.input, p.x.input, p.channels};
  const extent written{p.batch, p.y.output, p.x.output, p.channels};
  const status result = first_refusal(check_tensors(from, read, to, written), check_part(part)...);
  if (!result.ok()) return result;
  const view<const T> source = as_view(from, read);
  const view<T> target = as_view(to, written);
  const auto row = [&](position at, range channels) CONVKIT_INLINE_LAMBDA {
    const auto run = [&](const auto& layer) CONVKIT_INLINE_LAMBDA {
      pool_row<Kind, Lane>(layer, source.at({at.image, 0, 0}, channels.first), at.row,
                           target.at(at, channels.first));
    };
    if constexpr (std::is_same_v<From, span<const T>> && std::is_same_v<To, span<T>> &&
                  sizeof...(Part) == 0) {
      run(p);
    } else {
      run(pitched_pool<T>{p.y, p.x, channels.size(), p.output, source.pitch, target.pitch});
    }
  };
  each_line({p.batch, p.y.output, 1, p.channels}, vec<Lane>::lanes, row, part...);
  return result;
}

template <pooling Kind, class From, class To, class T, class... Part>
CONVKIT_INLINE status pool(From from, To to, const pool_layer<T>& p, Part... part) {
  return with_lanes<Kind, T>(p.channels, [&](auto lane) CONVKIT_INLINE_LAMBDA {
    return pool_in_lanes<Kind, typename decltype(lane)::type>(from, to, p, part...);
  });
}

CONVKIT_END_OPERATORS
