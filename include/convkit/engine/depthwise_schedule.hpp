// What the depthwise engine decides about a geometry: its blocks, its copies and its cost.
#pragma once

#include "../pack/weight_formats.hpp"
#include "blocks.hpp"
#include "cost.hpp"

CONVKIT_BEGIN_DETAIL

// With one tap, the window takes any kernel and stride; otherwise exactly its own. Without
// MaySlide, the engine has no code for windows of more taps.
template <class Format, bool MaySlide>
struct depthwise_scheduler {
  using format = Format;
  using weight_format = depthwise_format<Format>;

  // The channels that a kernel does at once, and those that are copied or shared out together.
  static constexpr isize width = Format::lanes * weight_format::lanes::vectors;
  static constexpr isize chunk = machine::small_code ? width : machine::depthwise_chunk;
  static_assert(chunk % width == 0);

  isize taps, stride;  // Of the window.
  isize outputs;       // Of a register tile.

  static constexpr weight_format weights(bool /*fast_math*/) { return {}; }

  [[nodiscard]] CONVKIT_COLD constexpr schedule make_schedule(const geometry& layer,
                                                              const option_fields& options,
                                                              bool may_swap = true) const {
    schedule s{{}, may_swap && runs_down(layer) ? reshaping::swapped : reshaping::none};
    const geometry g = reshaped(layer, s.view);
    if (slides() && (g.x.kernel != taps || g.x.stride != stride ||
                     (stride > 1 && g.x.dilation > 1) || g.varies.taps))
      return refusal(unsupported("the window does not match the layer"));
    if (Format::has_wide_totals && g.slice_taps() > most_16x8_products)
      return refusal({status_code::accumulator_overflow,
                      "depthwise 16x8 sums could overflow with this many taps"});
    cut_blocks(g,
               !has_caches       ? g.y.output
               : copies_input(g) ? machine::depthwise_copied_rows
                                 : machine::depthwise_rows,
               machine::line_outputs, s);
    if (copies_input(g)) {
      const isize channels =
          is_planar(g) || !has_caches ? lesser(g.groups, 2 * chunk - 1) : g.groups;
      fit_patch(g, wide{channels} * bytes_of<input>, options, s);
    }
    s.cycles = cycles(g, s) * to_m4_cycles<Format>(!slides()   ? machine::m4_any_window_factor
                                                   : taps == 3 ? machine::m4_rolling_factor
                                                               : machine::m4_window_factor);
    share_out(s, chunks(g), s.height * divide_up(s.width, 2 * outputs), options, is_best_cut(g));
    return s;
  }

  // The last takes the remainder, so that its last vector can overlap its own channels.
  static constexpr isize chunks(const geometry& g) { return greater(g.groups / chunk, 1); }
  static constexpr bool is_planar(const geometry& g) { return g.in.channel != 1; }
  [[nodiscard]] constexpr bool slides() const { return MaySlide && taps > 1; }

  // Whether the kernel reads padding that repeats the input where it lies.
  [[nodiscard]] CONVKIT_INLINE constexpr bool finds_repeats(const geometry& g) const {
    return Format::takes_repeats && slides() && g.repeats_input() && !is_planar(g) &&
           g.y.kernel <= machine::depthwise_shifted_rows;
  }
  [[nodiscard]] CONVKIT_INLINE constexpr bool copies_input(const geometry& g) const {
    return is_planar(g) || (Format::takes_repeats && g.repeats_input() && !finds_repeats(g));
  }

  // A dilated window slides over every dilation-th output, so a row has that many lines.
  [[nodiscard]] constexpr isize lines_per_row(const geometry& g) const {
    return slides() ? g.x.dilation : 1;
  }

 private:
  using input = typename Format::input;

  // Lines run down a narrow image, where that leaves fewer of a tile's outputs unused.
  [[nodiscard]] constexpr bool runs_down(const geometry& g) const {
    const auto padded = [this](const axis& along, const axis& across) {
      return wide{round_up(along.output, outputs)} * across.output;
    };
    const bool suits = !slides() || (g.y.kernel == taps && g.y.stride == stride);
    const bool must = slides() && g.x.kernel == 1 && g.x.output < outputs;
    if (machine::small_code) return suits && g.y.output > g.x.output;
    constexpr machines::fraction work = machine::depthwise_down_work;
    return suits &&
           (must || work.denominator * padded(g.y, g.x) < work.numerator * padded(g.x, g.y));
  }

  // Of one vector of channels in a register tile.
  [[nodiscard]] constexpr float vector_cycles(const geometry& g) const {
    const float loads = times(
        g.y.kernel, slides() ? (outputs - 1) * stride + 2 * taps : (outputs + 1) * g.x.kernel);
    constexpr float per_lane =
        Format::is_integer ? machine::scattered_integer_vectors : machine::scattered_real_vectors;
    const float scatter = g.filters > 1
                              ? times(outputs, Format::lanes + machine::scatter_setup_lanes,
                                      per_lane, machine::vector_cycles)
                              : 0;
    return times(g.slice_taps() + machine::depthwise_output_multiplies, outputs,
                 machine::multiply_cycles) +
           scatter +
           times(loads, g.groups < width ? machine::partial_load_factor : 1,
                 machine::vector_cycles);
  }

  [[nodiscard]] constexpr float cycles(const geometry& g, const schedule& s) const {
    const isize line = divide_up(s.width, lines_per_row(g));
    const float lines = times(s.blocks, s.height, lesser(lines_per_row(g), s.width), g.z.kernel);
    const float tiles = times(lines, divide_up(line, outputs));
    // Small code aims its kernel slowly, and for each chunk where it cannot store directly.
    const float aiming = !machine::small_code ? 0
                                              : times(lines, g.filters,
                                                      g.filters > 1 || is_planar(g) ? chunks(g) : 1,
                                                      machine::rectangle_cycles);
    const float per_vector = vector_cycles(g);
    const float copied = copies_input(g) ? times(s.blocks, patch_pixels(g, s)) : 0;
    return aiming +
           times(g.filters, tiles,
                 machine::call_cycles + times(divide_up(g.groups, Format::lanes), per_vector)) +
           input_copy_cycles<input>(g, copied, g.groups) +
           planar_output_cycles<Format>(g, g.groups);
  }
};

CONVKIT_END_DETAIL
