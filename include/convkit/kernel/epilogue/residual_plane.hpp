// The exact sum with a quantised residual, as one linear function of two bytes:
//
//   level = (slope of larger * larger + slope of smaller * smaller + offset) >> (15 + shift)
//
// It leaves out the roundings on the way, which matter only to a pair that lies within about a
// millionth of a step from a tie. pack/residual_proof.hpp finds an offset for which none does.
#pragma once

#include <cstdint>
#include <type_traits>

#include "finish.hpp"
#include "store.hpp"

CONVKIT_BEGIN_DETAIL

template <class Stored>
inline constexpr bool has_planes = is_byte<Stored> && !machine::small_code;

struct residual_plane {
  // A slope is multiplied in two halves of so many bits.
  static constexpr int half_bits = 15;

  std::int32_t shift, of_larger, of_smaller, offset;

  // The total's factor must shift right by at least `least_shift`.
  static constexpr std::int32_t least_shift = 12;
  static constexpr residual_plane of(const residual_recipe& add) {
    const std::int32_t shift = lesser(add.of_total.shift - 4, half_bits);
    const wide slope = wide{add.of_total.multiplier} >> lesser(add.of_total.shift - 3 - shift, 31);
    const residual_term& term = add.smaller;
    const wide smaller =
        slope * term.factor.multiplier >> lesser(50 + term.factor.shift - term.left_shift, 62);
    return {shift, static_cast<std::int32_t>(slope), static_cast<std::int32_t>(smaller),
            (1 << (half_bits + shift - 1)) + (add.plane_offset - plane_offsets / 2 - 1) * 512};
  }

  [[nodiscard]] constexpr wide at(std::int32_t larger, std::int32_t smaller) const {
    return wide{of_larger} * larger + wide{of_smaller} * smaller + offset;
  }
};

// Computes one chunk of the output's levels.
template <class Byte>
class plane_adder {
  using lanes = lanewise<Byte, std::int8_t, std::int32_t>;
  using vector = vec<std::int32_t>;
  static constexpr int bits = residual_plane::half_bits;

 public:
  CONVKIT_INLINE explicit plane_adder(const residual_recipe& add)
      : plane_(residual_plane::of(add)),
        zero_points_{static_cast<Byte>(add.larger_zero_point),
                     static_cast<Byte>(add.smaller_zero_point)},
        upper_{lanes::factor(plane_.of_larger >> bits), lanes::factor(plane_.of_smaller >> bits)},
        lower_{lanes::factor(plane_.of_larger & INT16_MAX),
               lanes::factor(plane_.of_smaller & INT16_MAX)} {}

  CONVKIT_INLINE void operator()(const Byte* larger, const Byte* smaller,
                                 vector (&levels)[lanes::vectors]) const {
    const typename lanes::chunk terms[]{lanes::load_levels(larger, zero_points_[0]),
                                        lanes::load_levels(smaller, zero_points_[1])};
    for (vector& level : levels) level = vector::broadcast(plane_.offset);
    repeat<2>([&](int t) CONVKIT_INLINE_LAMBDA { lanes::multiply(levels, lower_[t], terms[t]); });
    for (vector& level : levels) level = {level.value >> bits};
    repeat<2>([&](int t) CONVKIT_INLINE_LAMBDA { lanes::multiply(levels, upper_[t], terms[t]); });
    for (vector& level : levels) level = {level.value >> plane_.shift};
  }

 private:
  residual_plane plane_;
  Byte zero_points_[2];
  typename lanes::chunk upper_[2], lower_[2];
};

// Does the first columns of a block whose output has them adjacent, and returns their count.
template <class Byte>
CONVKIT_NOINLINE isize add_by_plane(const unfinished<Byte, Byte>& given,
                                    const residual_recipe& add) {
  const unfinished<Byte, Byte> block = given;
  const plane_adder<Byte> levels_of(add);
  const integer_range bounds = add.range;
  const matrix<const Byte> own{block.sums.data, block.sums.row_step, 1};
  const matrix<const Byte> larger = add.is_residual_larger ? block.residuals() : own;
  const matrix<const Byte> smaller = add.is_residual_larger ? own : block.residuals();
  return store_columns(block.output, block.rows, block.columns, bounds,
                       [&](isize r, isize c, auto& levels) CONVKIT_INLINE_LAMBDA {
                         levels_of(larger.data + (r * larger.row_step + c),
                                   smaller.data + (r * smaller.row_step + c), levels);
                       });
}

CONVKIT_END_DETAIL
