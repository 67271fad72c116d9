// Groups that are too narrow to fill a vector, and depth multipliers. A copy of the input gives
// each filter a channel of its own, with a group's channels as further rows. That is a depthwise
// layer.
//
//   for each block:  spread its input;  run the depthwise engine
#pragma once

#include "../kernel/spread.hpp"
#include "depthwise.hpp"

CONVKIT_BEGIN_DETAIL

template <class Inner>
struct grouped_engine {
  using format = typename Inner::format;
  using weight_format = grouped_format<format>;

  Inner inner;

  static constexpr weight_format weights(bool /*fast_math*/) { return {}; }

  [[nodiscard]] CONVKIT_COLD constexpr schedule make_schedule(const geometry& g,
                                                              const option_fields& options) const {
    const bool is_narrow = g.groups > 1 && g.channels <= machine::most_spread &&
                           g.filters <= machine::most_spread && g.channels * g.filters > 1;
    if (!is_narrow || g.in.channel != 1 || !g.z.is_pointwise() || g.repeats_input() ||
        g.varies.taps || (g.channels > 1 && g.y.dilation > 1))
      return refusal(unsupported("spreading takes narrow groups in NHWC, padded with zeros"));
    const wide pixel = wide{g.channels} * spread_pitch<input>(g);
    if (capped_product(pixel, wide{g.y.output} * g.y.stride + g.y.kernel + g.y.input,
                       wide{g.x.output} * g.x.stride + wide{g.x.kernel} * g.x.dilation + g.x.input,
                       g.y.dilation) > max_elements)
      return refusal(unsupported("the spread input would be too large"));
    schedule s =
        inner.make_schedule(spread(g, {{}, {0, g.y.output}, {0, g.x.output}}), options, false);
    if (!s.verdict.ok()) return s;
    s.shares = s.cuts = 1;
    cut_blocks(g, machine::spread_rows, machine::line_outputs, s);
    fit_patch(g, pixel * bytes_of<input>, options, s);
    s.cycles = times(s.cycles, g.slices()) +
               times(s.blocks, pixel,
                     times(patch_pixels(g, s), element_cycles(g)) + machine::spread_setup_cycles);
    share_out(s, 1, s.height, options);
    return s;
  }

  template <class Sizes = known_sizes<>>
  CONVKIT_INLINE void run(const geometry& g, const schedule& s, const operands<format>& with,
                          range parts) const {
    operands<format> copied = with;
    copied.input = with.template scratch<input>();
    schedule whole{};
    whole.blocks = 1;
    for (isize part = parts.first; part < end_of_parts(g, s, parts); ++part) {
      block b = part_at(g, s, with, part).cut;
      if (b.xs.size() == 0) continue;
      range ys = inputs_of(g.y, b.ys);
      range xs = inputs_of(g.x, b.xs);
      if (ys.size() > 0 && xs.size() > 0)
        spread_groups(g, with.input_image(g, b.slice, 0), ys, xs, with.template scratch<input>());
      call_engine(inner, spread(g, b), whole, copied);
    }
  }

 private:
  using input = typename format::input;

  // Of spreading one element.
  CONVKIT_INLINE static constexpr float element_cycles(const geometry& g) {
    if (g.filters < g.channels || format::lanes == 1) return machine::spread_element_cycles;
    const wide row_bytes = greater(g.all_filters() * bytes_of<input>, spread_piece_bytes);
    const bool are_alike = (g.filters & (g.filters - 1)) == 0;  // See `spread_alike`.
    const float per_byte = row_bytes > machine::long_spread_row_bytes && !are_alike
                               ? machine::long_spread_byte_cycles
                               : machine::spread_byte_cycles;
    return times(row_bytes, per_byte) / times(g.all_filters());
  }

  // The depthwise layer that gives a block from its spread input.
  CONVKIT_INLINE static constexpr geometry spread(const geometry& g, const block& b) {
    const axis x = axis_of_block(g.x, b.xs);
    tensor_view out = g.out;
    out.origin = g.output_at(b.slice, b.ys.first, b.xs.first, 0);
    return {1,
            g.all_filters(),
            1,
            1,
            {1, 1, 1, 1, 1, 0, {0, 1}},
            axis_of_block(g.y, b.ys, g.channels),
            x,
            {0, 0, 0, x.input * spread_pitch<input>(g), spread_pitch<input>(g), 1},
            out,
            zeros,
            {}};
  }
};

template <class Format, int Taps = 1, int Stride = 1>
using grouped_window = outer_window<grouped_engine, Format, Taps, Stride>;

CONVKIT_END_DETAIL
