// One pixel by all the panels of a dense layer, as far as 16-bit outputs.
#pragma once

#include <cstdint>

#include "panels.hpp"

CONVKIT_BEGIN_DETAIL

// The weights have no zero points. Outputs are `step` apart.
CONVKIT_COMPACT inline void multiply_gates(const paired_job& job, const std::int8_t* window,
                                           std::int16_t* to, isize step) {
  const integer_range range = job.out.recipe.range;
  const auto* weights = reinterpret_cast<const any_word*>(job.weights);
  for (isize left = job.filters; left > 0; left -= paired_filters) {
    const auto& scales = *reinterpret_cast<const panel_scales*>(weights + 2 * job.steps);
    filter_pair sums[]{{scales.starts[0], scales.starts[1]}, {scales.starts[2], scales.starts[3]}};
    const bool is_plain = scales.is_plain(0);
    if (is_plain) {
      add_one_pixel<false, 2>(window, job.length, weights, sums);
    } else {
      add_one_pixel<true, machine::dense_turn_words>(window, job.length, weights, sums);
    }
    repeat<paired_filters>([&](int f) CONVKIT_INLINE_LAMBDA {
      if (f >= left) return;
      const filter_pair pair = sums[f / 2];
      const quick_scale scale{scales.multipliers[f], 1, scales.shifts[f]};
      const std::int32_t level =
          is_plain
              ? rescale(f % 2 == 0 ? pair.lower : pair.upper, scale.multiplier,
                        scale.shift - panel_scales::plain_shift, true)
              : scale.unsaturated<true>(f % 2 == 0 ? pair.lower * 2 : pair.shifted() >> 7) >> 1;
      *to = static_cast<std::int16_t>(
          clamped(level, range.low - range.zero_point, range.high - range.zero_point) +
          range.zero_point);
      to = displaced(to, step);
    });
    weights = reinterpret_cast<const any_word*>(&scales) + panel_scale_bytes<false> / 4;
  }
}

CONVKIT_END_DETAIL
