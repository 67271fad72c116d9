// Cuts the output into rectangular blocks, and finds the input that each one reads.
#pragma once

#include "engine.hpp"

CONVKIT_BEGIN_DETAIL

struct block {
  slice_index slice;
  range ys, xs;
};

constexpr isize count_blocks(const geometry& g, const schedule& s) {
  return g.slices() * divide_up(g.y.output, s.height) * divide_up(g.x.output, s.width);
}

// Sets a schedule's blocks, from the largest allowed.
CONVKIT_COLD constexpr void cut_blocks(const geometry& g, isize height, isize width, schedule& s) {
  s.height = even_share(g.y.output, height);
  s.width = even_share(g.x.output, width);
  s.blocks = count_blocks(g, s);
}

// Drops the parts that only a geometry with more outputs has.
CONVKIT_INLINE constexpr isize end_of_parts(const geometry& g, const schedule& s, range parts) {
  return g.varies.outputs ? lesser(parts.last, count_blocks(g, s) * s.parts_per_block())
                          : parts.last;
}

CONVKIT_INLINE constexpr block block_at(const geometry& g, const schedule& s, isize index) {
  if (s.blocks == 1) return {{0, 0}, {0, g.y.output}, {0, g.x.output}};
  const isize across = divide_up(g.x.output, s.width);
  const isize down = divide_up(g.y.output, s.height);
  return {g.slice_at(index / across / down), piece(index / across % down, s.height, g.y.output),
          piece(index % across, s.width, g.x.output)};
}

// One of `count` cuts of a block, which are whole rows as far as possible. It may be empty.
CONVKIT_INLINE constexpr block cut_of(block b, isize cut, isize count) {
  if (count == 1) return b;
  const isize bands = lesser(count, b.ys.size());
  const isize pieces = share(cut % bands, bands, count).size();
  return {b.slice, share_of(cut % bands, bands, b.ys), share_of(cut / bands, pieces, b.xs)};
}

CONVKIT_INLINE constexpr range inputs_of(const axis& a, range outputs) {
  return within({0, a.input},
                {a.source(outputs.first), a.source(outputs.last - 1, a.kernel - 1) + 1});
}

// The axis of some outputs alone, over a copy of their inputs in which each has become `copies`.
CONVKIT_INLINE constexpr axis axis_of_block(const axis& a, range outputs, isize copies = 1) {
  const range inputs = inputs_of(a, outputs);
  return {
      inputs.size() * copies,     outputs.size(), a.kernel * copies,
      a.stride * copies,          a.dilation,     (inputs.first - a.source(outputs.first)) * copies,
      {0, inputs.size() * copies}};
}

// The most input pixels that a block reads.
CONVKIT_COLD constexpr wide patch_pixels(const geometry& g, const schedule& s) {
  const auto reach = [](const axis& a, isize outputs) {
    return lesser((outputs - 1) * a.stride + (a.kernel - 1) * a.dilation + 1, a.input);
  };
  return capped_product(lesser(g.z.kernel, g.z.input), reach(g.y, s.height), reach(g.x, s.width));
}

// Shrinks the blocks until a copy of one's input fits the workspace.
CONVKIT_COLD constexpr void fit_patch(const geometry& g, wide pixel_bytes,
                                      const option_fields& options, schedule& s) {
  const wide budget = preferred_workspace(options, machine::patch_of_l2.of(machine::l2_bytes));
  for (;;) {
    s.workspace = capped_product(patch_pixels(g, s), pixel_bytes);
    if (s.workspace <= budget || s.height * s.width == 1) return;
    const bool narrower = s.height == 1 || s.width > machine::patch_aspect * s.height;
    cut_blocks(g, narrower ? s.height : divide_up(s.height, 2),
               narrower ? divide_up(s.width, 2) : s.width, s);
  }
}

// The slices of the input that a block's depth taps read.
struct depth_walk {
  slice_index slice;
  range taps;       // Those that exist.
  isize origin;     // Of the first one's slice, in the tensor.
  isize copy_step;  // From one copied slice to the next. Negative for the caller's own tensor.

  // From the first slice to that of a tap.
  [[nodiscard]] CONVKIT_INLINE isize offset(const geometry& g, isize tap) const {
    if (g.z.kernel == 1) return 0;
    return copy_step >= 0 ? (tap - taps.first) * copy_step : g.input_slice(slice, tap) - origin;
  }
};

// The input that a block reads, with adjacent channels.
template <class T>
struct block_input : depth_walk {
  image<T> first;
};

template <class Format>
CONVKIT_INLINE auto input_in_place(const geometry& g, const operands<Format>& with,
                                   const block& b) {
  range taps = g.z.is_padded() ? g.z.taps_inside(b.slice.z) : range{0, g.z.kernel};
  auto first = with.input_image(g, b.slice, taps.size() > 0 ? taps.first : 0);
  return block_input<typename Format::input>{{b.slice, taps, first.origin, -1}, first};
}

// What one part computes.
template <class T>
struct block_part {
  block whole, cut;  // The cut may be empty.
  range share;       // Of the things that the schedule shares out.
  block_input<T> in_place;
};

template <class Format>
CONVKIT_INLINE block_part<typename Format::input> find_part(const geometry& g, const schedule& s,
                                                            const operands<Format>& with,
                                                            isize part, isize things) {
  part_index at = split(s, part);
  block b = block_at(g, s, at.block);
  return {b, cut_of(b, at.cut, s.cuts), share(at.share, s.shares, things),
          input_in_place(g, with, b)};
}

template <class Format>
CONVKIT_INLINE auto part_at(const geometry& g, const schedule& s, const operands<Format>& with,
                            isize part, isize things = 1) {
  return call_inlined_if<Format::is_fixed, find_part<Format>>(g, s, with, part, things);
}

// Copies some channels into the workspace, and points `result` at them. A `swapped` geometry has
// the tensor's rows along y.
template <class Format>
CONVKIT_INLINE block_input<typename Format::input> input_copied(
    const geometry& g, const operands<Format>& with, block b,
    block_input<typename Format::input> result, range channels, bool swapped) {
  using input = typename Format::input;
  range ys = inputs_of(g.y, b.ys);
  range xs = inputs_of(g.x, b.xs);
  result.copy_step = ys.size() * xs.size() * channels.size();
  for (isize tap = result.taps.last; tap-- > result.taps.first;) {
    image<input> source = with.input_image(g, b.slice, tap);
    input* const to = with.template scratch<input>() + result.offset(g, tap);
    if (wants_least_code || (Format::takes_repeats && g.repeats_input())) {
      const passed<geometry, Format::is_fixed && wants_least_code> shown = g;
      result.first = interleave_repeating(source, shown, {ys}, {xs}, channels, to);
    } else {
      image<input> copy = interleave(swapped ? source.swapped() : source, swapped ? xs : ys,
                                     swapped ? ys : xs, channels, to);
      result.first = swapped ? copy.swapped() : copy;
    }
  }
  return result;
}

CONVKIT_END_DETAIL
