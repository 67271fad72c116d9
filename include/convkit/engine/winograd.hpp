// Fused Winograd. A block of tiles is transformed once; then, a panel of filters at a time, it is
// multiplied and transformed back while it is still in cache. Depth taps count as further channels.
//
// Where a block of all the channels would be too few tiles to pay for reading the weights, the
// workspace holds a slab of the channels instead, and the running products of several panels.
//
//   for each block, set of panels and slab:
//     transform the inputs;  for each panel:  multiply at each point, and at last transform back
//
// A wild tile, which winograd_screen.hpp finds, takes the same loops alone and untransformed, and
// is multiplied by a plain copy of the weights.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "../kernel/winograd/plain_passes.hpp"
#include "multiply.hpp"
#include "winograd_schedule.hpp"
#include "winograd_screen.hpp"

CONVKIT_BEGIN_DETAIL

// Multiplies `tiles` rows by one panel at one point, into raw sums.
template <class Known = known_tiles<>, class Loop>
CONVKIT_INLINE void multiply_point(gemm_job<Loop>& job, typename Loop::sum* to, isize row_step,
                                   isize width, isize tiles, bool adds = false) {
  using sum = typename Loop::sum;
  job.start = zero_start<sum, Loop::max_vectors * vec<sum>::lanes>;
  auto store = clamp_store<sum, sum>::raw(to, row_step, width);
  store.adds = adds;
  multiply_line<Known>(job, store, tiles);
}

// All tile shapes share it.
template <class Format>
struct winograd_engine : winograd_scheduler<Format> {
  using base = winograd_scheduler<Format>;
  using base::held, base::shape, base::weights;
  using typename base::grid, typename base::loop, typename base::operand, typename base::sum;
  using typename base::weight_format;

  transforms<Format> kernels, plain_kernels;

  template <class Sizes = known_sizes<>>
  void run(const geometry& g, const schedule& s, const operands<Format>& with, range parts) const {
    using known = typename tiles_of<loop, Sizes>::type::of_any_line;
    (s.view == reshaping::swapped ? swapped() : *this)
        .template run_blocks<known>(g, s, with, parts);
  }

 private:
  [[nodiscard]] constexpr winograd_engine swapped() const {
    return {base::swapped(), kernels, plain_kernels};
  }

  template <class Known>
  void run_blocks(const geometry& g, const schedule& s, const operands<Format>& with,
                  range parts) const {
    const grid tiles(g, shape, trims_edges<sum>);
    const panels<loop> all(g);
    block_task task{g, s, with, tiles, this->lay_out(g, s), {}, false, false, -1};
    for (isize part = parts.first; part < parts.last; ++part) {
      const part_index at = split(s, part);
      const range whole = piece(at.block, s.rows, static_cast<isize>(tiles.tiles()));
      if (whole.size() <= 0) break;
      task.is_alone = whole.size() == 1;
      const range mine = share(at.share, s.shares, all.count());
      [[maybe_unused]] suspect_area suspects{};
      for (range rest = share_of(at.cut, s.cuts, whole); rest.size() > 0;
           rest.first = task.rows.last) {
        task.rows = rest;
        task.transformed = -1;
        if constexpr (Format::sums_floats) {
          if (weights(s.fast_math).has_plain_copy) screen(task, all[mine.first].group, suspects);
        }
        run_rows<Known>(task, all, mine);
      }
    }
  }

  struct block_task {
    const geometry& g;
    const schedule& s;
    const operands<Format>& with;
    const grid& tiles;
    winograd_layout at;
    range rows;
    bool is_alone, is_wild;
    isize transformed;  // The first channel of the slab that the workspace holds.

    [[nodiscard]] bool sums_plainly() const { return Format::sums_floats && is_wild; }
  };

  // Trimmed tiles' rows are worked out once for all the panels. Others' need no room on the stack.
  CONVKIT_INLINE static decltype(auto) rows_for_panels(const block_task& task) {
    if constexpr (trims_edges<sum>) {
      return task.tiles.rows_of(task.rows);
    } else {
      return (rows_in_order);  // By reference.
    }
  }
  static constexpr point_rows rows_in_order{};

  // Cuts the task's tiles down to those that can run together.
  CONVKIT_INLINE void screen(block_task& task, isize group, suspect_area& suspects) const {
    // Most tiles are tame. Their transform hides the wait for memory, which the screen would not.
    task.is_wild = false;
    if (suspects.end == 0) transformed(task, group, {0, held(task.g, task.s)});
    const tile_screen<typename Format::input> inputs(task.tiles, task.with.input);
    const screened_tiles next = inputs.next(task.rows, suspects);
    if (next.is_wild || next.tiles.last < task.rows.last) task.transformed = -1;
    task.rows = next.tiles;
    task.is_wild = next.is_wild;
  }

  [[nodiscard]] CONVKIT_INLINE const transforms<Format>& passes(const block_task& task) const {
    return task.sums_plainly() ? plain_kernels : kernels;
  }

  // Has the workspace hold a slab of a group's inputs.
  CONVKIT_INLINE point_matrices<operand> transformed(block_task& task, isize group,
                                                     range slab) const {
    const operands<Format>& with = task.with;
    const point_matrices<operand> inputs{with.template scratch<operand>(),
                                         static_cast<isize>(task.at.input_step),
                                         static_cast<isize>(task.at.row_step)};
    const isize first = group * task.g.channels + slab.first;
    if (task.transformed != first) {
      auto* const scratch = with.template scratch<typename Format::input>(task.at.scratch);
      task.tiles.transform_inputs(passes(task),
                                  {with.input, with.padding, {first, first + slab.size()}, scratch},
                                  task.rows, inputs);
      task.transformed = first;
    }
    return inputs;
  }

  // The task's tiles, by some of the panels.
  template <class Known>
  CONVKIT_INLINE void run_rows(block_task& task, const panels<loop>& all, range mine) const {
    const isize channels = task.g.channels;
    const isize slab = held(task.g, task.s);
    for (range set{0, mine.first}; set.last < mine.last;) {
      const isize group_end = (all[set.last].group + 1) * all.per_group();
      set = {set.last, lesser(set.last + task.s.panels, lesser(mine.last, group_end))};
      for (isize c = 0; c < channels; c += slab)
        run_slab<Known>(task, all, set, {c, lesser(c + slab, channels)});
    }
  }

  // One slab of a group's channels, by a set of its panels.
  template <class Known>
  CONVKIT_INLINE void run_slab(block_task& task, const panels<loop>& all, range set,
                               range slab) const {
    const operands<Format>& with = task.with;
    const point_matrices<operand> inputs = transformed(task, all[set.first].group, slab);
    const auto step = static_cast<isize>(task.at.product_step);
    const point_rows& rows = rows_for_panels(task);
    for (isize i = set.first; i < set.last; ++i) {
      const panel filters = all[i];
      sum* const products =
          with.template scratch<sum>(task.at.products) + (i - set.first) * shape.points() * step;
      if (task.sums_plainly()) {
        if constexpr (Format::sums_floats)
          multiply_plainly<Known>(task, inputs, filters, slab, {products, step, filters.width});
      } else {
        multiply<Known>(task, inputs, filters, slab, rows, {products, step, filters.width});
      }
      if (slab.last < task.g.channels) continue;
      task.tiles.transform_outputs(passes(task),
                                   {{products, step, filters.width},
                                    {products, step, filters.width},
                                    with.start + filters.filter,
                                    filters,
                                    rows},
                                   task.rows, with.output);
    }
  }

  template <class Known>
  CONVKIT_COMPACT void multiply(const block_task& task, point_matrices<operand> inputs,
                                const panel& filters, range slab, const point_rows& rows,
                                point_matrices<sum> to) const {
    const geometry& g = task.g;
    const isize point_length = g.z.kernel * static_cast<isize>(weights(false).tap_length(g));
    const isize depth = shape.subkernels() * slab.size();
    products_job<loop> job{
        {inputs.data, inputs.point_step, inputs.row_step},
        task.with.template weights<weight_format>() +
            (filters.lane * shape.points() * point_length + slab.first * filters.width),
        point_length * filters.width,
        to,
        shape.points(),
        trims_edges<sum> ? rows : task.tiles.rows_of(task.rows),
        depth,
        even_run(depth, task.s.run),
        slab.first > 0};
    if (trims_edges<sum> && !job.adds) clear_skipped(job);
    if constexpr (loop::holds_points) {
      if (g.z.kernel == 1) {
        multiply_points<Known>(job);
        return;
      }
    }
    if constexpr (!Format::sums_halves) multiply_each_point<Known>(task, job, slab.size());
  }

  // The output transform reads every point.
  CONVKIT_INLINE static void clear_skipped(const products_job<loop>& job) {
    const point_matrices<sum>& to = job.products;
    for (std::uint64_t rest = job.rows.skipped_at_right | job.rows.skipped_at_bottom; rest != 0;
         rest &= rest - 1) {
      const int point = __builtin_ctzll(rest);
      const range taken = job.rows.at(point);
      for (const range rows : {range{0, taken.first}, range{taken.last, job.rows.end}}) {
        for (isize i = rows.first * to.row_step; i < rows.last * to.row_step; i += loop::lanes)
          vec<sum>::broadcast(sum{}).store(opaque(to.data + point * to.point_step + i));
      }
    }
  }

  // The same job by the matrix kernel, which also takes depth taps, and prefetches.
  template <class Known>
  CONVKIT_INLINE void multiply_each_point(const block_task& task, const products_job<loop>& all,
                                          isize channels) const {
    constexpr isize bytes = bytes_of<typename loop::weight>;
    const geometry& g = task.g;
    const point_matrices<sum>& to = all.products;
    const isize width = to.row_step;
    const auto tap_length = static_cast<isize>(weights(false).tap_length(g));
    const bool is_cached =
        wide{all.points} * g.z.kernel * tap_length * g.filters * bytes <= machine::l2_bytes;
    const bool is_sequential = channels == g.channels && g.z.kernel == 1;
    gemm_job<loop> job{};
    job.row_step = all.inputs.row_step;
    job.outer = {g.z.kernel, static_cast<isize>(task.tiles.tap_length(channels)),
                 tap_length * width};
    job.inner = once;
    job.is_alone = task.is_alone;
    job.ahead = is_cached ? 0 : (is_sequential ? all.run * width : all.weight_step) * bytes;
    for (isize point = 0; point < all.points; ++point) {
      const range rows = trims_edges<sum> ? all.rows.at(point) : range{0, all.rows.end};
      for (isize k = 0; k < all.depth && rows.size() > 0; k += all.run) {
        job.inputs =
            all.inputs.data + (point * all.inputs.point_step + rows.first * job.row_step + k);
        job.weights = all.weights + (point * all.weight_step + k * width);
        job.length = lesser(all.run, all.depth - k);
        multiply_point<Known>(job, to.data + (point * to.point_step + rows.first * width), width,
                              width, rows.size(), all.adds || k > 0);
      }
    }
  }

  // Sums a line of one tile's outputs at a time, by each row of each subkernel's own taps.
  template <class Known>
  CONVKIT_NOINLINE void multiply_plainly(const block_task& task, point_matrices<operand> inputs,
                                         const panel& filters, range slab,
                                         point_matrices<sum> to) const {
    const geometry& g = task.g;
    const tile_side& y = shape.y;
    const tile_side& x = shape.x;
    const isize tap_step = g.channels * filters.width;
    const auto* const first = task.with.template weights<weight_format>() +
                              (weights(false).transformed_size(g) +
                               filters.lane * g.taps() * g.channels + slab.first * filters.width);
    gemm_job<loop> job{};
    job.row_step = inputs.point_step;
    job.outer = once;
    job.length = slab.size();
    for (isize row = 0; row < g.z.kernel * y.kernel; ++row) {
      const isize ky = row % y.kernel;
      const operand* const depth_tap =
          inputs.data + row / y.kernel * task.tiles.tap_length(slab.size());
      for (isize kx = 0; kx < x.stride; ++kx) {
        job.weights = first + (row * x.kernel + kx) * tap_step;
        job.inner = {divide_up(x.kernel - kx, x.stride), inputs.point_step, x.stride * tap_step};
        for (isize line = 0; line < (x.points > 1 ? y.tile : 1); ++line) {
          job.inputs = depth_tap + (line + ky / y.stride) * x.points * inputs.point_step +
                       (ky % y.stride * x.stride + kx) * slab.size();
          multiply_point<Known>(job, to.data + line * x.points * to.point_step, to.point_step,
                                filters.width, x.points > 1 ? x.tile : y.tile,
                                slab.first + row + kx > 0);
        }
      }
    }
  }
};

template <class Format, class Y, class X, bool MayScreen = false>
struct winograd_tile {
  using engine = winograd_engine<Format>;

  static constexpr engine for_planning() { return {{{Y::side, X::side}, MayScreen}, {}, {}}; }
  static constexpr engine for_running() {
    engine runnable = for_planning();
    runnable.kernels = transforms_for<Format, Y, X>();
    if constexpr (MayScreen) {
      static_assert(greater(Y::points * Y::side.stride, X::points * X::side.stride) <=
                    most_screened_points);
      runnable.plain_kernels = plain_passes_for<Format, Y, X>();
    }
    return runnable;
  }
};

CONVKIT_END_DETAIL
