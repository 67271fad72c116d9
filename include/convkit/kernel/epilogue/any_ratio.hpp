// Rescales sums in memory by ratios of any size, which `rescaler` alone cannot.
#pragma once

#include <cstdint>

#include "../arithmetic.hpp"

CONVKIT_BEGIN_DETAIL

// A vector of columns, some of whose ratios are a half or more. Such a ratio rounds only once, so
// its lane takes a sum that is shifted further left, and one shift to the right.
template <rounding How, bool HasSmall = true>
CONVKIT_INLINE void rescale_mixed(std::int32_t* sums, isize rows, isize step,
                                  const std::int32_t* multipliers, const std::int32_t* shifts) {
  using vector = vec<std::int32_t>;
  const vector one = vector::broadcast(1);
  const vector left = at_least(one - vector::load(shifts), vector::broadcast(0));
  const vector large = vector::load(multipliers) * at_most(left, one);
  std::int32_t factors[4][vector::lanes];
  (vector::load(multipliers) - large).store(factors[0]);
  at_least(vector::load(shifts), one).store(factors[1]);
  large.store(factors[2]);
  one.store(factors[3]);
  const rescaler<How> of_small(factors[0], factors[1]);
  const rescaler<rounding::once> of_large(factors[2], factors[3]);
  const vector limit{vector::broadcast(1 << 30).value >> left.value};
  const vector power_of_two{one.value << left.value};
  for (; rows > 0; --rows, sums += step) {
    const vector x = vector::load(sums);
    const vector limited = at_most(at_least(x, vector::broadcast(0) - limit), limit);
    const vector scaled = of_large.apply(limited * power_of_two);
    (HasSmall ? of_small.apply(x) + scaled : scaled).store(sums);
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
    int others = vector::lanes == 1;
    int small = machine::small_code;
    for (isize i = 0; i < vector::lanes; ++i) {  // A loop that compilers vectorise.
      const std::int32_t shift = shifts[first + i];
      others |= (shift <= 0) & ((shift <= -24) | (multipliers[first + i] < 1 << 24));
      small |= shift > 0;
    }
    const bool is_plain = others == 0;
    if (is_plain && small == 0) {
      rescale_mixed<rounding::once, false>(sums + first, rows, columns, multipliers + first,
                                           shifts + first);
    } else if (is_plain && MayRoundOnce && how == rounding::once) {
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
