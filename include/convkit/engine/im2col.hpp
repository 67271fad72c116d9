// im2col: gathers the windows of a few pixels into rows of the workspace, and multiplies those.
//
//   for each block of rows and group:  gather;  for each panel of filters:  multiply_out
#pragma once

#include "../kernel/gather.hpp"
#include "../pack/weight_formats.hpp"
#include "cost.hpp"
#include "multiply.hpp"

CONVKIT_BEGIN_DETAIL

template <class Format>
struct im2col_engine
    : lone_engine<im2col_engine<Format>, Format, matrix_format<loop_of<Format>, false>> {
  using weight_format = matrix_format<loop_of<Format>, false>;

  CONVKIT_COLD static constexpr schedule make_schedule(const geometry& layer,
                                                       const option_fields& options) {
    schedule s{{}, longest_lines(layer)};
    const geometry g = reshaped(layer, s.view);
    const wide weight_bytes =
        capped_product(weight_format::sizes(g).weights, bytes_of<typename loop::weight>);
    const isize most = most_rows(g, weight_bytes, options);
    const isize line = line_length(g);
    s.rows =
        lesser(most < tile ? most : round_up(even_share(line, most / tile * tile), tile), line);
    s.blocks = count_blocks(g, s);

    s.workspace = capped_product(elements(g, s), bytes_of<gathered_input>) + spare(g);
    s.cycles = with_weight_traffic(cycles(g, s) * to_m4_cycles<Format>(machine::m4_im2col_factor),
                                   weight_bytes, s.blocks);
    share_out(s, panels<loop>(g).count(), s.rows / 2, options, is_best_cut(g));
    return s;
  }

  template <class Sizes = known_sizes<>>
  CONVKIT_INLINE static void run(const geometry& g, const schedule& s, const operands<Format>& with,
                                 range parts) {
    panels<loop> all(g);
    const isize line = line_length(g);
    const isize per_line = divide_up(line, s.rows);
    const auto length = static_cast<isize>(weight_format::filter_length(g));
    if (g.varies.outputs) parts.last = lesser(parts.last, count_blocks(g, s) * s.parts_per_block());
    for (isize part = parts.first; part < parts.last; ++part) {
      part_index at = split(s, part);
      range whole = piece(at.block % per_line, s.rows, line);
      range pixels = share_of(at.cut, s.cuts, whole);
      if (s.cuts > 1 && pixels.size() == 0) continue;
      const isize row = (at.block / per_line * line + pixels.first) / g.x.output;
      const position first{row / g.y.output, row % g.y.output, pixels.first % g.x.output};
      range mine = share(at.share, s.shares, all.count());
      for (isize i = mine.first, group = -1; i < mine.last; ++i) {
        panel filters = all[i];
        if (group != filters.group) gather(g, s, with, first, pixels.size(), filters.group);
        group = filters.group;
        const gemm_job<loop> job{with.template scratch<gathered_input>(),
                                 length,
                                 with.template weights<weight_format>() + filters.lane * length,
                                 with.start + filters.filter,
                                 length,
                                 once,
                                 once,
                                 next_panel_offset<loop>(g, length, filters),
                                 whole.size() == 1,
                                 with.template zero_points<loop>(filters.filter)};
        const place to{g.output_at(g.slice_at(first.slice), first.y, first.x, filters.filter),
                       g.out.pixel, g.out.channel, filters.filter};
        multiply_out<typename tiles_of<loop, Sizes>::type>(g, with, job, {},
                                                           {filters, to, pixels.size(), 1, 0});
      }
    }
  }

 private:
  using input = typename Format::input;
  using widener = gathered_loop<input, typename Format::weight, typename Format::sum>;
  using loop = job_loop<Format, typename widener::type>;
  using gathered_input = typename loop::input;
  static constexpr bool widens = !std::is_same_v<input, gathered_input>;
  static constexpr isize tile = loop::max_rows(loop::max_vectors);

  struct position {
    isize slice, y, x;
  };

  // How many outputs follow each other at one pitch: a row, an image or the batch.
  static constexpr isize line_length(const geometry& g) {
    if (g.varies.rows || g.out.row != g.x.output * g.out.pixel) return g.x.output;
    const isize per_image = g.z.output * g.y.output;
    const bool slices_follow = g.z.output == 1 || g.out.slice == g.y.output * g.out.row;
    if (!slices_follow) return g.y.output * g.x.output;
    return g.out.image == per_image * g.out.row ? g.pixels() : per_image * g.x.output;
  }

  static constexpr isize count_blocks(const geometry& g, const schedule& s) {
    return g.pixels() / line_length(g) * divide_up(line_length(g), s.rows);
  }

  // Whether the input is already the matrix of windows, in whole vectors.
  CONVKIT_INLINE static constexpr bool is_own_window(const geometry& g) {
    return g.z.is_pointwise() && g.y.is_pointwise() && g.x.is_pointwise() && g.in.channel == 1 &&
           g.in.pixel == g.channels && g.channels % greater(Format::lanes, loop::depth) == 0;
  }

  // In bytes.
  static constexpr wide spare(const geometry& g) {
    return widener::spare_rows * weight_format::filter_length(g);
  }

  // Widening works on whole vectors.
  static constexpr wide elements(const geometry& g, const schedule& s) {
    return round_up(s.rows * weight_format::filter_length(g), widens ? Format::lanes : 1);
  }

  // As many as the preferred workspace holds, or else enough to keep the kernel efficient.
  static constexpr isize most_rows(const geometry& g, wide weight_bytes,
                                   const option_fields& options) {
    const wide row_bytes =
        capped_product(weight_format::filter_length(g), bytes_of<gathered_input>);
    const wide overhead = (widens ? bytes_of<vec<float>> : 0) + spare(g);
    const wide plenty = machine::windows_of_cache.of(
        weight_bytes <= machine::l1_bytes ? machine::l1_bytes : machine::l2_bytes);
    const wide preferred = (preferred_workspace(options, plenty) - overhead) / row_bytes;
    const wide least = lesser((usable_workspace(options) - overhead) / row_bytes,
                              has_caches ? machine::least_windows : tile);
    return static_cast<isize>(clamped(greater(preferred, least), 1, machine::most_windows));
  }

  static constexpr float cycles(const geometry& g, const schedule& s) {
    const auto length = static_cast<isize>(lesser(weight_format::filter_length(g), max_elements));
    const float multiplying = line_cycles<loop>(s.rows, g.filters, 1, length) / times(s.rows);
    const isize copies = g.has_dense_taps() ? g.z.kernel * g.y.kernel : g.taps();
    const float window = times(g.taps(), g.channels);
    const float vectors = window * bytes_of<gathered_input> / bytes_of<vec<float>>;
    // Planes are interleaved by vectors only where a square of them is contiguous.
    const bool has_squares =
        g.x.stride == 1 &&
        (!Format::is_integer || (transposes_squares<input> && g.channels >= square_side));
    constexpr float per_element = machine::small_code ? machine::small_code_gathered_element_cycles
                                                      : machine::gathered_element_cycles;
    const float moving = g.in.channel == 1 ? times(copies, machine::gathered_run_cycles)
                         : has_squares     ? interleave_cycles<input>(window)
                                           : times(window, per_element);
    const float calls = times(copies + machine::gathered_line_calls, machine::call_cycles) /
                        times(lesser(s.rows, g.x.output));
    constexpr float per_vector = widens ? machine::gather_and_widen_copies : machine::gather_copies;
    const float gathering = widens && is_own_window(g)
                                ? times(vectors, machine::widen_copies, machine::copy_cycles)
                                : moving + calls + times(vectors, per_vector, machine::copy_cycles);
    return times(g.pixels(), g.groups, multiplying + gathering) + output_cycles<Format>(g) +
           times(s.blocks, panels<loop>(g).count(), line_start_cycles);
  }

  CONVKIT_INLINE static void gather(const geometry& g, const schedule& s,
                                    const operands<Format>& with, position at, isize count,
                                    isize group) {
    const auto step = static_cast<isize>(weight_format::filter_length(g));
    if constexpr (widens) {
      if (is_own_window(g) && (g.pixels() == g.x.output || at.x + count <= g.x.output)) {
        const input* const first = with.input_image(g, g.slice_at(at.slice), 0).at(at.y, at.x, 0);
        widener::widen(first, with.template scratch<gathered_input>(), count, step);
        return;
      }
    }
    // Inputs that are to be widened start in the upper half, which they overwrite as it is read.
    input* const windows =
        with.template scratch<input>() + (widens ? elements(g, s) + spare(g) : 0);
    for (isize done = 0; done < count;) {
      const range xs{at.x, at.x + lesser(count - done, g.x.output - at.x)};
      gather_line(g, with, at, xs, group, {windows + done * step, step, 1});
      done += xs.size();
      at = at.y + 1 < g.y.output ? position{at.slice, at.y + 1, 0} : position{at.slice + 1, 0, 0};
    }
    if constexpr (widens)
      widener::widen(windows, with.template scratch<gathered_input>(), count, step);
  }

  CONVKIT_INLINE static void gather_line(const geometry& g, const operands<Format>& with,
                                         position at, range xs, isize group, matrix<input> to) {
    slice_index slice = g.slice_at(at.slice);
    range kzs = g.z.is_padded() ? g.z.taps_inside(slice.z) : range{0, g.z.kernel};
    const bool is_whole = to.row_step == g.taps() * g.channels && kzs.size() == g.z.kernel &&
                          g.y.interior().contains(at.y) &&
                          within(xs, g.x.interior()).size() == xs.size();
    if (!is_whole) fill_padding(to.data, xs.size() * to.row_step, with.padding);
    for (isize kz = kzs.first; kz < kzs.last; ++kz) {
      image<input> source = with.input_image(g, slice, kz);
      source.origin += group * g.channels * g.in.channel;
      const matrix<input> part{to.data + kz * g.slice_taps() * g.channels, to.row_step, 1};
      if (Format::takes_repeats && g.repeats_input()) {
        gather_repeating(g, source, at.y, xs, part);
      } else {
        gather_windows(g, source, at.y, xs, part);
      }
    }
  }
};

CONVKIT_END_DETAIL
