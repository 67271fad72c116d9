// One pixel of a depthwise layer whose window is a line, on the input where it lies. Each tap is
// one word of four channels. Nothing is set up, so it suits the few outputs of a stream's step.
#pragma once

#include <cstdint>

#include "panels.hpp"

CONVKIT_BEGIN_DETAIL

struct line_window {
  const std::int8_t* first;  // The first channel of the first tap that is inside.
  range inside;              // The other taps are padding.
  isize tap_step, channel_step;
};

// The weights are [filter][tap].
CONVKIT_INLINE void add_words(const std::int8_t* from, isize step, const std::int8_t* weights,
                              isize taps, std::int32_t (&sums)[paired_filters]) {
  const std::int8_t* const end = weights + taps;
  const std::int8_t* later = end + taps;
  do {
    const std::int32_t word = in_order::load_bytes(from);
    repeat<2>([&](int i) CONVKIT_INLINE_LAMBDA {
      const std::int32_t first = in_order::load(weights + i * taps);
      const std::int32_t second = in_order::load(later + i * taps);
      const std::int32_t pair = i == 0 ? in_order::even_bytes(word) : in_order::odd_bytes(word);
      sums[i] = in_order::low_product(first, pair, sums[i]);
      sums[i + 2] = in_order::cross(second, pair, sums[i + 2]);
    });
    from = displaced(opaque(from), step);
    later = opaque(later + 1);
  } while ((weights = opaque(weights + 1)) != end);
}

// Whole, quick panels, for a window with no padding. Returns how many filters it stored.
template <bool TiesAway>
CONVKIT_COMPACT isize filter_words(const paired_job& job, const line_window& window,
                                   std::int8_t* to) {
  const std::int8_t* weights = job.weights;
  isize done = 0;
  for (; done + paired_filters <= job.filters; done += paired_filters) {
    const auto& scales = *reinterpret_cast<const panel_scales*>(weights + 4 * job.length);
    if (scales.has_plain()) break;
    std::int32_t sums[]{scales.starts[0], scales.starts[1], scales.starts[2], scales.starts[3]};
    add_words(window.first + done, window.tap_step, weights, job.length, sums);
    repeat<paired_filters>([&](int f) CONVKIT_INLINE_LAMBDA {
      to[done + f] = scales.quick(f).byte_of_whole<TiesAway>(sums[f]);
    });
    weights = reinterpret_cast<const std::int8_t*>(&scales + 1);
  }
  return done;
}

// Any one filter of the job's first panel. `at` says where a residual would lie.
CONVKIT_COLD inline std::int8_t filter_any_line(const paired_job& job, const line_window& window,
                                                isize filter, isize at) {
  const auto& scales = *reinterpret_cast<const panel_scales*>(job.weights + 4 * job.length);
  const auto padding = static_cast<std::int8_t>(job.out.recipe.padding);
  const std::int32_t zero_point = job.zero_points == nullptr ? 0 : job.zero_points[filter];
  wide sum = scales.starts[filter];
  for (isize tap = 0; tap < job.length; ++tap) {
    const std::int32_t input = window.inside.contains(tap)
                                   ? window.first[(tap - window.inside.first) * window.tap_step +
                                                  filter * window.channel_step]
                                   : padding;
    sum += input * job.weights[filter * job.length + tap] - zero_point * (input - padding);
  }
  return any_byte(scales, filter, wrapped(sum), 0, job.out.level_at(at), job.out.recipe);
}

// All of a pixel's channels, as far as the output.
CONVKIT_COLD inline void filter_pixel(paired_job job, line_window window, const place& pixel) {
  constexpr isize staged_filters = 8 * paired_filters;
  const bool may_be_quick =
      window.inside.size() == job.length && window.channel_step == 1 && !job.out.adds_levels();
  const bool stores = pixel.column_step == 1 && job.out.residual == nullptr;
  const isize filters = job.filters;
  std::int8_t staged[staged_filters];
  for (isize first = 0, count = 0; first < filters; first += count) {
    const place to{pixel.offset + first * pixel.column_step, 0, pixel.column_step, 0};
    std::int8_t* const bytes = stores ? job.out.output + to.offset : staged;
    job.filters = stores ? filters - first : lesser(filters - first, staged_filters);
    const auto quick = job.out.recipe.ties_away ? filter_words<true> : filter_words<false>;
    count = may_be_quick ? quick(job, window, bytes) : 0;
    if (count == 0) {
      for (; count < lesser(job.filters, paired_filters); ++count)
        bytes[count] = filter_any_line(job, window, count, to.offset + count * to.column_step);
    }
    if (!stores) job.out.deliver({staged, 0, 1}, to, 1, count);
    job.weights += divide_up(count, paired_filters) * (4 * job.length + bytes_of<panel_scales>);
    window.first = displaced(window.first, count * window.channel_step);
    if (job.zero_points != nullptr) job.zero_points += count;
  }
  if (job.out.needs_finish()) job.out.finish(pixel, 1, filters);
}

CONVKIT_END_DETAIL
