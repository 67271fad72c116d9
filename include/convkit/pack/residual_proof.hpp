// Proves that a `residual_plane` gives the exact sum for all 65,536 pairs of bytes.
#pragma once

#include <cstdint>

#include "../kernel/epilogue/residual_plane.hpp"

CONVKIT_BEGIN_DETAIL

// Of two levels, as TensorFlow Lite has it.
constexpr std::int32_t exact_sum(const residual_recipe& add, std::int32_t larger,
                                 std::int32_t smaller) {
  const residual_term& term = add.smaller;
  const std::int32_t total =
      larger * (1 << 19) +
      rescale(smaller * (1 << term.left_shift), term.factor.multiplier, term.factor.shift, true);
  return rescale(total, add.of_total.multiplier, add.of_total.shift, true);
}

// The plane is within 2^-10 of a step from the exact sum before that is rounded down. So only the
// pairs as near to a whole step need a look, and their fractions find them.
constexpr bool is_plane_exact(const residual_recipe& add, std::int32_t lowest) {
  const residual_plane plane = residual_plane::of(add);
  const int bits = residual_plane::half_bits + plane.shift;
  const auto bucket = [&](wide value) { return value >> (bits - 8) & 255; };
  const auto limited = [&](wide level) {
    return clamped(level + add.range.zero_point, add.range.low, add.range.high);
  };
  const std::int32_t before_first = lowest - add.larger_zero_point - 1;
  // Lists of the larger bytes, counted from one, by their terms' fractions.
  std::int16_t first[256]{};
  std::int16_t next[257]{};
  for (std::int16_t i = 1; i <= 256; ++i) {
    std::int16_t& head = first[bucket(wide{plane.of_larger} * (before_first + i))];
    next[i] = head;
    head = i;
  }
  for (std::int32_t byte = lowest; byte < lowest + 256; ++byte) {
    const std::int32_t smaller = byte - add.smaller_zero_point;
    const wide least = bucket(-plane.at(0, smaller) - (wide{1} << (bits - 9)));
    for (wide tie = least; tie < least + 2; ++tie) {
      for (std::int32_t i = first[tie & 255]; i > 0; i = next[i]) {
        if (limited(plane.at(before_first + i, smaller) >> bits) !=
            limited(exact_sum(add, before_first + i, smaller)))
          return false;
      }
    }
  }
  return true;
}

// A recipe's `plane_offset`, for bytes from `lowest` on.
CONVKIT_COLD constexpr std::uint8_t find_plane_offset(residual_recipe add, std::int32_t lowest) {
  if (add.of_total.shift < residual_plane::least_shift) return 0;
  for (int i = 0; i < plane_offsets; ++i) {
    // From the middle outwards.
    add.plane_offset =
        static_cast<std::uint8_t>(plane_offsets / 2 + 1 + (i % 2 == 0 ? -i : i + 1) / 2);
    if (is_plane_exact(add, lowest)) return add.plane_offset;
  }
  return 0;
}

CONVKIT_END_DETAIL
