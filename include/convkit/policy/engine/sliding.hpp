// Depthwise layers, a line of outputs at a time.
#pragma once

#include <type_traits>

#include "../../kernel/stream.hpp"
#include "../blocks.hpp"
#include "../cost.hpp"
#include "../packing/forms.hpp"

CONVKIT_BEGIN_DETAIL

// With one tap, the window takes any kernel and stride; otherwise exactly its own.
template <class Format, class Slide>
struct sliding_loops {
  using format = Format;
  using form = depthwise_form<Format>;

  isize taps, stride, outputs;
  bool takes_pairs;
  Slide slide;

  static constexpr form order() { return {}; }

  [[nodiscard]] constexpr plan make_plan(const geometry& layer,
                                         const option_fields& options) const {
    plan p{{}, runs_down(layer) ? reshaping::transposed : reshaping::none};
    const geometry g = reshaped(layer, p.view);
    if (taps > 1 &&
        (g.x.kernel != taps || g.x.stride != stride || (stride > 1 && g.x.dilation > 1))) {
      return refusal(unsupported("the window does not match the layer"));
    }
    const isize rows = is_microcontroller ? g.y.output : is_planar(g) ? 32 : 4;
    cut_blocks(g, rows, 1024, p);
    if (is_planar(g)) fit_patch(g, lesser(g.groups, 2 * chunk - 1) * bytes_of<input>, options, p);

    const isize line = divide_up(p.columns, phases(g));
    const double tiles = times(p.blocks, p.rows, phases(g), divide_up(line, outputs));
    const double loads = times(
        g.y.kernel, taps > 1 ? (outputs - 1) * stride + 2 * taps : (outputs + 1) * g.x.kernel);
    const double load_cycles = g.groups < width ? 3 : vector_cycles;
    const double per_vector = times(g.taps() + 2, outputs, 0.5) + loads * load_cycles;
    const double staged = is_planar(g) ? times(p.blocks, patch_pixels(g, p), g.groups) : 0;
    p.cycles = times(g.filters, tiles,
                     call_cycles + times(divide_up(g.groups, Format::lanes), per_vector)) +
               interleave_cycles<input>(staged) + planar_output_cycles<Format>(g);
    return p;
  }

  CONVKIT_INLINE void run(const geometry& g, const plan& p, const operands_of<sliding_loops>& with,
                          range parts) const {
    const bool down = p.view == reshaping::transposed;
    // A store can leave only its last vector partial.
    const bool direct =
        with.output.is_direct(g.filters * g.out.channel) && g.groups > width - Format::lanes;
    const bool has_pairs = takes_pairs && g.y.kernel == taps && g.y.stride * g.y.dilation == 1;
    const isize lines = has_pairs && direct && g.groups >= width ? 2 : 1;
    // The last chunk takes the remainder, so that its last vector can overlap its own channels.
    const isize chunks = direct && !is_planar(g) ? 1 : greater(g.groups / chunk, 1);
    for (isize part = parts.first; part < parts.last; ++part) {
      const block b = block_at(g, p, part);
      for (isize i = 0; i < chunks; ++i) {
        const range channels{i * chunk, i + 1 < chunks ? (i + 1) * chunk : g.groups};
        image<input> source = with.input_image(g, b.image);
        if (is_planar(g))
          source = staged(g, down, source, b, channels, with.template scratch<input>());
        for (isize multiple = 0; multiple < g.filters; ++multiple) {
          for (isize y = b.ys.first; y < b.ys.last; y += lines) {
            for (isize phase = 0; phase < lesser(phases(g), b.xs.size()); ++phase) {
              line(g, down, with, source,
                   {b.image, {y, lesser(y + lines, b.ys.last)}, {b.xs.first + phase, b.xs.last}},
                   channels, multiple, direct);
            }
          }
        }
      }
    }
  }

 private:
  using input = typename Format::input;
  static constexpr isize width = Format::lanes * form::lanes::columns;
  static constexpr isize chunk = is_microcontroller ? width : 16;
  static_assert(chunk % width == 0);

  static constexpr bool is_planar(const geometry& g) { return g.in.channel != 1; }

  // Lines run down a narrow image, where that leaves fewer of a tile's outputs unused.
  [[nodiscard]] constexpr bool runs_down(const geometry& g) const {
    const auto padded = [this](const axis& along, const axis& across) {
      return wide{round_up(along.output, outputs)} * across.output;
    };
    const bool suits = taps == 1 || (g.y.kernel == taps && g.y.stride == stride);
    const bool must = taps > 1 && g.x.kernel == 1 && g.x.output < outputs;
    if (is_microcontroller) return suits && g.y.output > g.x.output;
    return suits && (must || 6 * padded(g.y, g.x) < 5 * padded(g.x, g.y));
  }

  // A dilated window slides over every dilation-th output.
  [[nodiscard]] constexpr isize phases(const geometry& g) const {
    return taps > 1 ? g.x.dilation : 1;
  }

  CONVKIT_INLINE image<input> staged(const geometry& g, bool down, image<input> source,
                                     const block& b, range channels, input* scratch) const {
    const range ys = inputs_of(g.y, b.ys);
    const range xs = inputs_of(g.x, b.xs);
    if (!down) return interleave(source, ys, xs, channels, scratch);
    return interleave(source.transposed(), xs, ys, channels, scratch).transposed();
  }

  CONVKIT_INLINE void line(const geometry& g, bool down, const operands_of<sliding_loops>& with,
                           const image<input>& source, const block& b, range channels,
                           isize multiple, bool direct) const {
    const isize row_length = form::row_length(g);
    const isize tap_along = (down ? g.y.kernel : 1) * row_length;
    const isize tap_across = (down ? 1 : g.x.kernel) * row_length;
    const isize slot = multiple * row_length + channels.first;
    const isize spacing = taps > 1 ? g.x.dilation : g.x.stride;
    const isize first = g.x.source(b.xs.first);
    // Coordinates count from the first input that the line reads, which a staged copy starts at.
    const range inside = inputs_of(g.x, b.xs);
    const sliding_job<Format> job{
        source.data,
        source.offset(g.y.source(b.ys.first), first, channels.first),
        spacing * source.pixel,
        first - inside.first,
        spacing,
        g.x.dilation,
        inside.size(),
        with.weights + (multiple * g.taps() * row_length + channels.first),
        tap_along,
        {g.y.kernel, g.y.dilation * source.row, tap_across},
        steps_inside(g.y.source(b.ys.first), g.y.dilation, g.y.kernel + b.ys.size() - 1, g.y.input),
        {taps > 1 ? 1 : g.x.kernel, g.x.dilation * source.pixel, tap_along},
        with.start + slot,
        channels.size(),
        with.padding,
        (b.ys.size() - 1) * g.out.row};
    const place to{g.out.at(b.image, b.ys.first, b.xs.first, channels.first * g.filters + multiple),
                   phases(g) * g.out.pixel, g.filters * g.out.channel, slot};
    with.output.write(to, divide_up(b.xs.size(), phases(g)), channels.size(), outputs, direct,
                      [&](const auto& store, isize done, isize count)
                          CONVKIT_INLINE_LAMBDA { slide(job, store, done, count); });
  }
};

template <class Format, int Taps = 1, int Stride = 1>
struct sliding {
  using kernel = slider<Format, Taps, Stride>;
  // Windows share their loops, except where the kernel is to be inlined into them.
  using slide = std::conditional_t<is_microcontroller, streamer<Format, Taps, Stride>,
                                   decltype(&kernel::run)>;
  using loops = sliding_loops<Format, slide>;

  static constexpr loops for_planning() {
    return {Taps, Stride, kernel::outputs, kernel::takes_pairs, {}};
  }
  static constexpr loops for_running() {
    loops runnable = for_planning();
    if constexpr (!is_microcontroller) runnable.slide = kernel::run;
    return runnable;
  }
};

CONVKIT_END_DETAIL
