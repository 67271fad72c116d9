// Rescales sums in memory by ratios of any size, which `rescaler` alone cannot.
#pragma once

#include <cstdint>

#include "../arithmetic.hpp"

CONVKIT_BEGIN_DETAIL

// A vector of columns, some of whose ratios are a half or more. Such a ratio rounds only once, so
// its lane takes a sum that is shifted further left, and one shift to the right.
template <rounding How>
CONVKIT_INLINE void rescale_mixed(std::int32_t* sums, isize rows, isize step,
                                  const std::int32_t* multipliers, const std::int32_t* shifts) {
  using vector = vec<std::int32_t>;
  const vector one = vector::broadcast(1);
  const vector left = at_least(one - vector::load(shifts), vector::broadcast(0));
  const vector large = vector::load(multipliers) * at_most(left, one);
  struct {
    std::int32_t of_small[vector::lanes], right[vector::lanes], of_large[vector::lanes],
        ones[vector::lanes];
    std::int32_t limit[vector::lanes], widening[vector::lanes];
  } all;
  (vector::load(multipliers) - large).store(all.of_small);
  at_least(vector::load(shifts), one).store(all.right);
  large.store(all.of_large);
  one.store(all.ones);
  vector{vector::broadcast(1 << 30).value >> left.value}.store(all.limit);
  vector{one.value << left.value}.store(all.widening);
  for (; rows > 0; --rows, sums += step) {
    // Few registers cannot hold these, and spilling them would double their stack.
    const auto& lanes = registers<std::int32_t> > 8 ? all : *opaque(&all);
    const vector x = vector::load(sums);
    const vector limit = vector::load(lanes.limit);
    const vector widened =
        at_most(at_least(x, vector::broadcast(0) - limit), limit) * vector::load(lanes.widening);
    (rescaler<How>(lanes.of_small, lanes.right).apply(x) +
     rescaler<rounding::once>(lanes.of_large, lanes.ones).apply(widened))
        .store(sums);
  }
}

// For any shifts, on whole vectors of columns. The results are limited, so that adding a zero point
// cannot overflow. Rounding once is compiled only if MayRoundOnce.
template <bool MayRoundOnce>
CONVKIT_COMPACT void rescale_each(std::int32_t* sums, isize rows, isize columns,
                                  const std::int32_t* multipliers, const std::int32_t* shifts,
                                  rounding how) {
  using vector = vec<std::int32_t>;
  for (isize first = 0; first < columns; first += vector::lanes) {
    // Limiting a sum changes no output, as long as the multiplier is not small.
    bool is_plain = vector::lanes > 1;
    for (isize c = first; c < first + vector::lanes; ++c)
      is_plain &= shifts[c] > 0 || (shifts[c] > -24 && multipliers[c] >= 1 << 24);
    if (is_plain && MayRoundOnce && how == rounding::once) {
      rescale_mixed<rounding::once>(sums + first, rows, columns, multipliers + first,
                                    shifts + first);
    } else if (is_plain) {
      rescale_mixed<rounding::ties_away>(sums + first, rows, columns, multipliers + first,
                                         shifts + first);
    }
    for (isize c = first; !is_plain && c < first + vector::lanes; ++c) {
      for (isize r = 0; r < rows; ++r) {
        std::int32_t* const at = sums + r * columns + c;
        const std::int32_t value =
            MayRoundOnce && how == rounding::once
                ? rescale_once(*at, multipliers[c], shifts[c])
                : rescale(*at, multipliers[c], shifts[c], how == rounding::ties_away);
        *at = clamped(value, -(1 << 30), (1 << 30) - 1);
      }
    }
  }
}

CONVKIT_END_DETAIL
