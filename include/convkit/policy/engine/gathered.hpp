// im2col: gathers the windows of a few pixels into rows of the workspace, and multiplies those.
#pragma once

#include "../../kernel/multiply.hpp"
#include "../cost.hpp"
#include "../packing/forms.hpp"

CONVKIT_BEGIN_DETAIL

// Copies the windows of outputs `xs` in row `y`, each as [tap][channel].
template <class T>
CONVKIT_INLINE void gather_windows(const geometry& g, const image<T>& source, isize y, range xs,
                                   matrix<T> to) {
  const range rows = g.y.taps_inside(y);
  const isize tap_row = g.x.kernel * g.channels;
  const auto copy = [&](isize ky, isize kx, range pixels, isize length) CONVKIT_INLINE_LAMBDA {
    if (pixels.size() == 0) return;
    const matrix<const T> from{source.at(g.y.source(y, ky), g.x.source(pixels.first, kx), 0),
                               g.x.stride * source.pixel, source.channel};
    const matrix<T> windows{to.at(pixels.first - xs.first, ky * tap_row + kx * g.channels),
                            to.row_step, 1};
    if (is_microcontroller && g.has_dense_taps()) {
      copy_rows(from, windows, pixels.size(), length);  // Inlined, to fold a fixed length.
    } else {
      copy_block(from, windows, pixels.size(), length);
    }
  };

  if (!g.has_dense_taps()) {
    for (isize kx = 0; kx < g.x.kernel; ++kx) {
      const range pixels =
          within(xs, steps_inside(g.x.source(0, kx), g.x.stride, g.x.output, g.x.input));
      for (isize ky = rows.first; ky < rows.last; ++ky) copy(ky, kx, pixels, g.channels);
    }
    return;
  }
  const range whole = within(xs, g.x.interior());
  CONVKIT_NO_UNROLL
  for (isize ky = rows.first; ky < rows.last; ++ky) copy(ky, 0, whole, tap_row);
  for (isize x = xs.first; g.x.is_padded() && rows.size() > 0 && x < xs.last; ++x) {
    if (whole.contains(x)) {
      x = whole.last - 1;
    } else if (const range taps = g.x.taps_inside(x); taps.size() > 0) {
      const T* const from = source.at(g.y.source(y, rows.first), g.x.source(x, taps.first), 0);
      T* const window = to.at(x - xs.first, rows.first * tap_row + taps.first * g.channels);
      copy_block(matrix<const T>{from, g.y.dilation * source.row, 1}, matrix<T>{window, tap_row, 1},
                 rows.size(), taps.size() * g.channels);
    }
  }
}

// With Pointwise false, it leaves the layers that need no copy to `in_place`.
template <class Format, bool Pointwise>
struct gathered
    : lone_engine<gathered<Format, Pointwise>, Format, matrix_form<dot_of<Format>, false>> {
  using form = matrix_form<dot_of<Format>, false>;

  static constexpr plan make_plan(const geometry& layer, const option_fields& options) {
    if (!Pointwise && layer.taps() == 1) return refusal(unsupported("the layer is pointwise"));
    const geometry g = flattened(layer);
    const wide weight_bytes =
        capped_product(form::sizes(g).weights, bytes_of<typename form::weight>);
    const wide row_bytes = capped_product(form::filter_length(g), bytes_of<wide_input>);
    const auto rows_in = [&](wide bytes) {
      return (bytes - (widens ? bytes_of<vec<float>> : 0) - spare(g)) / row_bytes;
    };
    const wide plenty = weight_bytes <= near_bytes ? near_bytes / 2 : cached_bytes / 2;
    const isize tile = kernel::max_rows(kernel::max_columns);
    const wide least = lesser(rows_in(usable_workspace(options)), is_microcontroller ? tile : 24);
    const auto most = static_cast<isize>(
        clamped(greater(rows_in(preferred_workspace(options, plenty)), least), 1, 480));

    plan p{{}, reshaping::flattened};
    const isize line = line_length(g);
    p.columns = most < tile ? most : round_up(even_share(line, most / tile * tile), tile);
    p.columns = lesser(p.columns, line);
    p.blocks = g.pixels() / line * divide_up(line, p.columns);
    p.shares = shares_for(p.blocks, panels<kernel>(g).count(), options);
    p.workspace = capped_product(elements(g, p), bytes_of<wide_input>) + spare(g);
    const auto length = static_cast<isize>(lesser(form::filter_length(g), max_elements));
    const double multiply = line_cycles<kernel>(p.columns, g.filters, 1, length) / times(p.columns);
    p.cycles =
        times(g.pixels(), g.groups, multiply + gather_cycles(g, p)) + output_cycles<Format>(g);
    p.cycles = with_weight_traffic(p.cycles, weight_bytes, p.blocks);
    return p;
  }

  CONVKIT_INLINE static void run(const geometry& g, const plan& p,
                                 const operands_of<gathered>& with, range parts) {
    panels<kernel> all(g);  // Not const, or GCC would not fold a fixed layer's sizes.
    const isize line = line_length(g);
    const isize per_line = divide_up(line, p.columns);
    const auto length = static_cast<isize>(form::filter_length(g));
    for (isize part = parts.first; part < parts.last; ++part) {
      const isize index = part / p.shares;
      const range pixels = piece(index % per_line, p.columns, line);
      const isize row = (index / per_line * line + pixels.first) / g.x.output;
      const position first{row / g.y.output, row % g.y.output, pixels.first % g.x.output};
      const range mine = share(part % p.shares, p.shares, all.count());
      for (isize i = mine.first, group = -1; i < mine.last; ++i) {
        const panel filters = all[i];
        if (group != filters.group) gather(g, p, with, first, pixels.size(), filters.group);
        group = filters.group;
        with.output.write({g.out.at(first.image, first.y, first.x, filters.filter), g.out.pixel,
                           g.out.channel, filters.slot},
                          pixels.size(), filters.filters, kernel::max_rows(kernel::max_columns),
                          with.output.is_direct(g.out.channel),
                          [&](const auto& store, isize done, isize count) CONVKIT_INLINE_LAMBDA {
                            const product<kernel> job{
                                with.template scratch<wide_input>() + done * length,
                                length,
                                with.weights + filters.slot * length,
                                with.start + filters.slot,
                                length,
                                once,
                                once};
                            multiply_line(job, store, count);
                          });
      }
    }
  }

 private:
  using input = typename Format::input;
  using widener = gathered_dot<input, typename Format::sum>;
  using kernel = typename widener::type;
  using wide_input = typename kernel::input;
  static constexpr bool widens = !std::is_same_v<input, wide_input>;

  struct position {
    isize image, y, x;
  };

  // How many outputs follow each other at one pitch: a row, an image or the batch.
  static constexpr isize line_length(const geometry& g) {
    if (g.out.row != g.x.output * g.out.pixel) return g.x.output;
    return g.out.image == g.y.output * g.out.row ? g.pixels() : g.y.output * g.x.output;
  }

  static constexpr wide spare(const geometry& g) {
    return widener::spare_rows * form::filter_length(g);
  }

  // Widening works on whole vectors.
  static constexpr wide elements(const geometry& g, const plan& p) {
    return round_up(capped_product(p.columns, form::filter_length(g)), widens ? Format::lanes : 1);
  }

  // Per pixel.
  static constexpr double gather_cycles(const geometry& g, const plan& p) {
    const isize copies = g.has_dense_taps() ? g.y.kernel : g.taps();
    const double window = times(g.taps(), g.channels);
    const double vectors = window * bytes_of<wide_input> / bytes_of<vec<float>>;
    const double moving = g.in.channel == 1 ? times(copies, 3) : interleave_cycles<input>(window);
    const double calls = times(copies + 3, call_cycles) / times(lesser(p.columns, g.x.output));
    return moving + calls + vectors * (widens ? 3 : 2) * (is_microcontroller ? 3 : 1);
  }

  CONVKIT_INLINE static void gather(const geometry& g, const plan& p,
                                    const operands_of<gathered>& with, position at, isize count,
                                    isize group) {
    const auto step = static_cast<isize>(form::filter_length(g));
    // Inputs that are to be widened start in the upper half, which they overwrite as it is read.
    input* const windows =
        with.template scratch<input>() + (widens ? elements(g, p) + spare(g) : 0);
    for (isize done = 0; done < count;) {
      const range xs{at.x, at.x + lesser(count - done, g.x.output - at.x)};
      const bool whole = step == g.taps() * g.channels && g.y.interior().contains(at.y) &&
                         within(xs, g.x.interior()).size() == xs.size();
      if (!whole) fill_padding(windows + done * step, xs.size() * step, with.padding);
      image<input> source = with.input_image(g, at.image);
      source.origin += group * g.channels * g.in.channel;
      gather_windows(g, source, at.y, xs, matrix<input>{windows + done * step, step, 1});
      done += xs.size();
      at = at.y + 1 < g.y.output ? position{at.image, at.y + 1, 0} : position{at.image + 1, 0, 0};
    }
    if constexpr (widens) widener::widen(windows, with.template scratch<wide_input>(), count, step);
  }
};

CONVKIT_END_DETAIL
