// Layers with one input channel per group, a line of outputs at a time.
//
//   for each block, chunk of channels, filter of a group and line:  the kernel
#pragma once

#include <type_traits>

#include "../kernel/depthwise/rolling.hpp"
#include "depthwise_aim.hpp"

CONVKIT_BEGIN_DETAIL

template <class Format, class Kernel, bool MaySlide>
struct depthwise_engine : depthwise_scheduler<Format, MaySlide> {
  using scheduler = depthwise_scheduler<Format, MaySlide>;
  using scheduler::chunk, scheduler::chunks, scheduler::copies_input, scheduler::finds_repeats;
  using scheduler::is_planar, scheduler::lines_per_row, scheduler::width;

  bool takes_pairs;  // Of lines.
  Kernel kernel;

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
  using weight = typename scheduler::weight_format::weight;
  using line_task = depthwise_task<Format>;

  // A block that reaches no padding reads its pixels in place, even in a layer that is copied.
  [[nodiscard]] CONVKIT_INLINE bool needs_copy(const geometry& g, const block& b) const {
    return copies_input(g) && (is_planar(g) || !g.y.reads_stored(b.ys) || !g.x.reads_stored(b.xs));
  }

  CONVKIT_INLINE void run_block(const geometry& g, const operands<Format>& with,
                                const line_task& task, const block& b) const {
    for (range xs = b.xs; xs.first < lesser(b.xs.first + lines_per_row(g), b.xs.last); ++xs.first) {
      depthwise_job<Format> job = job_for<scheduler>(*this, g, with, task, xs);
      const isize origin = job.inputs.origin;
      const isize length =
          lines_per_row(g) == 1 ? xs.size() : divide_up(xs.size(), lines_per_row(g));
      place to{g.output_at(task.source.slice, b.ys.first, xs.first,
                           task.channels.first * g.filters + task.filter),
               lines_per_row(g) * g.out.pixel, g.filters * g.out.channel, task.slot(g)};
      isize shifts[machine::depthwise_shifted_rows];
      for (isize y = b.ys.first; y < b.ys.last;
           y += job.lines, to.offset += job.lines * g.out.row) {
        job.inputs.origin = origin + g.y.source(y) * task.source.first.row;
        take_lines(job, g, with, task, {y, b.ys.last}, length);
        if (finds_repeats(g)) job.across_shifts = shift_rows(g, y, shifts);
        run_line(g, with, task, job, to, length);
      }
    }
  }

  // Gives a job as many of the rows `ys` as its kernel can do at once: one, a pair for the tile, or
  // all that reach no padding for the rolling kernel.
  CONVKIT_INLINE void take_lines(depthwise_job<Format>& job, const geometry& g,
                                 const operands<Format>& with, const line_task& task, range ys,
                                 [[maybe_unused]] isize length) const {
    const isize y = ys.first;
    job.lines = !machine::small_code && y + 1 < ys.last && takes_pair(g, with, task, y) ? 2 : 1;
    job.across_inside = indices_inside(g.y.source(y), g.y.dilation,
                                       g.y.kernel + (job.lines - 1) * g.y.stride, g.y.input);
    if constexpr (machine::small_code) {
      if (Kernel::rolls(job, length) && may_take_several(with, task) &&
          g.y.reads_stored({y, y + 1}))
        job.lines = lesser(g.y.stored_interior().last, ys.last) - y;
    }
  }

  // Whether the kernel may do several lines at once. A table would meet only the first, and a
  // depth tap in the padding takes the tile.
  CONVKIT_INLINE static bool may_take_several(const operands<Format>& with, const line_task& task) {
    return task.direct && task.source.taps.size() > 0 &&
           !(Format::has_table && with.output.recipe.has_table);
  }

  [[nodiscard]] CONVKIT_INLINE bool takes_pair(const geometry& g, const operands<Format>& with,
                                               const line_task& task, isize y) const {
    return takes_pairs && may_take_several(with, task) && g.y.kernel == this->taps &&
           g.y.stride == this->stride && g.y.dilation == 1 && g.groups >= width &&
           (!finds_repeats(g) || g.y.reads_stored({y, y + 2}));
  }

  CONVKIT_INLINE void run_line(const geometry& g, const operands<Format>& with,
                               const line_task& task, const depthwise_job<Format>& line, place to,
                               isize length) const {
    with.output.write(
        to, {length, task.channels.size(), this->outputs, task.passes}, task.direct,
        [&](const auto& store, isize first, isize count, isize pass) CONVKIT_INLINE_LAMBDA {
          if (task.passes == 1 && !g.z.is_padded()) {
            kernel(line, store, first, count);
          } else {
            call_inlined_if<Format::is_fixed, run_depthwise_pass<scheduler, Kernel>>(
                kernel, g, with, task, line, store, range{first, first + count}, pass);
          }
        });
    if (!Format::is_integer && takes_pairs && line.lines > 1)
      with.output.revisit({to.offset + g.out.row, to.row_step, 1, to.slot}, length,
                          task.channels.size());
  }
};

template <class Format, int Taps = 1, int Stride = 1, bool IsLone = false>
struct depthwise_window {
  using tile = depthwise_tile<Format, Taps, Stride, IsLone>;
  // Windows share their engine, except where the kernel is to be inlined into it.
  using engine = depthwise_engine<
      Format,
      std::conditional_t<machine::small_code, depthwise_rolling<Format, Taps, Stride, IsLone>,
                         decltype(&tile::kernel)>,
      (Taps > 1 || !machine::small_code)>;

  static constexpr engine for_planning() {
    return {{Taps, Stride, tile::outputs}, tile::takes_pairs, {}};
  }
  static constexpr engine for_running() {
    engine runnable = for_planning();
    if constexpr (!machine::small_code) runnable.kernel = tile::kernel;
    return runnable;
  }
};

// The maker of an engine that hands its blocks to a window's.
template <template <class> class Outer, class Format, int Taps, int Stride>
struct outer_window {
  using window = depthwise_window<Format, Taps, Stride>;
  using engine = Outer<typename window::engine>;

  static constexpr engine for_planning() { return {window::for_planning()}; }
  static constexpr engine for_running() { return {window::for_running()}; }
};

CONVKIT_END_DETAIL
