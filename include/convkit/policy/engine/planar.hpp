// Vectorises along the width, for planes of pixels with few channels. It reads any plain form of
// weights, Filters adjacent ones at a time, and needs no workspace.
#pragma once

#include "../../kernel/sweep.hpp"
#include "../blocks.hpp"
#include "../offers.hpp"

CONVKIT_BEGIN_DETAIL

template <class Format, class Form, int Filters>
struct planar : lone_engine<planar<Format, Form, Filters>, Format, Form> {
  static constexpr plan make_plan(const geometry& layer, const option_fields& /*options*/) {
    const bool runs_down = flattened(layer).x.input == 1 && layer.x.output == 1;
    plan p{{}, runs_down ? reshaping::transposed : reshaping::flattened};
    const geometry g = reshaped(layer, p.view);
    if (g.in.pixel != 1 && g.in.channel == 1)
      return refusal(unsupported("the input is not planar"));
    cut_blocks(g, 4, 4096, p);
    const isize tile = kernel::vectors * Format::lanes;
    const bool in_reach = g.in.pixel == 1 && g.x.stride <= 3;
    const isize whole = in_reach ? greater(g.x.interior().size() - Format::lanes, 0) / tile : 0;
    const isize singles = divide_up(g.x.output - whole * tile, Format::lanes);
    const double gather = times(Format::lanes, 1.2);
    const double edge = g.x.is_padded() ? lesser(times(singles), 2) : 1;
    const double single =
        g.x.stride * g.in.pixel == 1 ? times(singles, 5) + edge * 4 : times(singles, 5 + gather);
    const double per_tap = times(whole, kernel::vectors, Filters + g.x.stride, 0.5) + single;
    const double stores =
        g.out.pixel == 1 ? 0 : interleave_cycles<float>(times(g.x.output, 2 * Filters));
    p.cycles = times(
        g.batch, g.y.output, g.groups, divide_up(g.filters, Filters),
        times(g.taps(), g.channels, per_tap) + times(whole + singles + 2, call_cycles) + stores);
    return p;
  }

  CONVKIT_INLINE static void run(const geometry& g, const plan& p, const operands_of<planar>& with,
                                 range parts) {
    for (isize part = parts.first; part < parts.last; ++part) {
      const block b = block_at(g, p, part);
      for (isize group = 0; group < g.groups; ++group) {
        for (isize f = 0; f < g.filters; f += Filters) {
          rows(g, p.view == reshaping::transposed, with, b, group,
               piece(f / Filters, Filters, g.filters));
        }
      }
    }
  }

 private:
  using kernel = sweeper<Format, typename Form::weight, Filters>;

  CONVKIT_INLINE static void rows(const geometry& g, bool down, const operands_of<planar>& with,
                                  const block& b, isize group, range filters) {
    const isize filter = group * g.filters + filters.first;
    const auto position = Form::locate(g, filter);
    const isize tap = position(1, 0) - position(0, 0);

    const isize tap_across = down ? tap : tap * g.x.kernel;
    const bool direct = with.output.is_direct(g.out.pixel);
    const isize longest = direct ? b.xs.size() : writer<Format>::capacity / Filters;
    for (isize y = b.ys.first; y < b.ys.last; ++y) {
      const range taps = g.y.taps_inside(y);
      const isize from_y = taps.size() > 0 ? g.y.source(y, taps.first) : 0;
      for (isize x = b.xs.first; x < b.xs.last; x += longest) {
        const sweep_job<typename Format::input, typename Form::weight> job{
            with.input + g.in.at(b.image, from_y, 0, group * g.channels),
            g.in.pixel,
            g.x.source(x),
            g.x.stride,
            g.x.dilation,
            g.x.input,
            with.weights + (position(0, 0) + (taps.size() > 0 ? taps.first * tap_across : 0)),
            g.x.kernel,
            down ? tap * g.y.kernel : tap,
            {taps.size(), g.y.dilation * g.in.row, tap_across},
            {g.channels, g.in.channel, position(0, 1) - position(0, 0)},
            with.start + Form::slot(g, filter)};
        const isize count = lesser(longest, b.xs.last - x);
        with.output.write({g.out.at(b.image, y, x, filter), g.out.channel, g.out.pixel, 0},
                          filters.size(), count, Filters, direct,
                          [&](const auto& store, isize /*first*/, isize height)
                              CONVKIT_INLINE_LAMBDA { kernel::run(job, store, count, height); });
      }
    }
  }
};

// The planar engines for a matrix form, whose filters lie side by side.
template <class Rule, class Format, class Form>
using planar_offers = offers_if<Format::sums_floats && Format::lanes >= 4, Rule,
                                planar<Format, Form, 1>, planar<Format, Form, 4>>;

CONVKIT_END_DETAIL
