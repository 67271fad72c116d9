// The definition of the convolution, as a loop. It takes every layer and needs no workspace.
#pragma once

#include "blocks.hpp"
#include "cost.hpp"

CONVKIT_BEGIN_DETAIL

template <class Format, class WeightFormat>
struct reference_engine
    : lone_engine<reference_engine<Format, WeightFormat>, Format, WeightFormat> {
  CONVKIT_COLD static constexpr schedule make_schedule(const geometry& g,
                                                       const option_fields& /*options*/) {
    schedule s{};
    cut_blocks(g, 1, machine::line_outputs, s);
    const float per_tap =
        machine::reference_tap_cycles + machine::reference_product_cycles * times(g.channels);
    s.cycles = times(g.pixels(), g.all_filters(),
                     machine::reference_output_cycles + times(g.taps(), per_tap)) *
               (machine::small_code ? machine::small_code_reference_factor : 1);
    return s;
  }

  template <class Sizes = known_sizes<>>
  CONVKIT_INLINE static void run(const geometry& g, const schedule& s, const operands<Format>& with,
                                 range parts) {
    for (isize part = parts.first; part < end_of_parts(g, s, parts); ++part) {
      const block& b = part_at(g, s, with, part).whole;
      for (isize x = b.xs.first; x < b.xs.last; ++x) {
        for (isize f = 0; f < g.all_filters(); ++f) {
          with.output.write_one(
              {g.output_at(b.slice, b.ys.first, x, f), 1, 1, WeightFormat::slot(g, f)},
              sum(g, with, b.slice, b.ys.first, x, f));
        }
      }
    }
  }

 private:
  using total = typename stack_block<Format>::total;

  static total sum(const geometry& g, const operands<Format>& with, slice_index slice, isize y,
                   isize x, isize filter) {
    const auto position = WeightFormat::locate(g, filter);
    const isize slot = WeightFormat::slot(g, filter);
    const bool corrects = with.template lacks_zero_points<typename WeightFormat::weight>();
    auto result = static_cast<total>(with.start[slot]);
    for (isize tap = 0; tap < g.taps(); ++tap) {
      const isize kz = tap / g.slice_taps();
      const isize from_y = g.y.source(y, tap / g.x.kernel % g.y.kernel);
      const isize from_x = g.x.source(x, tap % g.x.kernel);
      const bool inside = range{0, g.z.input}.contains(g.z.source(slice.z, kz)) &&
                          range{0, g.y.input}.contains(from_y) &&
                          range{0, g.x.input}.contains(from_x);
      const isize pixel =
          with.input_image(g, slice, kz)
              .offset(g.y.stored_at(from_y, g.pad_mode), g.x.stored_at(from_x, g.pad_mode),
                      filter / g.filters * g.channels);
      // A sum for each tap keeps the rounding error of a long window small.
      total of_tap = 0;
      for (isize c = 0; c < g.channels; ++c) {
        const auto input =
            static_cast<total>(inside ? with.input[pixel + c * g.in.channel] : with.padding);
        const auto weight =
            static_cast<total>(with.template weights<WeightFormat>()[position(tap, c)]);
        of_tap += (input + WeightFormat::input_offset) * weight;
        if (corrects)
          of_tap -= (input - static_cast<total>(with.padding)) * with.weight_zero_points[slot];
      }
      result += of_tap;
    }
    return result;
  }
};

CONVKIT_END_DETAIL
