// Depthwise layers of signals, one pixel at a time. It reads the weights of `planes_engine`.
//
//   for each pixel:  for each four channels:  for each tap
#pragma once

#include "../kernel/paired/words.hpp"
#include "paired.hpp"

CONVKIT_BEGIN_DETAIL

template <class Format>
struct paired_words_engine : lone_engine<paired_words_engine<Format>, Format, planes_format> {
  using weight_format = planes_format;

  CONVKIT_COLD static constexpr schedule make_schedule(const geometry& g,
                                                       const option_fields& /*options*/) {
    if (g.channels > 1 || g.filters > 1 || lesser(g.y.kernel, g.x.kernel) > 1 || g.varies.taps)
      return refusal(unsupported("the layer is not one depthwise filter along a line"));
    schedule s{check_flat(g), reshaping::none};
    s.blocks = g.pixels();
    const float quick_pixels =
        g.in.channel == 1 ? times(g.slices(), g.y.interior().size(), g.x.interior().size()) : 0;
    const float quick = times(quick_pixels, g.groups / paired_filters);
    const float slow = times(g.pixels(), g.groups) - times(quick, paired_filters);
    s.cycles = quick * (times(g.taps(), machine::word_tap_cycles) + machine::word_panel_cycles) +
               slow * (times(g.taps(), machine::lone_tap_cycles) + machine::lone_filter_cycles) +
               times(g.pixels(), machine::dense_pixel_cycles) +
               (g.out.channel == 1 ? 0 : staging_cycles(g));
    return s;
  }

  template <class Sizes = known_sizes<>>
  CONVKIT_INLINE static void run(const geometry& g, const schedule& /*s*/,
                                 const operands<Format>& with, range parts) {
    const paired_job job{
        with.template weights<weight_format>(),
        with.template lacks_zero_points<std::int8_t>() ? with.weight_zero_points : nullptr,
        g.taps(),
        0,
        g.groups,
        bytes_of_run(with.output)};
    const bool is_along_x = g.x.kernel > 1;
    for (isize pixel = parts.first; pixel < lesser(parts.last, g.pixels()); ++pixel) {
      const isize row = pixel / g.x.output;
      const slice_index slice = g.slice_at(row / g.y.output);
      const isize y = row % g.y.output;
      const isize x = pixel % g.x.output;
      const image<std::int8_t> source = with.input_image(g, slice, 0);
      const range kys = g.y.taps_inside(y);
      const range kxs = g.x.taps_inside(x);
      line_window window{with.input,
                         {0, 0},
                         is_along_x ? g.x.dilation * source.pixel : g.y.dilation * source.row,
                         source.channel};
      if (kys.size() > 0 && kxs.size() > 0) {
        window.first = source.at(g.y.source(y, kys.first), g.x.source(x, kxs.first), 0);
        window.inside = is_along_x ? kxs : kys;
      }
      filter_pixel(job, window, {g.output_at(slice, y, x, 0), 0, g.out.channel, 0});
    }
  }
};

CONVKIT_END_DETAIL
