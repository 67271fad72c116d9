// Multiplies the input where it lies. The output is cut into rectangles whose pixels have the same
// taps inside the image, so taps in the padding cost nothing.
#pragma once

#include "../../kernel/multiply.hpp"
#include "../blocks.hpp"
#include "../cost.hpp"
#include "../packing/forms.hpp"

CONVKIT_BEGIN_DETAIL

// Outputs along one axis that share their taps.
struct stretch {
  range outputs, taps;
};

// The longest one that starts at `first` and ends by `last`.
CONVKIT_INLINE constexpr stretch stretch_from(const axis& a, isize first, isize last) {
  if (!a.is_padded()) return {{first, last}, {0, a.kernel}};
  const range taps = a.taps_inside(first);
  const range interior = a.interior();
  isize end = interior.contains(first) ? lesser(interior.last, last) : first + 1;
  for (; end < last; ++end) {
    const range next = a.taps_inside(end);
    if (next.first != taps.first || next.last != taps.last) break;
  }
  return {{first, end}, taps};
}

// Without PerTap it reads the weights of `gathered`, and so takes only pointwise layers.
template <class Format, bool PerTap = true, class Dot = dot_of<Format>>
struct in_place : lone_engine<in_place<Format, PerTap, Dot>, Format, matrix_form<Dot, PerTap>> {
  using kernel = Dot;
  using form = matrix_form<kernel, PerTap>;

  static constexpr plan make_plan(const geometry& layer, const option_fields& options) {
    if (!PerTap && layer.taps() > 1) return refusal(unsupported("the layer is not pointwise"));
    if (Dot::ways > 1 &&
        (layer.filters > Format::lanes / Dot::ways || layer.channels % Dot::depth != 0)) {
      return refusal(unsupported("the groups do not suit the narrow kernel"));
    }
    const geometry g = flattened(layer);
    const wide weight_bytes = capped_product(form::sizes(g).weights, bytes_of<weight>);
    // With few weights, a small block keeps its input in the nearest cache for all the panels.
    const wide input_bytes = weight_bytes <= near_bytes ? near_bytes / 2 : cached_bytes / 3;
    const wide pixel_bytes =
        capped_product(g.channels, bytes_of<input>, lesser(g.y.stride, g.y.kernel),
                       lesser(g.x.stride, g.x.kernel));
    const auto pixels = static_cast<isize>(clamped(input_bytes / pixel_bytes, 60, 960));
    plan p{{}, reshaping::flattened};
    cut_blocks(g, greater(pixels / g.x.output, g.x.is_padded() ? 12 : 1), pixels, p);
    if (p.columns < g.x.output) {  // Whole tiles.
      p.columns = round_up(p.columns, kernel::max_rows(kernel::max_columns));
      count_blocks(g, p);
    }
    if (is_microcontroller && !is_planar(g)) cut_blocks(g, g.y.output, g.x.output, p);
    if (is_planar(g)) fit_patch(g, wide{g.channels} * bytes_of<input>, options, p);
    p.shares = shares_for(p.blocks, panels<kernel>(g).count(), options);
    p.cycles = with_weight_traffic(cycles(g, p), weight_bytes, p.blocks);
    return p;
  }

  CONVKIT_INLINE static void run(const geometry& g, const plan& p,
                                 const operands_of<in_place>& with, range parts) {
    panels<kernel> all(g);  // Not const, or GCC would not fold a fixed layer's sizes.
    for (isize part = parts.first; part < parts.last; ++part) {
      const block b = block_at(g, p, part / p.shares);
      const range mine = share(part % p.shares, p.shares, all.count());
      image<input> source = with.input_image(g, b.image);
      for (isize i = mine.first, group = -1; i < mine.last; ++i) {
        const panel filters = all[i];
        if (is_planar(g) && group != filters.group) {
          group = filters.group;
          source = interleave(with.input_image(g, b.image), inputs_of(g.y, b.ys),
                              inputs_of(g.x, b.xs), piece(group, g.channels, g.all_channels()),
                              with.template scratch<input>());
        }
        for (stretch y{{0, b.ys.first}, {}}; y.outputs.last < b.ys.last;) {
          y = stretch_from(g.y, y.outputs.last, b.ys.last);
          for (stretch x{{0, b.xs.first}, {}}; x.outputs.last < b.xs.last;) {
            x = stretch_from(g.x, x.outputs.last, b.xs.last);
            rectangle(g, with, source, b.image, y, x, filters);
          }
        }
      }
    }
  }

 private:
  using input = typename Format::input;
  using sum = typename Format::sum;
  using weight = typename form::weight;

  static constexpr bool is_planar(const geometry& g) { return g.in.channel != 1 && g.channels > 1; }

  // Whether a row of taps is one run, in both the input and the weights.
  static constexpr bool merges_taps(const geometry& g) {
    return (is_planar(g) ? g.x.dilation == 1 : g.x.dilation * g.in.pixel == g.channels) &&
           g.channels % kernel::depth == 0;
  }

  static constexpr double cycles(const geometry& g, const plan& p) {
    // The share of the taps that lie in the image, if the padding is even.
    const auto inside = [](const axis& a) {
      const double edge = times(a.output - a.interior().size()) / times(a.output);
      return 1 - edge * times(a.kernel + 1) / times(4, a.kernel);
    };
    const isize line = greater(lesser(p.columns, g.x.interior().size()), greater(p.rows, 1));
    const isize runs = merges_taps(g) ? g.y.kernel : g.taps();
    const double per_pixel =
        line_cycles<kernel>(line, g.filters, runs, g.taps() / runs * g.channels) / times(line);
    // Each edge and corner is a rectangle of its own, and a corner has tiles of one pixel.
    const isize edges = g.x.output - g.x.interior().size();
    const isize corners = edges * (g.y.output == 1 ? 1 : g.y.output - g.y.interior().size());
    const double corner = line_cycles<kernel>(1, g.filters, runs, g.taps() / runs * g.channels);
    const double rectangles = times(p.blocks, edges + 1) + times(g.batch, corners);
    const double staged = is_planar(g) ? times(p.blocks, patch_pixels(g, p), g.channels) : 0;
    return times(g.groups, times(g.pixels(), per_pixel, inside(g.y), inside(g.x)) +
                               times(g.batch, corners, 0.4 * corner) +
                               interleave_cycles<input>(staged)) +
           times(rectangles, panels<kernel>(g).count(), 2 * call_cycles) + output_cycles<Format>(g);
  }

  // Undoes the zero point that `pack` folded in for the taps that are skipped.
  CONVKIT_INLINE static void restore_taps(const geometry& g, const sum* whole,
                                          const std::int32_t* terms, range ys, range xs,
                                          isize width, sum* start) {
    const auto slots = static_cast<isize>(panels<kernel>(g).slots());
    for (isize f = 0; f < width; f += Format::lanes) {
      auto total = vec<sum>::load(whole + f);
      for (isize ky = 0; ky < g.y.kernel; ++ky) {
        const range used = ys.contains(ky) ? xs : range{0, 0};
        const std::int32_t* const row = terms + ky * g.x.kernel * slots + f;
        for (isize kx = 0; kx < used.first; ++kx) total = total + vec<sum>::load(row + kx * slots);
        for (isize kx = used.last; kx < g.x.kernel; ++kx)
          total = total + vec<sum>::load(row + kx * slots);
      }
      total.store(start + f);
    }
  }

  CONVKIT_INLINE static void rectangle(const geometry& g, const operands_of<in_place>& with,
                                       const image<input>& source, isize n, stretch y, stretch x,
                                       const panel& filters) {
    const isize tap_weights = round_up(g.channels, kernel::depth) * (filters.width / Dot::ways);
    const bool has_taps = y.taps.size() > 0 && x.taps.size() > 0;
    product<kernel> job{with.input, 0, with.weights, with.start + filters.slot, 0, once, once};
    if (has_taps) {
      job.weights += filters.slot / Dot::ways * static_cast<isize>(form::filter_length(g)) +
                     (y.taps.first * g.x.kernel + x.taps.first) * tap_weights;
      job.length = g.channels * (merges_taps(g) ? x.taps.size() : 1);
      job.outer = {y.taps.size(), g.y.dilation * source.row, g.x.kernel * tap_weights};
      if (!merges_taps(g)) job.inner = {x.taps.size(), g.x.dilation * source.pixel, tap_weights};
    }
    [[maybe_unused]] sum start[kernel::max_columns * Format::lanes];
    if constexpr (Format::has_zero_point) {
      if (y.taps.size() * x.taps.size() < g.taps()) {
        restore_taps(g, job.start, with.tap_terms + filters.slot, y.taps, x.taps, filters.width,
                     start);
        job.start = start;
      }
    }

    // Lines run along the longer side.
    const bool down =
        y.outputs.size() > x.outputs.size() && x.outputs.size() < 2 * kernel::max_rows(2);
    const isize source_row = has_taps ? g.y.stride * source.row : 0;
    const isize source_pixel = has_taps ? g.x.stride * source.pixel : 0;
    const input* const first =
        has_taps ? source.at(g.y.source(y.outputs.first, y.taps.first),
                             g.x.source(x.outputs.first, x.taps.first), filters.group * g.channels)
                 : with.input;
    job.pixel_step = down ? source_row : source_pixel;
    place to{g.out.at(n, y.outputs.first, x.outputs.first, filters.filter),
             down ? g.out.row : g.out.pixel, g.out.channel, filters.slot};
    for (isize line = 0; line < (down ? x : y).outputs.size(); ++line) {
      with.output.write(to, (down ? y : x).outputs.size(), filters.filters,
                        kernel::max_rows(kernel::max_columns), with.output.is_direct(g.out.channel),
                        [&](const auto& store, isize done, isize count) CONVKIT_INLINE_LAMBDA {
                          job.inputs = first + (line * (down ? source_pixel : source_row) +
                                                done * job.pixel_step);
                          multiply_line(job, store, count);
                        });
      to.offset += down ? g.out.pixel : g.out.row;
    }
  }
};

CONVKIT_END_DETAIL
