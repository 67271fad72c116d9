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
#include <type_traits>

#include "../kernel/winograd/plain_passes.hpp"
#include "cost.hpp"
#include "multiply.hpp"
#include "winograd_error.hpp"
#include "winograd_grid.hpp"
#include "winograd_screen.hpp"

CONVKIT_BEGIN_DETAIL

constexpr status check_tiling(const geometry& g, const tile_shape& shape) {
  if (g.y.kernel != shape.y.kernel || g.x.kernel != shape.x.kernel || g.varies.taps) {
    return unsupported("the kernel size differs from the Winograd policy's");
  }
  if (g.y.stride != shape.y.stride || g.x.stride != shape.x.stride) {
    return unsupported("the Winograd policy needs a stride of 1");
  }
  if ((g.y.stride > 1 && g.y.dilation > 1) || (g.x.stride > 1 && g.x.dilation > 1)) {
    return unsupported("Winograd does not take a layer that is both strided and dilated");
  }
  if (g.z.kernel > 8) return unsupported("Winograd takes a kernel depth of at most 8");
  // Tiles overhang the windows that the layer itself was checked for.
  const auto fits = [](const axis& a, isize in, isize out) {
    const wide reach = wide{a.output} * a.stride + wide{2} * max_points * a.dilation;
    return capped_product(reach, greater(in, out)) <= 2 * max_elements;
  };
  const bool all_fit = fits(g.y, g.in.row, g.out.row) && fits(g.x, g.in.pixel, g.out.pixel);
  return all_fit ? status{} : size_overflow;
}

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
struct winograd_engine {
  using format = Format;
  using operand = typename transforms<Format>::operand;
  using loop = inner_loop<operand, operand, typename Format::sum>;
  using weight_format = winograd_format<loop>;

  tile_shape shape;
  bool may_screen;
  transforms<Format> kernels, plain_kernels;

  [[nodiscard]] constexpr weight_format weights(bool fast_math) const {
    return {{}, shape, may_screen && !fast_math};
  }

  [[nodiscard]] CONVKIT_COLD constexpr schedule make_schedule(const geometry& g,
                                                              const option_fields& options) const {
    const status fit = check(g, options);
    if (!fit.ok()) return refusal(fit);
    // Runs of tiles go along x, so a lone column is better seen as a row.
    if (g.x.output == 1 && shape.x.points == 1 && shape.y.points > 1) {
      schedule s = swapped().make_schedule(reshaped(g, reshaping::swapped), options);
      s.view = reshaping::swapped;
      return s;
    }
    schedule best = best_block(g, options, 0, 1);
    const isize count = panels<loop>(g).per_group();
    const bool has_slabs = (has_caches || best.workspace > usable_workspace(options)) &&
                           clamp_store<sum, sum>::can_add && shape.subkernels() == 1;
    for (isize slab = machine::most_slab_channels;
         has_slabs && slab * g.z.kernel >= machine::most_slab_channels / 2; slab /= 2) {
      for (isize passes = 1; slab < g.channels && slab >= machine::least_slab_channels &&
                             passes <= lesser(count, machine::most_panel_sets);
           passes *= 2) {
        const schedule s = best_block(g, options, slab, divide_up(count, passes));
        const bool fits = s.workspace <= usable_workspace(options);
        if (fits && (best.workspace > usable_workspace(options) ||
                     s.cycles < machine::slabs_cycles * best.cycles))
          best = s;
      }
    }
    share_out(best, panels<loop>(g).count(), best.rows, options);
    return best;
  }

  template <class Sizes = known_sizes<>>
  void run(const geometry& g, const schedule& s, const operands<Format>& with, range parts) const {
    using known = typename tiles_of<loop, Sizes>::type::of_any_line;
    (s.view == reshaping::swapped ? swapped() : *this)
        .template run_blocks<known>(g, s, with, parts);
  }

 private:
  [[nodiscard]] constexpr winograd_engine swapped() const {
    return {{shape.x, shape.y}, may_screen, kernels, plain_kernels};
  }

  template <class Known>
  void run_blocks(const geometry& g, const schedule& s, const operands<Format>& with,
                  range parts) const {
    const grid tiles(g, shape);
    const panels<loop> all(g);
    block_task task{g, s, with, tiles, lay_out(g, s), {}, false, false, -1};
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
        if constexpr (!Format::is_integer) {
          if (weights(s.fast_math).has_plain_copy) screen(task, all[mine.first].group, suspects);
        }
        run_rows<Known>(task, all, mine);
      }
    }
  }

  using sum = typename Format::sum;
  using grid = tile_grid<Format>;

  // The workspace: transformed inputs, then products, then the grid's scratch. Steps are in
  // elements and offsets in bytes.
  struct layout {
    wide row_step, input_step, product_step, products, scratch, end;
  };

  struct block_task {
    const geometry& g;
    const schedule& s;
    const operands<Format>& with;
    const grid& tiles;
    layout at;
    range rows;
    bool is_alone, is_wild;
    isize transformed;  // The first channel of the slab that the workspace holds.

    [[nodiscard]] bool sums_plainly() const { return !Format::is_integer && is_wild; }
  };

  [[nodiscard]] constexpr status check(const geometry& g, const option_fields& options) const {
    const status fit = check_tiling(g, shape);
    if (!fit.ok()) return fit;
    if (options.plain_sums) return unsupported("Winograd does not make plain_sums");
    constexpr int largest = std::is_unsigned_v<typename Format::input> ? 255 : 128;
    if (Format::is_integer && !winograd_sums_fit(g, largest, largest))
      return {status_code::accumulator_overflow,
              "integer Winograd's sums could overflow with this many channels"};
    return grid(g, shape).tiles() > max_elements ? size_overflow : status{};
  }

  // An odd number of cache lines, so that the points of a tile fall into different sets.
  template <class T>
  static constexpr wide spread(wide count) {
    const wide lines = divide_up(count * bytes_of<T>, alignment);
    return (has_caches ? lines | 1 : lines) * alignment / bytes_of<T>;
  }

  static constexpr isize held(const geometry& g, const schedule& s) {
    return s.slab > 0 ? s.slab : g.channels;
  }

  [[nodiscard]] constexpr layout lay_out(const geometry& g, const schedule& s) const {
    const grid tiles(g, shape);
    layout at{};
    at.row_step = g.z.kernel * tiles.tap_length(held(g, s));
    at.input_step = spread<operand>(s.rows * at.row_step);
    at.product_step = spread<sum>(wide{s.rows} * panels<loop>(g).max_width());
    at.products = shape.points() * at.input_step * bytes_of<operand>;
    at.scratch = at.products + s.panels * at.product_step * shape.points() * bytes_of<sum>;
    at.end = at.scratch + tiles.scratch_bytes(s.rows, held(g, s));
    return at;
  }

  // The cheapest that fits, or else the smallest. A larger one must earn its memory.
  [[nodiscard]] CONVKIT_COLD constexpr schedule best_block(const geometry& g,
                                                           const option_fields& options, isize slab,
                                                           isize panel_count) const {
    const auto tiles = static_cast<isize>(grid(g, shape).tiles());
    const isize tile =
        loop::max_rows(static_cast<int>(panels<loop>(g).max_width() / Format::lanes));
    const isize largest =
        !has_caches && !options.workspace_given ? tile : machine::winograd_register_tiles * tile;
    schedule s{};
    s.panels = panel_count;
    s.slab = slab;
    s.run = Format::is_integer ? g.channels
                               : greater(run_length(shape, g, options.fast_math) / g.z.kernel, 1);
    schedule best{};
    for (isize most = 1; most <= largest; most += most < 2 * tile ? 1 : tile) {
      // Whole register tiles, unless fewer blocks do.
      s.rows = tiles < most + tile && most >= 2 * tile ? tiles : lesser(tiles, most);
      s.blocks = divide_up(tiles, s.rows);
      s.workspace = lay_out(g, s).end;
      if (most > 1 && s.workspace > usable_workspace(options)) continue;
      s.cycles = cycles(g, s);
      if (most == 1 || s.cycles < machine::larger_block_cycles * best.cycles) best = s;
      if (s.blocks == 1) break;
    }
    return best;
  }

  // Cuts the task's tiles down to those that can run together.
  CONVKIT_INLINE void screen(block_task& task, isize group, suspect_area& suspects) const {
    // Most tiles are tame. Their transform hides the wait for memory, which the screen would not.
    task.is_wild = false;
    if (suspects.end == 0) transformed(task, group, {0, held(task.g, task.s)});
    const tile_screen<typename Format::input> inputs(task.tiles, task.with.input);
    const screened_tiles next = inputs.next(task.rows, suspects);
    task.rows = next.tiles;
    task.is_wild = next.is_wild;
    if (next.is_wild) task.transformed = -1;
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
    for (isize i = set.first; i < set.last; ++i) {
      const panel filters = all[i];
      sum* const products =
          with.template scratch<sum>(task.at.products) + (i - set.first) * shape.points() * step;
      if (task.sums_plainly()) {
        multiply_plainly<Known>(task, inputs, filters, slab, {products, step, filters.width});
      } else {
        multiply<Known>(task, inputs, filters, slab, {products, step, filters.width});
      }
      if (slab.last < task.g.channels) continue;
      task.tiles.transform_outputs(passes(task),
                                   {{products, step, filters.width},
                                    {products, step, filters.width},
                                    with.start + filters.filter,
                                    filters},
                                   task.rows, with.output);
    }
  }

  template <class Known>
  CONVKIT_COMPACT void multiply(const block_task& task, point_matrices<operand> inputs,
                                const panel& filters, range slab, point_matrices<sum> to) const {
    using weight = typename loop::weight;
    const geometry& g = task.g;
    const auto tap_length = static_cast<isize>(weights(false).tap_length(g));
    const isize point_length = g.z.kernel * tap_length;
    const isize depth = shape.subkernels() * slab.size();
    const isize run = depth <= task.s.run ? depth : even_share(depth, task.s.run);
    const bool is_cached =
        wide{shape.points()} * point_length * g.filters * bytes_of<weight> <= machine::l2_bytes;
    const bool is_sequential = slab.size() == g.channels && g.z.kernel == 1;
    const weight* const first =
        task.with.template weights<weight_format>() +
        (filters.lane * shape.points() * point_length + slab.first * filters.width);
    gemm_job<loop> job{};
    job.row_step = inputs.row_step;
    job.outer = {g.z.kernel, static_cast<isize>(task.tiles.tap_length(slab.size())),
                 tap_length * filters.width};
    job.inner = once;
    job.is_alone = task.is_alone;
    job.ahead =
        is_cached ? 0 : (is_sequential ? run : point_length) * filters.width * bytes_of<weight>;
    for (isize point = 0; point < shape.points(); ++point) {
      for (isize k = 0; k < depth; k += run) {
        job.inputs = inputs.data + point * inputs.point_step + k;
        job.weights = first + (point * point_length + k) * filters.width;
        job.length = lesser(run, depth - k);
        multiply_point<Known>(job, to.data + point * to.point_step, to.row_step, filters.width,
                              task.rows.size(), slab.first + k > 0);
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

  // Of one tile.
  [[nodiscard]] constexpr float transform_cycles(const geometry& g, isize input_passes) const {
    const auto pass = [](isize lines, const tile_side& side, isize stored) {
      return side.points == 1
                 ? 0
                 : times(lines,
                         times(side.points, 1 + machine::point_pair_vectors * times(side.points)) +
                             times(stored));
    };
    const tile_side& y = shape.y;
    const tile_side& x = shape.x;
    const float inward = pass(x.points, y, y.points) + pass(y.points, x, x.points);
    const float outward = pass(x.points, y, y.tile) + pass(y.tile, x, x.tile);
    const float vectors = times(divide_up(g.channels, Format::lanes),
                                g.channels < Format::lanes ? machine::partial_load_factor : 1);
    const float copied = g.is_planar() ? times(y.points, x.tile + 1, g.channels) : 0;
    const float reading = vectors * inward * machine::vector_cycles +
                          interleave_cycles<typename Format::input>(copied) +
                          times(machine::point_line_cycles, y.points + x.points) +
                          2 * machine::call_cycles;
    return times(input_passes, g.z.kernel, shape.subkernels(), reading) +
           times(divide_up(g.filters, Format::lanes), outward, machine::vector_cycles) +
           times(panels<loop>(g).per_group(), machine::call_cycles);
  }

  [[nodiscard]] constexpr float cycles(const geometry& g, const schedule& s) const {
    const auto tiles = static_cast<isize>(grid(g, shape).tiles());
    const isize slabs = divide_up(g.channels, held(g, s));
    const isize input_passes = slabs == 1 ? 1 : divide_up(panels<loop>(g).per_group(), s.panels);
    const auto multiplying = [&](isize rows) {
      const isize depth = shape.subkernels() * divide_up(g.channels, slabs);
      const isize runs = divide_up(depth, s.run);
      // Each run after the first adds to the products in memory.
      const float adding =
          times(slabs * runs - 1, rows, divide_up(g.filters, Format::lanes), machine::copy_cycles);
      return times(shape.points(),
                   times(slabs, runs,
                         line_cycles<loop>(rows, g.filters, g.z.kernel, divide_up(depth, runs))) +
                       adding);
    };
    const float blocks =
        times(s.blocks - 1, multiplying(s.rows)) + multiplying(tiles - (s.blocks - 1) * s.rows);
    float compute = times(g.groups, blocks + times(tiles, transform_cycles(g, input_passes))) +
                    output_cycles<Format>(g);
    if constexpr (has_caches) {
      constexpr float most_crowding = 1e3F;  // So that its square cannot overflow the cycles.
      const float crowding = lesser(times(s.workspace) / times(machine::l2_bytes), most_crowding);
      compute *= 1 + times(machine::crowding_factor, Format::lanes, crowding, crowding);
    }
    if (!is_accurate(shape)) compute *= machine::fast_tile_margin;
    // The weights that are read, which leaves out their format's spare steps.
    return with_weight_traffic(
        compute,
        capped_product(panels<loop>(g).all_lanes(), shape.points(), g.z.kernel, shape.subkernels(),
                       g.channels, bytes_of<typename loop::weight>),
        s.blocks);
  }
};

template <class Format, class Y, class X, bool MayScreen = false>
struct winograd_tile {
  using engine = winograd_engine<Format>;

  static constexpr engine for_planning() { return {{Y::side, X::side}, MayScreen, {}, {}}; }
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
