// Real depthwise layers in NCHW, with no transposing. The pixels of a plane's row stand in for the
// channels of another depthwise layer, all of which have that plane's weights. Its lines run down
// the plane, and its rows of taps are the taps along x.
//
//   for each block and plane:  copy it between its padding;  run the depthwise engine
#pragma once

#include "depthwise.hpp"

CONVKIT_BEGIN_DETAIL

template <class Inner>
struct depthwise_rows_engine {
  using format = typename Inner::format;
  using weight_format = typename Inner::weight_format;

  Inner inner;

  static constexpr weight_format weights(bool /*fast_math*/) { return {}; }

  [[nodiscard]] CONVKIT_COLD constexpr schedule make_schedule(const geometry& g,
                                                              const option_fields& options) const {
    if (g.in.pixel != 1 || g.out.pixel != 1 || g.x.stride > 1 || !g.z.is_pointwise() ||
        g.repeats_input() || g.varies.taps || reach(g.x) + reach(g.y) > machine::plane_columns)
      return refusal(unsupported("rows take planes at a stride of 1 along x, padded with zeros"));
    schedule s{};
    const isize columns = even_share(g.x.output, machine::plane_columns);
    const wide row_bytes = (columns + reach(g.x)) * bytes_of<input>;
    const wide rows = machine::plane_of_l1.of(machine::l1_bytes) / row_bytes / g.y.stride;
    cut_blocks(g, static_cast<isize>(greater(rows, inner.outputs)), columns, s);
    const geometry turned = seen_as_channels(g, {{}, {0, s.height}, {0, s.width}});
    const schedule own = inner.make_schedule(turned, options, false);
    if (!own.verdict.ok()) return own;
    const isize copied_rows = (s.height - 1) * g.y.stride + reach(g.y) + 1;
    s.workspace = copy_offset(turned) + copied_rows * row_bytes;
    const float vectors = times(divide_up(s.width, format::lanes), copied_rows + g.taps() + 1);
    s.cycles = times(s.blocks, g.all_filters(),
                     own.cycles + times(vectors, machine::plane_copies, machine::copy_cycles) +
                         times(machine::plane_calls, machine::call_cycles));
    share_out(s, g.groups, 1, options);
    return s;
  }

  template <class Sizes = known_sizes<>>
  CONVKIT_INLINE void run(const geometry& g, const schedule& s, const operands<format>& with,
                          range parts) const {
    schedule whole{};
    whole.blocks = 1;
    for (isize part = parts.first; part < end_of_parts(g, s, parts); ++part) {
      auto mine = part_at(g, s, with, part, g.groups);
      geometry turned = seen_as_channels(g, mine.whole);
      operands<format> own = with;
      own.start = with.template scratch<float>();
      own.packed_weights = own.start + weight_format::tap_length(turned);
      auto* const copy = with.template scratch<input>(copy_offset(turned));
      own.input = copy;
      fill_padding(copy, turned.x.input * turned.in.pixel, with.padding);
      for (isize group = mine.share.first; group < mine.share.last; ++group) {
        copy_plane(g, mine.whole, mine.in_place.first, group, copy, turned.in.pixel);
        for (isize filter = group * g.filters; filter < (group + 1) * g.filters; ++filter) {
          repeat_weights(g, with, filter, weight_format::tap_length(turned));
          turned.out.origin =
              g.output_at(mine.whole.slice, mine.whole.ys.first, mine.whole.xs.first, filter);
          call_engine(inner, turned, whole, own);
        }
      }
    }
  }

 private:
  using input = typename format::input;
  using weight = typename weight_format::weight;

  static constexpr isize reach(const axis& a) { return (a.kernel - 1) * a.dilation; }

  // The workspace holds a start and the weights for each column, and then the copy.
  CONVKIT_INLINE static constexpr wide copy_offset(const geometry& turned) {
    const wide bytes = bytes_of<float> + wide{turned.taps()} * bytes_of<weight>;
    return round_up(weight_format::tap_length(turned) * bytes, alignment);
  }

  // The layer that gives a block of one plane from its copy.
  CONVKIT_INLINE static constexpr geometry seen_as_channels(const geometry& g, const block& b) {
    const isize taps = g.x.kernel;
    const isize columns = b.xs.size();
    return {1,
            columns,
            1,
            1,
            {1, 1, 1, 1, 1, 0, {0, 1}},
            {taps, 1, taps, 1, 1, 0, {0, taps}},
            axis_of_block(g.y, b.ys),
            {0, 0, 0, g.x.dilation, columns + reach(g.x), 1},
            {0, 0, 0, 0, g.out.row, 1},
            zeros,
            {}};
  }

  CONVKIT_INLINE static void copy_plane(const geometry& g, const block& b, image<input> from,
                                        isize group, input* to, isize pitch) {
    const range ys = inputs_of(g.y, b.ys);
    const range xs = inputs_of(g.x, b.xs);
    if (ys.size() == 0 || xs.size() == 0) return;
    copy_block(matrix<const input>{from.at(ys.first, xs.first, group), from.row, 1},
               matrix<input>{to + (xs.first - g.x.source(b.xs.first)), pitch, 1}, ys.size(),
               xs.size());
  }

  CONVKIT_INLINE static void repeat_weights(const geometry& g, const operands<format>& with,
                                            isize filter, isize length) {
    const auto fill = [length](auto* to, float value) CONVKIT_INLINE_LAMBDA {
      for (isize i = 0; i < length; i += format::lanes) vec<float>::broadcast(value).store(to + i);
    };
    float* const start = with.template scratch<float>();
    fill(start, with.start[weight_format::slot(g, filter)]);
    const auto position = weight_format::locate(g, filter);
    auto* to = reinterpret_cast<weight*>(start + length);
    for (isize kx = 0; kx < g.x.kernel; ++kx) {
      for (isize ky = 0; ky < g.y.kernel; ++ky, to += length)
        fill(to, with.template weights<weight_format>()[position(ky * g.x.kernel + kx, 0)]);
    }
  }
};

template <class Format, int Taps>
using rows_window = outer_window<depthwise_rows_engine, Format, Taps, 1>;

CONVKIT_END_DETAIL
