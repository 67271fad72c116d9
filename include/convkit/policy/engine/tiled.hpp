// Fused Winograd. A block of tiles is transformed once; then, a panel of filters at a time, it is
// multiplied and transformed back while it is still in cache.
//
// Where a block of all the channels would be too few tiles to pay for reading the weights, the
// workspace holds a slab of the channels instead, and the running products of several panels.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../../kernel/multiply.hpp"
#include "../cost.hpp"
#include "tile_grid.hpp"
#include "winograd_error.hpp"

CONVKIT_BEGIN_DETAIL

// A transformed int8 input and weight are at most 4 * 128 and 9 * 128, and no sum on the way to an
// output exceeds their product for each channel.
inline constexpr isize max_integer_winograd_channels = INT32_MAX / (36 * 128 * 128);

// The most channels that a slab holds.
inline constexpr isize slab_channels = 128;

constexpr status check_tiling(const geometry& g, const tile_shape& shape) {
  if (g.y.kernel != shape.y.kernel || g.x.kernel != shape.x.kernel) {
    return unsupported("the kernel size differs from the Winograd policy's");
  }
  if (g.y.stride != shape.y.stride || g.x.stride != shape.x.stride) {
    return unsupported("the Winograd policy needs a stride of 1");
  }
  if ((g.y.stride > 1 && g.y.dilation > 1) || (g.x.stride > 1 && g.x.dilation > 1)) {
    return unsupported("Winograd does not take a layer that is both strided and dilated");
  }
  // Tiles overhang the windows that the layer itself was checked for.
  const auto fits = [](const axis& a, isize in, isize out) {
    const wide reach = wide{a.output} * a.stride + wide{2} * max_points * a.dilation;
    return capped_product(reach, greater(in, out)) <= 2 * max_elements;
  };
  const bool all_fit = fits(g.y, g.in.row, g.out.row) && fits(g.x, g.in.pixel, g.out.pixel);
  return all_fit ? status{} : size_overflow;
}

// Multiplies `tiles` rows by one panel at one point, into raw sums.
template <class Dot>
CONVKIT_INLINE void multiply_point(product<Dot> job, typename Dot::sum* to, isize row_step,
                                   isize width, isize tiles, bool adds = false) {
  using sum = typename Dot::sum;
  static constexpr sum zeros[Dot::max_columns * vec<sum>::lanes]{};
  job.start = zeros;
  auto store = clamp_store<sum, sum>::raw(to, row_step, width);
  store.adds = adds;
  multiply_line(job, store, tiles);
}

// The loops, which all tile shapes share.
template <class Format>
struct tiled_loops {
  using format = Format;
  using operand = typename transforms<Format>::operand;
  using kernel = dot<operand, typename Format::sum>;
  using form = winograd_form<kernel>;

  tile_shape shape;
  transforms<Format> kernels;

  [[nodiscard]] constexpr form order() const { return {shape}; }

  [[nodiscard]] constexpr plan make_plan(const geometry& g, const option_fields& options) const {
    const status fit = check_tiling(g, shape);
    if (!fit.ok()) return refusal(fit);
    if (Format::is_integer && g.channels > max_integer_winograd_channels) {
      return refusal({status_code::accumulator_overflow,
                      "integer Winograd's sums could overflow with this many channels"});
    }
    const wide tiles = grid(g, shape).tiles();
    if (tiles > max_elements) return refusal(size_overflow);

    plan best = best_block(g, options, 0, 1);
    const isize count = panels<kernel>(g).per_group();
    if (!is_microcontroller && shape.slices() == 1) {
      for (isize slab = slab_channels; slab >= slab_channels / 2; slab /= 2) {
        for (isize passes = 1; slab < g.channels && passes <= lesser(count, 4); passes *= 2) {
          const plan p = best_block(g, options, slab, divide_up(count, passes));
          const bool fits = p.workspace <= usable_workspace(options);
          if (fits && (best.workspace > usable_workspace(options) || p.cycles < 0.98 * best.cycles))
            best = p;
        }
      }
    }
    best.shares = shares_for(best.blocks, panels<kernel>(g).count(), options);
    return best;
  }

  void run(const geometry& g, const plan& p, const operands_of<tiled_loops>& with,
           range parts) const {
    const grid tiles(g, shape);
    const panels<kernel> all(g);
    const layout at = lay_out(g, p);
    const point_matrices<operand> inputs{with.template scratch<operand>(),
                                         static_cast<isize>(at.input_step),
                                         static_cast<isize>(tiles.row_length(held(g, p)))};
    const auto products = [&](isize i, const panel& filters) {
      const auto step = static_cast<isize>(at.product_step);
      return point_matrices<sum>{
          with.template scratch<sum>(at.products) + i * shape.points() * step, step, filters.width};
    };
    for (isize part = parts.first; part < parts.last; ++part) {
      const range block = piece(part / p.shares, p.columns, static_cast<isize>(tiles.tiles()));
      const range mine = share(part % p.shares, p.shares, all.count());
      for (isize first = mine.first, transformed = -1; first < mine.last;) {
        const isize group = all[first].group;
        const isize last = lesser(first + p.rows, lesser(mine.last, (group + 1) * all.per_group()));
        for (isize c = 0; c < g.channels; c += held(g, p)) {
          const range slab{c, lesser(c + held(g, p), g.channels)};
          const isize origin = group * g.channels + c;
          if (transformed != origin) {
            tiles.transform_inputs(kernels, with.input, with.padding,
                                   {origin, origin + slab.size()}, block, inputs,
                                   with.template scratch<typename Format::input>(at.scratch));
          }
          transformed = origin;
          for (isize i = first; i < last; ++i) {
            const panel filters = all[i];
            const point_matrices<sum> to = products(i - first, filters);
            multiply(g, p, inputs, with.weights, filters, slab, to, block.size());
            if (slab.last < g.channels) continue;
            tiles.transform_outputs(kernels, block, {to.data, to.point_step, to.row_step}, to,
                                    with.start + filters.slot, filters, with.output);
          }
        }
        first = last;
      }
    }
  }

 private:
  using sum = typename Format::sum;
  using grid = tile_grid<Format>;

  // The workspace: transformed inputs, then products, then the grid's scratch. Steps are in
  // elements and offsets in bytes.
  struct layout {
    wide input_step, product_step, products, scratch, end;
  };

  // An odd number of cache lines, so that the points of a tile fall into different sets.
  template <class T>
  static constexpr wide spread(wide count) {
    const wide lines = divide_up(count * bytes_of<T>, alignment);
    return (is_microcontroller ? lines : lines | 1) * alignment / bytes_of<T>;
  }

  [[nodiscard]] constexpr wide weight_bytes(const geometry& g) const {
    return capped_product(order().sizes(g).weights, bytes_of<typename form::weight>);
  }

  // A plan's columns are tiles, and its rows are panels.
  static constexpr isize held(const geometry& g, const plan& p) {
    return p.depth > 0 ? p.depth : g.channels;
  }

  [[nodiscard]] constexpr layout lay_out(const geometry& g, const plan& p) const {
    layout at{};
    at.input_step = spread<operand>(p.columns * grid(g, shape).row_length(held(g, p)));
    at.product_step = spread<sum>(wide{p.columns} * panels<kernel>(g).max_width());
    at.products = shape.points() * at.input_step * bytes_of<operand>;
    at.scratch = at.products + p.rows * at.product_step * shape.points() * bytes_of<sum>;
    at.end = at.scratch + grid(g, shape).scratch_bytes(p.columns);
    return at;
  }

  // The cheapest that fits, or else the smallest. A larger one must earn its memory.
  [[nodiscard]] constexpr plan best_block(const geometry& g, const option_fields& options,
                                          isize slab, isize panel_count) const {
    const wide tiles = grid(g, shape).tiles();
    const isize rows =
        kernel::max_rows(static_cast<int>(panels<kernel>(g).max_width() / Format::lanes));
    const isize largest = is_microcontroller && !options.workspace_given ? rows : 12 * rows;
    const wide terms = wide{shape.slices()} * g.channels;
    const isize run = Format::is_integer ? g.channels : run_length(shape, terms, options.fast_math);
    plan best{};
    for (isize most = 1; most <= largest; most += most < 2 * rows ? 1 : rows) {
      plan p{};
      p.rows = panel_count;
      p.depth = slab;
      p.run = run;
      // Whole register tiles, unless fewer blocks do.
      p.columns =
          static_cast<isize>(tiles < most + rows && most >= 2 * rows ? tiles : lesser(tiles, most));
      p.blocks = static_cast<isize>(divide_up(tiles, p.columns));
      p.workspace = lay_out(g, p).end;
      if (most > 1 && p.workspace > usable_workspace(options)) continue;
      p.cycles = cycles(g, p);
      if (most == 1 || p.cycles < 0.995 * best.cycles) best = p;
      if (p.blocks == 1) break;
    }
    return best;
  }

  void multiply(const geometry& g, const plan& p, point_matrices<operand> inputs,
                const typename form::weight* weights, const panel& filters, range slab,
                point_matrices<sum> to, isize tiles) const {
    const auto length = static_cast<isize>(order().point_length(g));
    const isize depth = shape.slices() * slab.size();
    const isize step = depth <= p.run ? depth : even_share(depth, p.run);
    const bool is_cached = shape.points() * length * g.filters * bytes_of<operand> <= cached_bytes;
    const bool is_whole = slab.size() == g.channels;
    const isize ahead =
        (is_whole ? step : length) * filters.width * bytes_of<typename form::weight>;
    weights += filters.slot * shape.points() * length + slab.first * filters.width;
    for (isize point = 0; point < shape.points(); ++point) {
      for (isize k = 0; k < depth; k += step) {
        multiply_point<kernel>({inputs.data + point * inputs.point_step + k, inputs.row_step,
                                weights + (point * length + k) * filters.width, nullptr,
                                lesser(step, depth - k), once, once, is_cached ? 0 : ahead},
                               to.data + point * to.point_step, to.row_step, filters.width, tiles,
                               slab.first + k > 0);
      }
    }
  }

  [[nodiscard]] constexpr double transform_cycles(const geometry& g, isize input_passes) const {
    const auto pass = [](isize lines, const tile_side& side, isize stored) {
      return side.points == 1
                 ? 0
                 : times(lines, times(side.points, 1 + 0.2 * times(side.points)) + times(stored));
    };
    const tile_side& y = shape.y;
    const tile_side& x = shape.x;
    const double inward = pass(x.points, y, y.points) + pass(y.points, x, x.points);
    const double outward = pass(x.points, y, y.tile) + pass(y.tile, x, x.tile);
    const double input_vectors = times(shape.slices(), divide_up(g.channels, Format::lanes),
                                       g.channels < Format::lanes ? 2 : 1);
    const double staged =
        grid(g, shape).is_planar() ? times(y.points, x.tile + 1, shape.slices(), g.channels) : 0;
    const double reading = input_vectors * inward * vector_cycles +
                           interleave_cycles<typename Format::input>(staged) +
                           times(shape.slices(), times(10, y.points + x.points) + 2 * call_cycles);
    return times(input_passes, reading) +
           times(divide_up(g.filters, Format::lanes), outward, vector_cycles) +
           times(panels<kernel>(g).per_group(), call_cycles);
  }

  [[nodiscard]] constexpr double cycles(const geometry& g, const plan& p) const {
    const wide tiles = grid(g, shape).tiles();
    const isize slabs = divide_up(g.channels, held(g, p));
    const isize input_passes = slabs == 1 ? 1 : divide_up(panels<kernel>(g).per_group(), p.rows);
    const auto multiply = [&](wide rows) {
      const isize depth = shape.slices() * divide_up(g.channels, slabs);
      // Runs of nearly the longest kind cost nothing that shows.
      const isize runs = 2 * p.run > longest_run ? 1 : divide_up(depth, p.run);
      return times(
          shape.points(), slabs, runs,
          line_cycles<kernel>(static_cast<isize>(rows), g.filters, 1, divide_up(depth, runs)));
    };
    const double blocks =
        times(p.blocks - 1, multiply(p.columns)) + multiply(tiles - wide{p.blocks - 1} * p.columns);
    const double compute =
        times(g.groups, blocks + times(tiles, transform_cycles(g, input_passes))) +
        output_cycles<Format>(g);
    // A block that crowds the second level of cache loses lines, which wide vectors feel most.
    const double crowding = times(p.workspace) / times(cached_bytes);
    return with_weight_traffic(compute * (1 + times(0.006, Format::lanes, crowding, crowding)),
                               weight_bytes(g), p.blocks);
  }
};

template <class Format, class Y, class X>
struct tiled {
  using loops = tiled_loops<Format>;

  static constexpr loops for_planning() { return {{Y::side, X::side}, {}}; }
  static constexpr loops for_running() {
    return {{Y::side, X::side}, transforms_for<Format, Y, X>()};
  }
};

CONVKIT_END_DETAIL
