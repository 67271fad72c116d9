// The sum of a quantised block and its residual, in rows of each length up to two panels.
#pragma once

#include <convkit/kernel/epilogue/residual.hpp>
#include <convkit/pack/residual_proof.hpp>

#include "support/report.hpp"
#include "support/stores.hpp"

namespace test {

inline residual_recipe draw_residual(const element_type& type) {
  const bool is_byte = type.bytes == 1;
  const int lowest = static_cast<int>(type.lowest);
  const int highest = static_cast<int>(type.highest);
  const int left_shift = is_byte ? 20 : 15;
  const auto multiplier = [] { return rolls.pick({1 << 30, rolls.between(1 << 30, INT32_MAX)}); };
  const auto zero_point = [&] { return is_byte ? rolls.between(lowest, highest) : 0; };
  const int total_shift = rolls.one_in(8) ? rolls.between(-2, 1) : left_shift - rolls.between(0, 2);
  return {{left_shift + 1, {1 << 30, 1}},
          {left_shift, {multiplier(), rolls.between(1, 5)}},
          zero_point(),
          zero_point(),
          rolls.one_in(2),
          0,
          {},
          {multiplier(), total_shift},
          {zero_point(), lowest + rolls.pick({0, 0, 1, 90}), highest - rolls.pick({0, 0, 1, 90})}};
}

// TensorFlow Lite's ADD.
CONVKIT_NOINLINE inline wide added(const residual_recipe& add, wide own, wide residual) {
  const auto scaled = [](wide value, scale_factor factor) {
    return rescale(static_cast<std::int32_t>(value), factor.multiplier, factor.shift, true);
  };
  const wide larger = (add.is_residual_larger ? residual : own) - add.larger_zero_point;
  const wide smaller = (add.is_residual_larger ? own : residual) - add.smaller_zero_point;
  const wide total = larger * (1 << (add.larger.left_shift - 2)) +
                     scaled(smaller * (1 << add.smaller.left_shift), add.smaller.factor);
  return clamped(wide{scaled(total, add.of_total)} + add.range.zero_point, add.range.low,
                 add.range.high);
}

template <class Stored>
void check_residual(const char* type) {
  constexpr element_type element = element_of<Stored>;
  report check(type, " residual");
  for (isize round = 0; round < 400; ++round) {
    const isize columns = 1 + round % (2 * panel_columns + 1);
    const isize rows = roll(1, 3);
    const isize own_step = round_up(columns, vec<std::int32_t>::lanes);
    const isize step = columns + roll(0, 1);
    residual_recipe add = draw_residual(element);
    if (has_planes<Stored> && rolls.one_in(2))
      add.plane_offset = find_plane_offset(add, lowest_of<Stored>);
    const buffer own(element, rows * own_step, {element.lowest, element.highest});
    const buffer residual(element, (rows - 1) * step + columns, {element.lowest, element.highest});
    const buffer output(element, residual.size());
    add_quantized<Stored>({{own.data<Stored>(), own_step, 1},
                           {output.data<Stored>(), step, 1},
                           residual.data<Stored>(),
                           rows,
                           columns},
                          add);
    bool is_right = output.has_clean_margins();
    for (isize i = 0; i < output.size(); ++i) {
      const isize column = i % step;
      is_right &= column < columns
                      ? output.holds(i, added(add, own[i / step * own_step + column], residual[i]))
                      : output.is_poison(i);
    }
    check.expect(is_right, rows, " rows, ", columns, " columns");
  }
}

// The proof looks at few pairs of bytes, and must agree with a look at them all.
inline void check_residual_proof() {
  report check("the proof of a residual's plane");
  isize exact = 0;
  constexpr isize rounds = 60;
  for (isize round = 0; round < rounds; ++round) {
    residual_recipe add = draw_residual(element_of<int8>);
    add.of_total.shift = rolls.between(residual_plane::least_shift, 21);
    add.plane_offset = static_cast<std::uint8_t>(roll(1, plane_offsets));
    add.is_residual_larger = false;
    const residual_plane plane = residual_plane::of(add);
    bool agrees = true;
    for (int pair = 0; agrees && pair < 65536; ++pair) {
      const int own = pair / 256 - 128;
      const int residual = pair % 256 - 128;
      const wide level = plane.at(own - add.larger_zero_point, residual - add.smaller_zero_point) >>
                         (residual_plane::half_bits + plane.shift);
      agrees = clamped(level + add.range.zero_point, add.range.low, add.range.high) ==
               added(add, own, residual);
    }
    check.expect(is_plane_exact(add, -128) == agrees, "round ", round);
    exact += agrees ? 1 : 0;
  }
  check.expect(exact > rounds / 4 && exact < rounds, exact, " planes were exact");
}

}  // namespace test
