// Layers with one input channel per group, a line of outputs at a time.
//
//   for each block, chunk of channels, filter of a group and line:  the kernel
#pragma once

#include <type_traits>

#include "../kernel/depthwise/rolling.hpp"
#include "../pack/weight_formats.hpp"
#include "blocks.hpp"
#include "cost.hpp"

CONVKIT_BEGIN_DETAIL

// With one tap, the window takes any kernel and stride; otherwise exactly its own.
template <class Format, class Kernel>
struct depthwise_engine {
  using format = Format;
  using weight_format = depthwise_format<Format>;

  isize taps, stride, outputs;
  bool takes_pairs;
  Kernel kernel;

  static constexpr weight_format weights() { return {}; }

  [[nodiscard]] CONVKIT_COLD constexpr schedule make_schedule(const geometry& layer,
                                                              const option_fields& options,
                                                              bool may_swap = true) const {
    schedule s{{}, may_swap && runs_down(layer) ? reshaping::swapped : reshaping::none};
    const geometry g = reshaped(layer, s.view);
    if (taps > 1 && (g.x.kernel != taps || g.x.stride != stride ||
                     (stride > 1 && g.x.dilation > 1) || g.kernel_varies))
      return refusal(unsupported("the window does not match the layer"));
    if (Format::has_wide_totals && g.slice_taps() > 496)
      return refusal({status_code::accumulator_overflow,
                      "depthwise 16x8 sums could overflow with this many taps"});
    cut_blocks(g, !has_caches ? g.y.output : is_staged(g) ? 32 : 4, 1024, s);
    if (is_staged(g)) {
      const isize channels =
          is_planar(g) || !has_caches ? lesser(g.groups, 2 * chunk - 1) : g.groups;
      fit_patch(g, wide{channels} * bytes_of<input>, options, s);
    }
    s.cycles = cycles(g, s);
    share_out(s, chunks(g), s.height * divide_up(s.width, 2 * outputs), options);
    return s;
  }

  template <class Sizes = known_sizes<>>
  CONVKIT_INLINE void run(const geometry& g, const schedule& s, const operands<Format>& with,
                          range parts) const {
    line_task task{};
    task.down = s.view == reshaping::swapped;
    task.passes = g.z.kernel * (with.template lacks_zero_points<weight>() ? 2 : 1);
    // A store can leave only its last vector partial. Tiles overlap, so it cannot add in place.
    const bool may_add = with.output.residual != with.output.output &&
                         (g.groups >= width || store_of<Format>::adds_partly);
    task.direct = task.passes == 1 && with.output.is_direct(g.filters * g.out.channel, may_add) &&
                  g.groups > width - Format::lanes;
    const bool takes_all = task.direct && !is_planar(g) && (has_caches || !is_staged(g));
    for (isize part = parts.first; part < end_of_parts(g, s, parts); ++part) {
      part_index at = split(s, part);
      block b = cut_of(block_at(g, s, at.block), at.cut, s.cuts);
      if (s.cuts > 1 && b.xs.size() == 0) continue;
      range mine = share(at.share, s.shares, chunks(g));
      const isize step = takes_all ? mine.size() : 1;
      for (isize i = mine.first; i < mine.last; i += step) {
        task.channels = {i * chunk, i + step < chunks(g) ? (i + step) * chunk : g.groups};
        task.source = needs_staging(g, b) ? call_inlined_if<Sizes::inlines, input_staged<Format>>(
                                                g, with, b, task.channels, task.down)
                                          : input_in_place(g, with, b);
        for (task.filter = 0; task.filter < g.filters; ++task.filter) run_block(g, with, task, b);
      }
    }
  }

 private:
  using input = typename Format::input;
  using weight = typename weight_format::weight;
  static constexpr isize width = Format::lanes * weight_format::lanes::vectors;
  static constexpr isize chunk = machine::small_code ? width : 16;
  static_assert(chunk % width == 0);

  // What the lines of a block share.
  struct line_task {
    block_input<input> source;
    range channels;
    isize filter;  // Within its group.
    isize passes;
    bool down, direct;
  };

  // The last takes the remainder, so that its last vector can overlap its own channels.
  static constexpr isize chunks(const geometry& g) { return greater(g.groups / chunk, 1); }
  static constexpr bool is_planar(const geometry& g) { return g.in.channel != 1; }
  static constexpr bool is_staged(const geometry& g) { return is_planar(g) || g.repeats_input(); }

  CONVKIT_INLINE static bool needs_staging(const geometry& g, const block& b) {
    return is_planar(g) || (g.repeats_input() && !(box_side{inputs_of(g.y, b.ys)}.is_stored(g.y) &&
                                                   box_side{inputs_of(g.x, b.xs)}.is_stored(g.x)));
  }

  // Lines run down a narrow image, where that leaves fewer of a tile's outputs unused.
  [[nodiscard]] constexpr bool runs_down(const geometry& g) const {
    const auto padded = [this](const axis& along, const axis& across) {
      return wide{round_up(along.output, outputs)} * across.output;
    };
    const bool suits = taps == 1 || (g.y.kernel == taps && g.y.stride == stride);
    const bool must = taps > 1 && g.x.kernel == 1 && g.x.output < outputs;
    if (machine::small_code) return suits && g.y.output > g.x.output;
    return suits && (must || 6 * padded(g.y, g.x) < 5 * padded(g.x, g.y));
  }

  // A dilated window slides over every dilation-th output, so a row has that many lines.
  [[nodiscard]] constexpr isize lines_per_row(const geometry& g) const {
    return taps > 1 ? g.x.dilation : 1;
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
    const float loads = times(
        g.y.kernel, taps > 1 ? (outputs - 1) * stride + 2 * taps : (outputs + 1) * g.x.kernel);
    // One filter of several is not stored by vectors.
    const float scatter = g.filters > 1 ? times(outputs, Format::lanes + 3,
                                                Format::is_integer ? 5 : 2, machine::vector_cycles)
                                        : 0;
    const float per_vector = times(g.slice_taps() + 2, outputs, machine::multiply_cycles) +
                             scatter +
                             times(loads, g.groups < width ? 2 : 1, machine::vector_cycles);
    const float staged = is_staged(g) ? times(s.blocks, patch_pixels(g, s), g.groups) : 0;
    return aiming +
           times(g.filters, tiles,
                 machine::call_cycles + times(divide_up(g.groups, Format::lanes), per_vector)) +
           staging_cycles<input>(g, staged) + planar_output_cycles<Format>(g);
  }

  CONVKIT_INLINE void run_block(const geometry& g, const operands<Format>& with,
                                const line_task& task, const block& b) const {
    for (range ys{0, b.ys.first}; ys.last < b.ys.last;) {
      ys = {ys.last, lesser(ys.last + lines_from(g, with, task, ys.last), b.ys.last)};
      for (isize i = 0; i < lesser(lines_per_row(g), b.xs.size()); ++i)
        run_line(g, with, task, ys, {b.xs.first + i, b.xs.last});
    }
  }

  // How many rows the kernel takes at once. A table would meet only the first.
  [[nodiscard]] CONVKIT_INLINE isize lines_from(const geometry& g, const operands<Format>& with,
                                                const line_task& task, isize y) const {
    if (!task.direct || (Format::has_table && with.output.stage.has_table)) return 1;
    if (machine::small_code)
      return taps == 3 && g.y.interior().contains(y) ? g.y.interior().last - y : 1;
    return takes_pairs && g.y.kernel == taps && g.y.stride * g.y.dilation == 1 && g.groups >= width
               ? 2
               : 1;
  }

  // For the first depth tap.
  [[nodiscard]] CONVKIT_INLINE depthwise_job<Format> job_for(const geometry& g,
                                                             const operands<Format>& with,
                                                             const line_task& task, range ys,
                                                             range xs) const {
    const image<input>& source = task.source.first;
    const isize tap_length = weight_format::tap_length(g);
    // Coordinates count from the first input that the line reads, which a staged copy starts at.
    range inside = inputs_of(g.x, xs);
    depthwise_job<Format> job;
    job.tensor = source.data;
    job.inputs.origin =
        source.offset(g.y.source(ys.first), g.x.source(xs.first), task.channels.first);
    job.inputs.spacing = taps > 1 ? g.x.dilation : g.x.stride;
    job.inputs.step = job.inputs.spacing * source.pixel;
    job.inputs.first = g.x.source(xs.first) - inside.first;
    job.inputs.size = inside.size();
    job.weights = with.template weights<weight_format>() +
                  (task.filter * g.taps() * tap_length + task.channels.first);
    job.weight_step = (task.down ? g.y.kernel : 1) * tap_length;
    job.across = {g.y.kernel, g.y.dilation * source.row, (task.down ? 1 : g.x.kernel) * tap_length};
    job.across_inside =
        steps_inside(g.y.source(ys.first), g.y.dilation,
                     g.y.kernel + (machine::small_code ? 0 : ys.size() - 1), g.y.input);
    job.has_second =
        !g.z.is_padded() && g.y.source(0, 1) >= 0 && g.y.source(g.y.output - 1, 1) < g.y.input;
    job.along = {taps > 1 ? 1 : g.x.kernel, g.x.dilation * source.pixel, job.weight_step};
    job.dilation = g.x.dilation;
    job.start = with.start + slot(g, task);
    job.channels = task.channels.size();
    job.last_whole_load = g.groups < width ? last_whole_load(g, task.source) : source.data;
    job.padding = with.padding;
    job.lines = ys.size();
    job.line_input_step = g.y.stride * source.row;
    job.line_output_step = g.out.row;
    return job;
  }

  // Gaps must not be read, so an image that has some has none.
  CONVKIT_INLINE static const input* last_whole_load(const geometry& g,
                                                     const block_input<input>& source) {
    const image<input>& from = source.first;
    isize end = source.staged_step;
    if (end < 0) {
      end = from.offset(g.y.stored.last - 1, g.x.stored.last - 1, g.groups);
      const isize extent = end - from.offset(g.y.stored.first, g.x.stored.first, 0);
      if (extent != g.y.stored.size() * g.x.stored.size() * g.groups) end = 0;
    }
    return displaced(from.data, end - width);
  }

  CONVKIT_INLINE static isize slot(const geometry& g, const line_task& task) {
    return task.filter * weight_format::tap_length(g) + task.channels.first;
  }

  // Each depth tap is a pass. Weight zero points take as many again, with themselves as weights.
  CONVKIT_INLINE void run_line(const geometry& g, const operands<Format>& with,
                               const line_task& task, range ys, range xs) const {
    const place to{g.output_at(task.source.slice, ys.first, xs.first,
                               task.channels.first * g.filters + task.filter),
                   lines_per_row(g) * g.out.pixel, g.filters * g.out.channel, slot(g, task)};
    const isize length = divide_up(xs.size(), lines_per_row(g));
    with.output.write(to, {length, task.channels.size(), outputs, task.passes}, task.direct,
                      [&](const auto& store, isize first, isize count, isize pass)
                          CONVKIT_INLINE_LAMBDA {
                            depthwise_job<Format> job = job_for(g, with, task, ys, xs);
                            if (task.passes > 1 || g.z.is_padded())
                              to_pass(job, g, with, task, pass);
                            kernel(job, store, first, count);
                            if constexpr (may_lack_zero_points<Format, weight>) {
                              if (pass >= g.z.kernel)
                                negate_window_terms(store.raw_sums(), count, job.weights,
                                                    g.slice_taps() * with.padding);
                            }
                          });
    if (Format::sums_floats && takes_pairs && ys.size() > 1)
      with.output.revisit({to.offset + g.out.row, to.row_step, 1, to.slot}, length,
                          task.channels.size());
  }

  CONVKIT_INLINE static void to_pass(depthwise_job<Format>& job, const geometry& g,
                                     const operands<Format>& with, const line_task& task,
                                     isize pass) {
    const isize kz = pass < g.z.kernel ? pass : pass - g.z.kernel;
    if (pass > 0) job.start = zero_start<typename Format::sum, 2 * chunk>;
    if (task.source.taps.contains(kz)) {
      job.inputs.origin += task.source.offset(g, kz);
    } else {
      job.across_inside = {0, 0};
    }
    job.weights += kz * g.slice_taps() * weight_format::tap_length(g);
    if constexpr (may_lack_zero_points<Format, weight>) {
      if (pass < g.z.kernel) return;
      job.weights = with.weight_zero_points + slot(g, task);
      job.weight_step = job.across.weight_step = job.along.weight_step = 0;
    }
  }

  // From zero_point * (a window's sum) to the term that the sums lack.
  CONVKIT_NOINLINE static void negate_window_terms(matrix<std::int32_t> sums, isize rows,
                                                   const std::int8_t* zero_points,
                                                   isize padding_sum) {
    using vector = vec<std::int32_t>;
    for (isize c = 0; c < sums.row_step; c += vector::lanes) {
      const vector of_padding =
          vector::load(zero_points + c) * vector::broadcast(static_cast<std::int32_t>(padding_sum));
      for (isize r = 0; r < rows; ++r)
        (of_padding - vector::load(sums.at(r, c))).store(sums.at(r, c));
    }
  }
};

template <class Format, int Taps = 1, int Stride = 1>
struct depthwise_window {
  using tile = depthwise_tile<Format, Taps, Stride>;
  // Windows share their engine, except where the kernel is to be inlined into it.
  using engine = depthwise_engine<
      Format, std::conditional_t<machine::small_code, depthwise_rolling<Format, Taps, Stride>,
                                 decltype(&tile::kernel)>>;

  static constexpr engine for_planning() {
    return {Taps, Stride, tile::outputs, tile::takes_pairs, {}};
  }
  static constexpr engine for_running() {
    engine runnable = for_planning();
    if constexpr (!machine::small_code) runnable.kernel = tile::kernel;
    return runnable;
  }
};

CONVKIT_END_DETAIL
