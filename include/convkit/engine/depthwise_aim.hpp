// Points a `depthwise_job` at the first line of a block, and then at each of its passes.
#pragma once

#include "../kernel/depthwise/job.hpp"
#include "../kernel/depthwise/zero_points.hpp"
#include "depthwise_schedule.hpp"

CONVKIT_BEGIN_DETAIL

// What the lines of a block share.
template <class Format>
struct depthwise_task {
  block_input<typename Format::input> source;
  range channels;
  isize filter;  // Within its group.
  isize passes;
  bool down;    // Whether the geometry is swapped.
  bool direct;  // Whether the kernel stores straight into the output.

  [[nodiscard]] CONVKIT_INLINE isize slot(const geometry& g) const {
    return filter * g.groups + channels.first;
  }
};

// Where the line of outputs `xs` finds its inputs, in input row 0 of the first depth tap.
template <class Scheduler, class Format>
CONVKIT_INLINE void aim_inputs(line_inputs& inputs, const Scheduler& scheduler, const geometry& g,
                               const depthwise_task<Format>& task, range xs) {
  const image<typename Format::input>& source = task.source.first;
  // Coordinates count from the first input that the line may read: a copy starts there.
  range inside = scheduler.finds_repeats(g) ? g.x.stored : inputs_of(g.x, xs);
  inputs.origin = source.offset(0, g.x.source(xs.first), task.channels.first);
  inputs.spacing = scheduler.slides() ? g.x.dilation : g.x.stride;
  inputs.step = inputs.spacing * source.pixel;
  inputs.first = g.x.source(xs.first) - inside.first;
  inputs.size = inside.size();
  inputs.pitch = source.pixel;
  inputs.mode = scheduler.finds_repeats(g) ? g.pad_mode : zeros;
}

// The weights, and the loops over their taps.
template <class Scheduler, class Format>
CONVKIT_INLINE void aim_taps(depthwise_job<Format>& job, const Scheduler& scheduler,
                             const geometry& g, const operands<Format>& with,
                             const depthwise_task<Format>& task) {
  const image<typename Format::input>& source = task.source.first;
  const isize tap_length = depthwise_format<Format>::tap_length(g);
  job.weights = with.template weights<depthwise_format<Format>>() +
                (task.filter * g.taps() * tap_length + task.channels.first);
  job.weight_step = (task.down ? g.y.kernel : 1) * tap_length;
  job.across = {g.y.kernel, g.y.dilation * source.row, (task.down ? 1 : g.x.kernel) * tap_length};
  job.has_second =
      !g.z.is_padded() && g.y.source(0, 1) >= 0 && g.y.source(g.y.output - 1, 1) < g.y.input;
  job.along = {scheduler.slides() ? 1 : g.x.kernel, g.x.dilation * source.pixel, job.weight_step};
  job.dilation = g.x.dilation;
  range row = scheduler.finds_repeats(g) ? g.x.stored : range{0, g.x.input};
  job.has_second_along = g.x.source(0, 1) >= row.first && g.x.source(g.x.output - 1, 1) < row.last;
}

// The last place from which `width` inputs may be loaded. Gaps must not be read, so an image that
// has some has none.
template <class Input>
CONVKIT_INLINE const Input* last_whole_load(const geometry& g, const block_input<Input>& source,
                                            isize width) {
  const image<Input>& from = source.first;
  isize end = source.copy_step;
  if (end < 0) {
    end = from.offset(g.y.stored.last - 1, g.x.stored.last - 1, g.groups);
    const isize extent = end - from.offset(g.y.stored.first, g.x.stored.first, 0);
    if (extent != g.y.stored.size() * g.x.stored.size() * g.groups) end = 0;
  }
  return displaced(from.data, end - width);
}

// It leaves `lines` and `across_inside` to be set for each line.
template <class Scheduler, class Format>
CONVKIT_INLINE depthwise_job<Format> job_for(const Scheduler& scheduler, const geometry& g,
                                             const operands<Format>& with,
                                             const depthwise_task<Format>& task, range xs) {
  const image<typename Format::input>& source = task.source.first;
  depthwise_job<Format> job;
  job.tensor = source.data;
  aim_inputs(job.inputs, scheduler, g, task, xs);
  aim_taps(job, scheduler, g, with, task);
  job.start = with.start + task.slot(g);
  job.channels = task.channels.size();
  job.last_whole_load =
      g.groups < Scheduler::width ? last_whole_load(g, task.source, Scheduler::width) : source.data;
  job.padding = with.padding;
  job.across_shifts = nullptr;
  job.line_input_step = g.y.stride * source.row;
  job.line_output_step = g.out.row;
  return job;
}

// Fills the `across_shifts` of output row y, or returns null if it needs none.
CONVKIT_INLINE const isize* shift_rows(const geometry& g, isize y, isize* shifts) {
  if (g.y.reads_stored({y, y + 1})) return nullptr;
  for (isize r = 0; r < g.y.kernel; ++r) {
    const isize at = g.y.source(y, r);
    shifts[r] = (g.y.stored_at(at, g.pad_mode) - at) * g.in.row;
  }
  return shifts;
}

// Each depth tap is a pass. Weight zero points take as many again, with themselves as weights.
template <class Scheduler, class Kernel, class Format = typename Scheduler::format>
CONVKIT_INLINE void run_depthwise_pass(Kernel kernel, const geometry& g,
                                       const operands<Format>& with,
                                       const depthwise_task<Format>& task,
                                       const depthwise_job<Format>& line,
                                       const store_of<Format>& store, range part, isize pass) {
  using weight_format = depthwise_format<Format>;
  using weight = typename weight_format::weight;
  depthwise_job<Format> job = line;
  const isize kz = pass < g.z.kernel ? pass : pass - g.z.kernel;
  if (pass > 0) job.start = zero_start<typename Format::sum, 2 * Scheduler::chunk>;
  if (task.source.taps.contains(kz)) {
    job.inputs.origin += task.source.offset(g, kz);
  } else {
    job.across_inside = {0, 0};
  }
  job.weights += kz * g.slice_taps() * weight_format::tap_length(g);
  if constexpr (may_lack_zero_points<Format, weight>) {
    if (pass >= g.z.kernel) {
      job.weights = with.weight_zero_points + task.slot(g);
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

CONVKIT_END_DETAIL
