// A number type, described at run time.
#pragma once

#include <cmath>
#include <convkit/core/bfloat16.hpp>
#include <convkit/core/fixed_point.hpp>
#include <convkit/core/half.hpp>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace test {

enum class number_kind { real, integer, fixed_point };

// Integers and fixed-point numbers pass through double as their raw values. There, 2^63 stands for
// the highest int64.
struct number_type {
  number_kind kind;
  std::size_t bytes;
  int fraction;
  int digits;  // The bits of a significand, or of an integer without its sign.
  void (*store)(void* to, double value);
  double (*load)(const void* from);

  [[nodiscard]] bool is_unsigned() const { return static_cast<std::size_t>(digits) == 8 * bytes; }
  [[nodiscard]] double highest() const { return std::ldexp(1, digits) - 1; }
  [[nodiscard]] double lowest() const { return is_unsigned() ? 0 : -std::ldexp(1, digits); }
  [[nodiscard]] double rounded(double value) const {
    double storage = 0;
    store(&storage, value);
    return load(&storage);
  }
};

template <class T>
struct raw_of {
  using type = T;
  static constexpr number_kind kind =
      std::is_integral_v<T> ? number_kind::integer : number_kind::real;
  static constexpr int fraction = 0;
};

template <class Raw, int Fraction>
struct raw_of<convkit::fixed_point<Raw, Fraction>> {
  using type = Raw;
  static constexpr number_kind kind = number_kind::fixed_point;
  static constexpr int fraction = Fraction;
};

template <class Raw>
inline constexpr int digits_of = std::numeric_limits<Raw>::digits;
template <>
inline constexpr int digits_of<convkit::half> = 11;
template <>
inline constexpr int digits_of<convkit::bfloat16> = 8;

template <class T>
number_type type_of() {
  using raw = typename raw_of<T>::type;
  using exact = std::conditional_t<std::is_integral_v<raw>, raw, float>;
  return {raw_of<T>::kind,
          sizeof(T),
          raw_of<T>::fraction,
          digits_of<raw>,
          [](void* to, double value) {
            const bool is_highest = std::is_same_v<raw, std::int64_t> && value >= 0x1p63;
            const raw stored(is_highest ? std::numeric_limits<exact>::max()
                                        : static_cast<exact>(value));
            std::memcpy(to, &stored, sizeof stored);
          },
          [](const void* from) {
            raw stored;
            std::memcpy(&stored, from, sizeof stored);
            return static_cast<double>(static_cast<exact>(stored));
          }};
}

}  // namespace test
