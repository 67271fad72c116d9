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

// With one tap, the window takes any kernel and stride; otherwise exactly its own. Without
// MaySlide, the engine has no code for windows of more taps.
template <class Format, class Kernel, bool MaySlide>
struct depthwise_engine {
  using format = Format;
  using weight_format = depthwise_format<Format>;

  isize taps, stride, outputs;
  bool takes_pairs;
  Kernel kernel;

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
    const bool takes_all = task.direct && !is_planar(g) && (has_caches || !copies_input(g));
    for (isize part = parts.first; part < end_of_parts(g, s, parts); ++part) {
      auto mine = part_at(g, s, with, part, chunks(g));
      block b = mine.cut;
      if (s.cuts > 1 && b.xs.size() == 0) continue;
      const isize step = takes_all ? mine.share.size() : 1;
      for (isize i = mine.share.first; i < mine.share.last; i += step) {
        task.channels = {i * chunk, i + step < chunks(g) ? (i + step) * chunk : g.groups};
        task.source = needs_copy(g, b) ? call_inlined_if<Format::is_fixed, input_copied<Format>>(
                                             g, with, b, mine.in_place, task.channels, task.down)
                                       : mine.in_place;
        for (task.filter = 0; task.filter < g.filters; ++task.filter) run_block(g, with, task, b);
      }
    }
  }

 private:
  using input = typename Format::input;
  using weight = typename weight_format::weight;
  static constexpr isize width = Format::lanes * weight_format::lanes::vectors;
  static constexpr isize chunk = machine::small_code ? width : machine::depthwise_chunk;
  static_assert(chunk % width == 0);
  static constexpr isize most_shifts = machine::depthwise_shifted_rows;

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
  [[nodiscard]] constexpr bool slides() const { return MaySlide && taps > 1; }

  // Whether the kernel reads padding that repeats the input where it lies.
  [[nodiscard]] CONVKIT_INLINE constexpr bool finds_repeats(const geometry& g) const {
    return Format::takes_repeats && slides() && g.repeats_input() && !is_planar(g) &&
           g.y.kernel <= most_shifts;
  }
  [[nodiscard]] CONVKIT_INLINE constexpr bool copies_input(const geometry& g) const {
    return is_planar(g) || (g.repeats_input() && !finds_repeats(g));
  }

  // A block that reaches no padding reads its pixels in place, even in a layer that is copied.
  [[nodiscard]] CONVKIT_INLINE bool needs_copy(const geometry& g, const block& b) const {
    return copies_input(g) && (is_planar(g) || !g.y.reads_stored(b.ys) || !g.x.reads_stored(b.xs));
  }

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

  // A dilated window slides over every dilation-th output, so a row has that many lines.
  [[nodiscard]] constexpr isize lines_per_row(const geometry& g) const {
    return slides() ? g.x.dilation : 1;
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
        g.y.kernel, slides() ? (outputs - 1) * stride + 2 * taps : (outputs + 1) * g.x.kernel);
    constexpr float per_lane =
        Format::is_integer ? machine::scattered_integer_vectors : machine::scattered_real_vectors;
    const float scatter = g.filters > 1
                              ? times(outputs, Format::lanes + machine::scatter_setup_lanes,
                                      per_lane, machine::vector_cycles)
                              : 0;
    const float per_vector =
        times(g.slice_taps() + machine::depthwise_output_multiplies, outputs,
              machine::multiply_cycles) +
        scatter +
        times(loads, g.groups < width ? machine::partial_load_factor : 1, machine::vector_cycles);
    const float copied = copies_input(g) ? times(s.blocks, patch_pixels(g, s), g.groups) : 0;
    return aiming +
           times(g.filters, tiles,
                 machine::call_cycles + times(divide_up(g.groups, Format::lanes), per_vector)) +
           input_copy_cycles<input>(g, copied) + planar_output_cycles<Format>(g);
  }

  CONVKIT_INLINE void run_block(const geometry& g, const operands<Format>& with,
                                const line_task& task, const block& b) const {
    for (range xs = b.xs; xs.first < lesser(b.xs.first + lines_per_row(g), b.xs.last); ++xs.first) {
      depthwise_job<Format> job = job_for(g, with, task, xs);
      const isize origin = job.inputs.origin;
      const isize length =
          lines_per_row(g) == 1 ? xs.size() : divide_up(xs.size(), lines_per_row(g));
      place to{g.output_at(task.source.slice, b.ys.first, xs.first,
                           task.channels.first * g.filters + task.filter),
               lines_per_row(g) * g.out.pixel, g.filters * g.out.channel, slot(g, task)};
      isize shifts[most_shifts];
      for (isize y = b.ys.first; y < b.ys.last;
           y += job.lines, to.offset += job.lines * g.out.row) {
        job.inputs.origin = origin + g.y.source(y) * task.source.first.row;
        job.lines =
            !machine::small_code && y + 1 < b.ys.last && takes_pair(g, with, task, y) ? 2 : 1;
        job.across_inside =
            indices_inside(g.y.source(y), g.y.dilation, g.y.kernel + job.lines - 1, g.y.input);
        if constexpr (machine::small_code) {
          if (Kernel::rolls(job, length) && takes_lines(with, task) && g.y.reads_stored({y, y + 1}))
            job.lines = lesser(g.y.stored_interior().last, b.ys.last) - y;
        }
        if (finds_repeats(g)) job.across_shifts = shift_rows(g, y, shifts);
        run_line(g, with, task, job, to, length);
      }
    }
  }

  // Returns null if output row y needs no shifts.
  CONVKIT_INLINE static const isize* shift_rows(const geometry& g, isize y, isize* shifts) {
    if (g.y.reads_stored({y, y + 1})) return nullptr;
    for (isize r = 0; r < g.y.kernel; ++r) {
      const isize at = g.y.source(y, r);
      shifts[r] = (g.y.stored_at(at, g.pad_mode) - at) * g.in.row;
    }
    return shifts;
  }

  // Whether the kernel may do several lines at once. A table would meet only the first, and a
  // depth tap in the padding takes the tile.
  CONVKIT_INLINE static bool takes_lines(const operands<Format>& with, const line_task& task) {
    return task.direct && task.source.taps.size() > 0 &&
           !(Format::has_table && with.output.recipe.has_table);
  }

  [[nodiscard]] CONVKIT_INLINE bool takes_pair(const geometry& g, const operands<Format>& with,
                                               const line_task& task, isize y) const {
    return takes_pairs && takes_lines(with, task) && g.y.kernel == taps &&
           g.y.stride * g.y.dilation == 1 && g.groups >= width &&
           (!finds_repeats(g) || g.y.reads_stored({y, y + 2}));
  }

  // What the lines of a block share, for the first depth tap. The origin is in input row 0.
  [[nodiscard]] CONVKIT_INLINE depthwise_job<Format> job_for(const geometry& g,
                                                             const operands<Format>& with,
                                                             const line_task& task,
                                                             range xs) const {
    const image<input>& source = task.source.first;
    const isize tap_length = weight_format::tap_length(g);
    // Coordinates count from the first input that the line may read: a copy starts there.
    range inside = finds_repeats(g) ? g.x.stored : inputs_of(g.x, xs);
    depthwise_job<Format> job;
    job.tensor = source.data;
    job.inputs.origin = source.offset(0, g.x.source(xs.first), task.channels.first);
    job.inputs.spacing = slides() ? g.x.dilation : g.x.stride;
    job.inputs.step = job.inputs.spacing * source.pixel;
    job.inputs.first = g.x.source(xs.first) - inside.first;
    job.inputs.size = inside.size();
    job.inputs.pitch = source.pixel;
    job.inputs.mode = finds_repeats(g) ? g.pad_mode : zeros;
    job.weights = with.template weights<weight_format>() +
                  (task.filter * g.taps() * tap_length + task.channels.first);
    job.weight_step = (task.down ? g.y.kernel : 1) * tap_length;
    job.across = {g.y.kernel, g.y.dilation * source.row, (task.down ? 1 : g.x.kernel) * tap_length};
    job.has_second =
        !g.z.is_padded() && g.y.source(0, 1) >= 0 && g.y.source(g.y.output - 1, 1) < g.y.input;
    job.along = {slides() ? 1 : g.x.kernel, g.x.dilation * source.pixel, job.weight_step};
    job.dilation = g.x.dilation;
    range row = finds_repeats(g) ? g.x.stored : range{0, g.x.input};
    job.has_second_along =
        g.x.source(0, 1) >= row.first && g.x.source(g.x.output - 1, 1) < row.last;
    job.start = with.start + slot(g, task);
    job.channels = task.channels.size();
    job.last_whole_load = g.groups < width ? last_whole_load(g, task.source) : source.data;
    job.padding = with.padding;
    job.across_shifts = nullptr;
    job.line_input_step = g.y.stride * source.row;
    job.line_output_step = g.out.row;
    return job;
  }

  // Gaps must not be read, so an image that has some has none.
  CONVKIT_INLINE static const input* last_whole_load(const geometry& g,
                                                     const block_input<input>& source) {
    const image<input>& from = source.first;
    isize end = source.copy_step;
    if (end < 0) {
      end = from.offset(g.y.stored.last - 1, g.x.stored.last - 1, g.groups);
      const isize extent = end - from.offset(g.y.stored.first, g.x.stored.first, 0);
      if (extent != g.y.stored.size() * g.x.stored.size() * g.groups) end = 0;
    }
    return displaced(from.data, end - width);
  }

  CONVKIT_INLINE static isize slot(const geometry& g, const line_task& task) {
    return task.filter * g.groups + task.channels.first;
  }

  CONVKIT_INLINE void run_line(const geometry& g, const operands<Format>& with,
                               const line_task& task, const depthwise_job<Format>& line, place to,
                               isize length) const {
    with.output.write(
        to, {length, task.channels.size(), outputs, task.passes}, task.direct,
        [&](const auto& store, isize first, isize count, isize pass) CONVKIT_INLINE_LAMBDA {
          if (task.passes == 1 && !g.z.is_padded()) {
            kernel(line, store, first, count);
          } else {
            call_inlined_if<Format::is_fixed, run_pass>(kernel, g, with, task, line, store,
                                                        range{first, first + count}, pass);
          }
        });
    if (Format::sums_floats && takes_pairs && line.lines > 1)
      with.output.revisit({to.offset + g.out.row, to.row_step, 1, to.slot}, length,
                          task.channels.size());
  }

  // Each depth tap is a pass. Weight zero points take as many again, with themselves as weights.
  CONVKIT_INLINE static void run_pass(Kernel kernel, const geometry& g,
                                      const operands<Format>& with, const line_task& task,
                                      const depthwise_job<Format>& line,
                                      const store_of<Format>& store, range part, isize pass) {
    depthwise_job<Format> job = line;
    const isize kz = pass < g.z.kernel ? pass : pass - g.z.kernel;
    if (pass > 0) job.start = zero_start<typename Format::sum, 2 * chunk>;
    if (task.source.taps.contains(kz)) {
      job.inputs.origin += task.source.offset(g, kz);
    } else {
      job.across_inside = {0, 0};
    }
    job.weights += kz * g.slice_taps() * weight_format::tap_length(g);
    if constexpr (may_lack_zero_points<Format, weight>) {
      if (pass >= g.z.kernel) {
        job.weights = with.weight_zero_points + slot(g, task);
        job.weight_step = job.across.weight_step = job.along.weight_step = 0;
      }
    }
    kernel(job, store, part.first, part.size());
    if constexpr (may_lack_zero_points<Format, weight>) {
      if (pass >= g.z.kernel)
        negate_window_terms(store.raw_sums(), part.size(), job.weights,
                            g.slice_taps() * with.padding);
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
      Format,
      std::conditional_t<machine::small_code, depthwise_rolling<Format, Taps, Stride>,
                         decltype(&tile::kernel)>,
      (Taps > 1 || !machine::small_code)>;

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
