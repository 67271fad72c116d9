// Random whole numbers. Real sums of them are exact in any order, so kernels need no tolerance.
#pragma once

#include <convkit/core/number.hpp>
#include <cstdint>
#include <type_traits>

#include "../../support/dice.hpp"

namespace test {

using convkit::detail::isize;
using convkit::detail::wide;

// From a constant, since bare metal runs no static constructors.
inline constexpr dice first_rolls{"kernels"};
inline dice rolls = first_rolls;

// Both ends are included.
isize roll(isize low, isize high);

// Draws from a range: evenly, or only its ends, or only one of them.
class values {
 public:
  values(wide low, wide high);
  [[nodiscard]] std::int32_t draw() const;

 private:
  int low_, high_;
  bool takes_ends_;
};

// A type of element, described at run time.
struct element_type {
  isize bytes;
  bool is_real;
  wide lowest, highest;  // It holds every whole number between them.
  void (*store)(void* to, wide value);
  double (*load)(const void* from);
};

template <class T>
inline constexpr wide highest_whole = convkit::detail::highest_of<T>;
template <>
inline constexpr wide highest_whole<wide> = wide{1} << 53;  // What a double holds.
template <>
inline constexpr wide highest_whole<float> = (1 << 24) - 1;
template <>
inline constexpr wide highest_whole<convkit::half> = 2047;
template <>
inline constexpr wide highest_whole<convkit::bfloat16> = 255;

template <class T, class Exact = std::conditional_t<std::is_integral_v<T>, T, float>>
inline constexpr element_type element_of{
    sizeof(T),
    !std::is_integral_v<T>,
    std::is_unsigned_v<T> ? 0 : -highest_whole<T> - 1,
    highest_whole<T>,
    [](void* to, wide value) { *static_cast<T*>(to) = T(static_cast<Exact>(value)); },
    [](const void* from) {
      return static_cast<double>(static_cast<Exact>(*static_cast<const T*>(from)));
    }};

// The operands of one sum.
struct operand_values {
  values inputs, weights, starts;

  // As large as their types allow, while `terms` products and a start stay below `largest_sum`.
  static operand_values within(const element_type& input, const element_type& weight, isize terms,
                               wide largest_sum);
};

}  // namespace test
