// Index types and small integer helpers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "config.hpp"

CONVKIT_BEGIN_CORE
namespace detail {

// Sizes, coordinates and strides of a validated layer.
using isize = std::ptrdiff_t;
// Sizes that have not yet been shown to fit an isize.
using wide = std::int64_t;

template <class T>
struct identity {
  using type = T;
};
template <class T>
using same = typename identity<T>::type;

template <class T>
CONVKIT_ALWAYS_INLINE constexpr T lesser(T a, same<T> b) {
  return b < a ? b : a;
}

template <class T>
CONVKIT_ALWAYS_INLINE constexpr T greater(T a, same<T> b) {
  return a < b ? b : a;
}

template <class T>
CONVKIT_ALWAYS_INLINE constexpr T clamped(T value, same<T> low, same<T> high) {
  return lesser(greater(value, low), high);
}

// For value >= 0 and divisor > 0.
template <class T>
CONVKIT_ALWAYS_INLINE constexpr T divide_up(T value, same<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
CONVKIT_ALWAYS_INLINE constexpr T round_up(T value, same<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

// The smallest piece size that cuts `total` into as few pieces as `limit` does.
template <class T>
CONVKIT_ALWAYS_INLINE constexpr T even_share(T total, same<T> limit) {
  return divide_up(total, divide_up(total, limit));
}

// Products of sizes stop here, far above every limit, and a few of them can still be added.
inline constexpr wide size_ceiling = wide{1} << 58;

// A call, because on a 32-bit core each copy would take about 60 bytes.
[[maybe_unused]] static CONVKIT_NOINLINE constexpr std::uint64_t capped_times(std::uint64_t a,
                                                                              std::uint64_t b) {
  std::uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) || product > size_ceiling ? size_ceiling : product;
}

// For non-negative factors.
template <class First, class... Factors>
CONVKIT_ALWAYS_INLINE constexpr wide capped_product(First first, Factors... factors) {
  auto product = static_cast<std::uint64_t>(first);
  ((product = capped_times(product, static_cast<std::uint64_t>(factors))), ...);
  return static_cast<wide>(product);
}

// The remainder that is never negative. For divisor > 0.
template <class T>
CONVKIT_ALWAYS_INLINE constexpr T modulo(T value, same<T> divisor) {
  const T rest = value % divisor;
  return rest < 0 ? rest + divisor : rest;
}

template <class T>
inline constexpr isize bytes_of = static_cast<isize>(sizeof(T));

// The half-open interval [first, last).
struct range {
  isize first;
  isize last;

  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr isize size() const { return last - first; }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr bool contains(isize i) const {
    return i >= first && i < last;
  }
};

// The part of `a` that lies in `b`. An empty result still starts within `a`.
CONVKIT_ALWAYS_INLINE constexpr range within(range a, range b) {
  const isize first = clamped(b.first, a.first, a.last);
  return {first, clamped(b.last, first, a.last)};
}

// Piece `i` of [0, total), cut into pieces of `size`.
CONVKIT_ALWAYS_INLINE constexpr range piece(isize i, isize size, isize total) {
  return {i * size, i * size + lesser(size, total - i * size)};
}

// Share `i` of [0, total), cut into `count` shares that differ by at most one.
CONVKIT_INLINE_FOR_SPEED constexpr range share(isize i, isize count, isize total) {
  if (count == 1) return {0, total};
  const isize first = i * (total / count) + lesser(i, total % count);
  return {first, first + total / count + (i < total % count ? 1 : 0)};
}

CONVKIT_ALWAYS_INLINE constexpr range share_of(isize i, isize count, range all) {
  const range part = share(i, count, all.size());
  return {all.first + part.first, all.first + part.last};
}

// Many processors divide 32-bit numbers several times faster than 64-bit ones.
CONVKIT_ALWAYS_INLINE constexpr isize quotient(isize value, isize divisor) {
  if (wide{value | divisor} >> 32 != 0) return value / divisor;
  return static_cast<isize>(static_cast<std::uint32_t>(value) /
                            static_cast<std::uint32_t>(divisor));
}

// divide_up, for divisors that are usually one or two.
CONVKIT_ALWAYS_INLINE constexpr isize divide_up_quickly(isize distance, isize step) {
  return step <= 2 ? (distance + step - 1) >> (step - 1) : (distance + step - 1) / step;
}

// The values of i in [0, count) for which start + i * step lies in [0, size).
CONVKIT_INLINE_FOR_SPEED constexpr range indices_inside(isize start, isize step, isize count,
                                                        isize size) {
  const isize first = start >= 0 ? 0 : lesser(divide_up_quickly(-start, step), count);
  if (start + (count - 1) * step < size) return {first, count};
  return {first, greater(divide_up_quickly(greater(size - start, 0), step), first)};
}

}  // namespace detail
CONVKIT_END_CORE
