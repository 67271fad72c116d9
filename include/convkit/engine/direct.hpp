// Multiplies the input where it lies. The output is cut into rectangles whose pixels have the same
// taps inside the image, so taps in the padding cost nothing.
//
//   for each block, panel of filters, rectangle and line:  multiply_out
#pragma once

#include "../pack/weight_formats.hpp"
#include "blocks.hpp"
#include "direct_cost.hpp"
#include "multiply.hpp"

CONVKIT_BEGIN_DETAIL

// Outputs along one axis that share their taps.
struct stretch {
  range outputs, taps;
};

// The longest one that starts at `first` and ends by `last`.
CONVKIT_INLINE constexpr stretch find_stretch(const axis& a, range interior, isize first,
                                              isize last) {
  range taps = a.taps_inside(first);
  isize end = interior.contains(first) ? lesser(interior.last, last) : first + 1;
  for (; end < last && !interior.contains(end); ++end) {
    range next = a.taps_inside(end);
    if (next.first != taps.first || next.last != taps.last) break;
  }
  return {{first, end}, taps};
}

// Without PerTap it reads the weights of `im2col_engine`, and so takes only pointwise layers.
template <class Format, bool PerTap = true, class Loop = loop_of<Format>>
struct direct_engine
    : lone_engine<direct_engine<Format, PerTap, Loop>, Format, matrix_format<Loop, PerTap>> {
  using weight_format = matrix_format<Loop, PerTap>;

  CONVKIT_COLD static constexpr schedule make_schedule(const geometry& layer,
                                                       const option_fields& options) {
    schedule s{check(layer), longest_lines(layer)};
    if (!s.verdict.ok()) return s;
    const geometry g = reshaped(layer, s.view);
    const wide weight_bytes =
        capped_product(weight_format::sizes(g).weights, bytes_of<typename Loop::weight>);
    if (has_caches) {
      cut_for_caches(g, weight_bytes, s);
    } else if (copies_input(g)) {
      constexpr isize pixels = machine::direct_most_pixels;
      cut_blocks(g, greater(pixels / g.x.output, machine::direct_padded_rows), pixels, s);
    } else {
      cut_blocks(g, g.y.output, g.x.output, s);
    }
    if (copies_input(g)) fit_patch(g, wide{g.channels} * bytes_of<input>, options, s);
    s.cycles = with_weight_traffic(cycles(g, s) * to_m4_cycles<Format>(machine::m4_direct_factor),
                                   weight_bytes, s.blocks);
    share_out(s, panels<Loop>(g).count(), s.height * s.width / 2, options, is_best_cut(g));
    return s;
  }

  template <class Sizes = known_sizes<>>
  CONVKIT_INLINE static void run(const geometry& g, const schedule& s, const operands<Format>& with,
                                 range parts) {
    panels<Loop> all(g);
    range inner_ys = interior_of(g.y);
    range inner_xs = interior_of(g.x);
    for (isize part = parts.first; part < end_of_parts(g, s, parts); ++part) {
      auto mine = part_at(g, s, with, part, all.count());
      block b = mine.whole;
      block cut = mine.cut;
      if (s.cuts > 1 && cut.xs.size() == 0) continue;
      block_input<input> source = mine.in_place;
      for (isize i = mine.share.first, group = -1; i < mine.share.last; ++i) {
        panel filters = all[i];
        if (copies_input(g) && group != filters.group) {
          group = filters.group;
          source = call_inlined_if<Format::is_fixed, input_copied<Format>>(
              g, with, cut, source, piece(group, g.channels, g.all_channels()), false);
        }
        for (stretch y{{0, b.ys.first}, {}}; y.outputs.last < b.ys.last;) {
          y = stretch_from(g.y, inner_ys, y.outputs.last, b.ys.last);
          for (stretch x{{0, b.xs.first}, {}}; x.outputs.last < b.xs.last;) {
            x = stretch_from(g.x, inner_xs, x.outputs.last, b.xs.last);
            const bool is_alone = y.outputs.size() == 1 && x.outputs.size() == 1;
            stretch my_y{s.cuts == 1 ? y.outputs : within(y.outputs, cut.ys), y.taps};
            stretch my_x{s.cuts == 1 ? x.outputs : within(x.outputs, cut.xs), x.taps};
            if (s.cuts == 1 || (my_y.outputs.size() > 0 && my_x.outputs.size() > 0))
              rectangle<typename tiles_of<Loop, Sizes>::type>(g, with, source, my_y, my_x, filters,
                                                              is_alone);
          }
        }
      }
    }
  }

 private:
  using input = typename Format::input;
  using sum = typename Format::sum;
  using job_type = gemm_job<job_loop<Format, Loop>>;

  // The terms of skipped taps, of up to 128 * 128 each, must fit half of a 32-bit sum.
  static constexpr wide most_offset_terms = 65000;

  // Small code requantises quickly only in a line kernel.
  static constexpr bool stores_slowly = machine::small_code && Format::requantizes &&
                                        !Loop::is_long &&
                                        !line_kernel<Loop, store_of<Format>>::exists;

  CONVKIT_INLINE static range interior_of(const axis& a) {
    return a.is_padded() ? a.interior() : range{0, a.output};
  }

  CONVKIT_INLINE static stretch stretch_from(const axis& a, range interior, isize first,
                                             isize last) {
    if (Format::is_fixed && !a.is_padded()) return {{first, last}, {0, a.kernel}};
    if (!Format::is_fixed && interior.contains(first))
      return {{first, lesser(interior.last, last)}, {0, a.kernel}};
    return call_inlined_if<Format::is_fixed, find_stretch>(a, interior, first, last);
  }

  static constexpr bool copies_input(const geometry& g) {
    return g.is_planar() || (Format::takes_repeats && g.repeats_input());
  }

  // Whether a row of taps is one run, in both the input and the weights.
  static constexpr bool merges_taps(const geometry& g) {
    return (copies_input(g) ? g.x.dilation == 1 : g.x.dilation * g.in.pixel == g.channels) &&
           g.channels % Loop::depth == 0;
  }

  static constexpr status check(const geometry& g) {
    if (!PerTap && g.taps() > 1) return unsupported("the layer is not pointwise");
    if (Loop::ways > 1 && (g.filters > Format::lanes / Loop::ways || g.channels % Loop::depth != 0))
      return unsupported("the groups do not suit the narrow kernel");
    if (Format::has_wide_totals && Loop::input_offset != 0 &&
        wide{g.taps()} * g.channels > most_offset_terms)
      return {status_code::accumulator_overflow,
              "the direct policy's sums could overflow with this many terms"};
    return {};
  }

  static constexpr void cut_for_caches(const geometry& g, wide weight_bytes, schedule& s) {
    const bool has_few_weights = weight_bytes <= machine::l1_bytes;
    const wide input_bytes = has_few_weights ? machine::direct_input_of_l1.of(machine::l1_bytes)
                                             : machine::direct_input_of_l2.of(machine::l2_bytes);
    const wide pixel_bytes =
        capped_product(g.channels, bytes_of<input>, g.z.kernel, lesser(g.y.stride, g.y.kernel),
                       lesser(g.x.stride, g.x.kernel));
    const wide outputs = machine::direct_output_of_l2.of(machine::l2_bytes) /
                         capped_product(g.all_filters(), bytes_of<typename Format::output>);
    const wide cached =
        lesser(input_bytes / pixel_bytes, has_few_weights ? outputs : machine::direct_most_pixels);
    const auto pixels = static_cast<isize>(
        clamped(cached, machine::direct_least_pixels, machine::direct_most_pixels));
    cut_blocks(g, greater(pixels / g.x.output, g.x.is_padded() ? machine::direct_padded_rows : 1),
               pixels, s);
    if (s.width == g.x.output) return;
    s.width = round_up(s.width, Loop::max_rows(Loop::max_vectors));  // Whole tiles.
    s.blocks = count_blocks(g, s);
  }

  static constexpr float cycles(const geometry& g, const schedule& s) {
    const float slice = rectangles_cycles<Loop>(g, s, merges_taps(g), weight_format::has_offset);
    const float depth_taps = times(g.z.kernel + greater(g.z.taps_inside(0).size(), 1) +
                                   g.z.taps_inside(g.z.output / 2).size()) /
                             3;
    // Small code inlines the first rectangle and its first line, at no cost.
    const float inlined =
        machine::small_code && !g.is_padded()
            ? times(panels<Loop>(g).count(), machine::rectangle_cycles + line_start_cycles)
            : 0;
    const float copied = copies_input(g) ? times(s.blocks, g.groups, patch_pixels(g, s)) : 0;
    return times(g.groups, g.slices(), depth_taps, slice) - inlined +
           input_copy_cycles<input>(g, copied, g.channels) +
           times(output_cycles<Format>(g) + times(g.pixels(), g.all_filters(),
                                                  stores_slowly ? machine::slow_store_cycles : 0),
                 g.z.kernel);
  }

  // Undoes the zero point that `pack` folded in for the taps that are skipped.
  CONVKIT_INLINE static void restore_taps(const geometry& g, const sum* whole,
                                          const std::int32_t* terms, range zs, range ys, range xs,
                                          isize width, sum* start) {
    const isize tap_step = g.groups * round_up(g.filters, Format::lanes);
    vec<sum> totals[Loop::max_vectors]{};
    const auto each = [&](auto use) CONVKIT_INLINE_LAMBDA {
      repeat<Loop::max_vectors>([&](int v) CONVKIT_INLINE_LAMBDA {
        if (v == 0 || v * Format::lanes < width) use(totals[v], v * Format::lanes);
      });
    };
    const auto restore = [&](range skipped) CONVKIT_INLINE_LAMBDA {
      for (isize kx = skipped.first; kx < skipped.last; ++kx)
        each([&](vec<sum>& total, isize f) CONVKIT_INLINE_LAMBDA {
          total = total + vec<sum>::load(terms + kx * tap_step + f);
        });
    };
    for (isize kz = 0; kz < g.z.kernel; ++kz) {
      for (isize ky = 0; ky < g.y.kernel; ++ky, terms += g.x.kernel * tap_step) {
        range used = zs.contains(kz) && ys.contains(ky) ? xs : range{0, 0};
        restore({0, used.first});
        restore({used.last, g.x.kernel});
      }
    }
    each([&](vec<sum> total, isize f)
             CONVKIT_INLINE_LAMBDA { (total + vec<sum>::load(whole + f)).store(start + f); });
  }

  CONVKIT_INLINE static isize tap_weights(const geometry& g, panel filters) {
    return round_up(g.channels, Loop::depth) * (filters.width / Loop::ways);
  }

  // Points a job at the first pixel of a rectangle that has some taps.
  CONVKIT_INLINE static void aim(job_type& job, const geometry& g, block_input<input> source,
                                 stretch y, stretch x, panel filters) {
    image<input> from = source.first;
    const isize tap = tap_weights(g, filters);
    job.inputs = from.at(g.y.source(y.outputs.first, y.taps.first),
                         g.x.source(x.outputs.first, x.taps.first), filters.group * g.channels);
    job.weights +=
        filters.lane / Loop::ways * static_cast<isize>(weight_format::filter_length(g)) +
        ((source.taps.first * g.y.kernel + y.taps.first) * g.x.kernel + x.taps.first) * tap;
    job.length = g.channels * (merges_taps(g) ? x.taps.size() : 1);
    job.outer = {y.taps.size(), g.y.dilation * from.row, g.x.kernel * tap};
    if (!merges_taps(g)) job.inner = {x.taps.size(), g.x.dilation * from.pixel, tap};
  }

  template <class Known>
  CONVKIT_INLINE static void rectangle(const geometry& g, const operands<Format>& with,
                                       const block_input<input>& source, stretch y, stretch x,
                                       panel filters, bool is_alone) {
    const isize taps = source.taps.size() * y.taps.size() * x.taps.size();
    job_type job{
        with.input,
        0,
        with.template weights<weight_format>(),
        with.start + filters.filter,
        0,
        {1, 0, 0},
        {1, 0, 0},
        next_panel_offset<Loop>(g, static_cast<isize>(weight_format::filter_length(g)), filters),
        is_alone,
        with.template zero_points<job_loop<Format, Loop>>(filters.filter)};
    if (taps > 0) aim(job, g, source, y, x, filters);
    [[maybe_unused]] sum start[Loop::max_vectors * Format::lanes];
    if constexpr (weight_format::has_offset) {
      if (taps < g.taps()) {
        restore_taps(g, job.start, with.tap_terms + filters.lane, source.taps, y.taps, x.taps,
                     filters.width, start);
        job.start = start;
      }
    }

    const isize height = y.outputs.size();
    const isize width = x.outputs.size();
    const bool down = runs_down<Loop>(height, width);
    const isize y_step = taps > 0 ? g.y.stride * source.first.row : 0;
    const isize x_step = taps > 0 ? g.x.stride * source.first.pixel : 0;
    job.row_step = down ? y_step : x_step;
    place to{g.output_at(source.slice, y.outputs.first, x.outputs.first, filters.filter),
             down ? g.out.row : g.out.pixel, g.out.channel, filters.filter};
    for (isize line = down ? width : height;; to.offset += down ? g.out.pixel : g.out.row) {
      multiply_out<Known>(
          g, with, job, source,
          {filters, to, down ? height : width, g.z.kernel > 1 && taps > 0 ? source.taps.size() : 1,
           g.slice_taps() * tap_weights(g, filters)});
      if (--line == 0) break;
      job.inputs += down ? x_step : y_step;
    }
  }
};

CONVKIT_END_DETAIL
