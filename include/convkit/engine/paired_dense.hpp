// One pixel by four filters at a time. A window that is one run of the input, as a dense layer's
// is, is read where it lies. Others are gathered first.
//
//   for each pixel and group:  for each panel
#pragma once

#include "../kernel/gather.hpp"
#include "../kernel/paired/gates.hpp"
#include "paired.hpp"

CONVKIT_BEGIN_DETAIL

template <class Format>
struct paired_dense_engine
    : lone_engine<paired_dense_engine<Format>, Format, paired_matrix_format<true>> {
  using weight_format = paired_matrix_format<true>;

  CONVKIT_COLD static constexpr schedule make_schedule(const geometry& layer,
                                                       const option_fields& options) {
    schedule s{check_flat_pixels(layer), reshaping::flattened};
    if (!s.verdict.ok()) return s;
    const geometry g = reshaped(layer, s.view);
    const window_order order = weight_format::order_of(g);
    // Another size of the image may need the copy.
    if (g.taps() > 1 && order.length() > usable_workspace(options)) return refusal(over_workspace);
    s.workspace = is_one_run(g) ? 0 : order.length();
    s.blocks = g.pixels();
    const float panel =
        times(order.steps(), machine::dense_step_cycles) + machine::dense_panel_cycles;
    const float gathering =
        is_one_run(g) ? 0
                      : times(order.steps(), machine::widened_step_cycles) +
                            times(window_order::of(g).runs, 2, machine::widened_loop_cycles) +
                            machine::widened_call_cycles;
    s.cycles = times(g.pixels(), g.groups,
                     gathering + machine::dense_pixel_cycles +
                         times(divide_up(g.filters, paired_filters), panel)) +
               staging_cycles(g);
    return s;
  }

  template <class Sizes = known_sizes<>>
  CONVKIT_INLINE static void run(const geometry& g, const schedule& s, const operands<Format>& with,
                                 range parts) {
    for (isize pixel = parts.first; pixel < lesser(parts.last, g.pixels()); ++pixel) {
      const isize row = pixel / g.x.output;
      slice_index slice = g.slice_at(row / g.y.output);
      const isize y = row % g.y.output;
      const isize x = pixel % g.x.output;
      for (isize group = 0; group < g.groups; ++group) {
        image<std::int8_t> source = with.input_image(g, slice, 0);
        source.origin += group * g.channels;
        paired_job job = job_of_group<weight_format>(g, with, group);
        if (s.workspace > 0) {
          const matrix<std::int8_t> copy{with.template scratch<std::int8_t>(), job.length, 1};
          if (g.is_padded()) fill_padding(copy.data, job.length, with.padding);
          gather_windows(g, source, y, {x, x + 1}, copy);
        }
        const std::int8_t* const window = s.workspace > 0
                                              ? with.template scratch<std::int8_t>()
                                              : source.at(g.y.source(y), g.x.source(x), 0);
        const isize first = g.output_at(slice, y, x, group * g.filters);
        if constexpr (has_paired_gates<Format>) {
          multiply_gates(job, window, with.output.output + first, g.out.channel);
        } else {
          multiply_dense(job, window, {first, 0, g.out.channel, 0});
        }
      }
    }
  }

 private:
  // A geometry that varies may come to be padded.
  static constexpr bool is_one_run(const geometry& g) {
    if (g.is_padded() || g.varies.rows) return false;
    return g.taps() == 1 ||
           (!g.varies.outputs && (g.x.kernel == 1 || g.has_dense_taps()) &&
            (g.y.kernel == 1 || g.y.dilation * g.in.row == g.x.kernel * g.channels));
  }
};

CONVKIT_END_DETAIL
