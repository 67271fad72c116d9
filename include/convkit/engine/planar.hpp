// Vectorises along the width, for planes of pixels with few channels. It reads any plain format of
// weights, Filters adjacent ones at a time, and needs no workspace.
//
//   for each block, few filters and line:  the kernel
#pragma once

#include "../kernel/planar/row.hpp"
#include "blocks.hpp"
#include "cost.hpp"
#include "multiply.hpp"

CONVKIT_BEGIN_DETAIL

template <class Format, class WeightFormat, int Filters>
struct planar_engine
    : lone_engine<planar_engine<Format, WeightFormat, Filters>, Format, WeightFormat> {
  CONVKIT_COLD static constexpr schedule make_schedule(const geometry& layer,
                                                       const option_fields& options) {
    const bool runs_down =
        layer.x.output == 1 && reshaped(layer, reshaping::flattened).x.input == 1;
    schedule s{{}, runs_down ? reshaping::swapped : reshaping::flattened};
    const geometry g = reshaped(layer, s.view);
    if (g.in.pixel != 1 && g.in.channel == 1)
      return refusal(unsupported("the input is not planar"));
    if (g.z.kernel > 1 || g.repeats_input() || wide{g.taps()} * g.channels > longest_real_sum(g))
      return refusal(unsupported("the planar kernel takes one short sum, and padding of zeros"));
    cut_blocks(g, machine::planar_rows, machine::planar_line_outputs, s);
    s.cycles =
        times(g.slices(), g.y.output, g.groups, divide_up(g.filters, Filters), row_cycles(g));
    share_out(s, 1, s.height * divide_up(s.width, machine::planar_cut_outputs), options);
    return s;
  }

  template <class Sizes = known_sizes<>>
  CONVKIT_INLINE static void run(const geometry& g, const schedule& s, const operands<Format>& with,
                                 range parts) {
    for (isize part = parts.first; part < end_of_parts(g, s, parts); ++part) {
      auto mine = part_at(g, s, with, part);
      for (isize group = 0; group < g.groups; ++group) {
        for (isize f = 0; f < g.filters; f += Filters)
          run_block(g, s.view == reshaping::swapped, with, mine.cut, mine.in_place, group,
                    piece(f / Filters, Filters, g.filters));
      }
    }
  }

 private:
  using weight = typename WeightFormat::weight;
  using kernel = planar_row<Format, weight, Filters>;

  static constexpr float row_cycles(const geometry& g) {
    const isize tile = kernel::vectors * Format::lanes;
    const bool in_reach = g.in.pixel == 1 && g.x.stride <= 3;
    const isize whole = in_reach ? greater(g.x.interior().size() - Format::lanes, 0) / tile : 0;
    const isize singles = divide_up(g.x.output - whole * tile, Format::lanes);
    const float gather = times(Format::lanes, machine::planar_gathered_lane_cycles);
    const float edge = g.x.is_padded() ? lesser(times(singles), 2) : 1;
    const float single =
        g.x.stride * g.in.pixel == 1
            ? times(singles, machine::planar_vector_cycles) + edge * machine::planar_edge_cycles
            : times(singles, machine::planar_vector_cycles + gather);
    const float per_tap =
        times(whole, kernel::vectors, Filters + g.x.stride, machine::planar_tile_cycles) + single;
    const float stores =
        g.out.pixel == 1 ? 0 : interleave_cycles<float>(times(g.x.output, 2 * Filters));
    return times(g.taps(), g.channels, per_tap,
                 machine::small_code ? machine::small_code_planar_factor : 1) +
           times(whole + singles + 2, machine::call_cycles) + stores;
  }

  CONVKIT_INLINE static void run_block(const geometry& g, bool down, const operands<Format>& with,
                                       const block& b,
                                       const block_input<typename Format::input>& source,
                                       isize group, range filters) {
    const isize filter = group * g.filters + filters.first;
    const auto position = WeightFormat::locate(g, filter);
    const isize tap = position(1, 0) - position(0, 0);
    planar_job<typename Format::input, weight> job;
    job.pixel_step = g.in.pixel;
    job.stride = g.x.stride;
    job.dilation = g.x.dilation;
    job.size = g.x.input;
    job.tap_step = down ? tap * g.y.kernel : tap;
    job.across = {0, g.y.dilation * g.in.row, down ? tap : tap * g.x.kernel};
    job.channels = {g.channels, g.in.channel, position(0, 1) - position(0, 0)};
    job.start = with.start + WeightFormat::slot(g, filter);

    const bool direct = with.output.is_direct(g.out.pixel);
    const isize longest =
        direct ? b.xs.size()
               : stack_block<Format>::capacity / Filters / Format::lanes * Format::lanes;
    for (isize y = b.ys.first; y < b.ys.last; ++y) {
      range kys = source.taps.size() > 0 ? g.y.taps_inside(y) : range{0, 0};
      job.across.count = kys.size();
      job.taps = kys.size() > 0 ? g.x.kernel : 0;
      job.inputs = displaced(with.input,
                             source.first.offset(g.y.source(y, kys.first), 0, group * g.channels));
      job.weights = displaced(with.template weights<WeightFormat>(),
                              position(0, 0) + kys.first * job.across.weight_step);
      for (isize x = b.xs.first; x < b.xs.last; x += longest) {
        const isize count = lesser(longest, b.xs.last - x);
        job.first = g.x.source(x);
        with.output.write({g.output_at(b.slice, y, x, filter), g.out.channel, g.out.pixel, 0},
                          {filters.size(), count, Filters}, direct,
                          [&](const auto& store, isize /*first*/, isize rows, isize /*pass*/)
                              CONVKIT_INLINE_LAMBDA { kernel::run(job, store, count, rows); });
      }
    }
  }
};

CONVKIT_END_DETAIL
