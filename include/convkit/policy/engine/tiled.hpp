// Fused Winograd. A block of tiles is transformed once; then, a panel of filters at a time, it is
// multiplied and transformed back while it is still in cache.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../../kernel/multiply.hpp"
#include "../cost.hpp"
#include "tile_grid.hpp"

CONVKIT_BEGIN_DETAIL

// A transformed int8 input and weight are at most 4 * 128 and 9 * 128, and no sum on the way to an
// output exceeds their product for each channel.
inline constexpr isize max_integer_winograd_channels = INT32_MAX / (36 * 128 * 128);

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
                                   isize width, isize tiles) {
  using sum = typename Dot::sum;
  static constexpr sum zeros[Dot::max_columns * vec<sum>::lanes]{};
  job.start = zeros;
  multiply_line(job, clamp_store<sum, sum>::raw(to, row_step, width), tiles);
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

    // The cheapest block that fits. A larger one must earn its memory.
    plan best{};
    const isize rows =
        kernel::max_rows(static_cast<int>(panels<kernel>(g).max_width() / Format::lanes));
    const isize largest = is_microcontroller && !options.workspace_given ? rows : 12 * rows;
    for (isize most = 1; most <= largest; most += most < 2 * rows ? 1 : rows) {
      plan p{};
      p.columns = static_cast<isize>(lesser(tiles, most));
      p.blocks = static_cast<isize>(divide_up(tiles, p.columns));
      p.workspace = lay_out(g, p.columns).end;
      if (most > 1 && p.workspace > usable_workspace(options)) break;
      p.cycles = cycles(g, p);
      if (most == 1 || p.cycles < 0.99 * best.cycles) best = p;
      if (most >= tiles) break;
    }
    best.shares = shares_for(best.blocks, panels<kernel>(g).count(), options);
    return best;
  }

  void run(const geometry& g, const plan& p, const operands_of<tiled_loops>& with,
           range parts) const {
    const grid tiles(g, shape);
    const panels<kernel> all(g);
    const layout at = lay_out(g, p.columns);
    const point_matrices<operand> inputs{with.template scratch<operand>(),
                                         static_cast<isize>(at.input_step),
                                         static_cast<isize>(tiles.row_length())};
    sum* const products = with.template scratch<sum>(at.products);
    const auto product_step = static_cast<isize>(at.product_step);
    const auto length = static_cast<isize>(order().point_length(g));
    for (isize part = parts.first; part < parts.last; ++part) {
      const range block = piece(part / p.shares, p.columns, static_cast<isize>(tiles.tiles()));
      const range mine = share(part % p.shares, p.shares, all.count());
      for (isize i = mine.first, group = -1; i < mine.last; ++i) {
        const panel filters = all[i];
        if (group != filters.group) {
          group = filters.group;
          tiles.transform_inputs(kernels, with.input, with.padding, group, block, inputs,
                                 with.template scratch<typename Format::input>(at.scratch));
        }
        const auto* const weights = with.weights + filters.slot * shape.points() * length;
        for (isize point = 0; point < shape.points(); ++point) {
          multiply_point<kernel>({inputs.data + point * inputs.point_step, inputs.row_step,
                                  weights + point * filters.width * length, nullptr,
                                  shape.slices() * g.channels, once, once},
                                 products + point * product_step, filters.width, filters.width,
                                 block.size());
        }
        tiles.transform_outputs(kernels, block, {products, product_step, filters.width},
                                {products, product_step, filters.width}, with.start + filters.slot,
                                filters, with.output);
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

  [[nodiscard]] constexpr layout lay_out(const geometry& g, isize tiles) const {
    layout at{};
    at.input_step = spread<operand>(tiles * grid(g, shape).row_length());
    at.product_step = spread<sum>(wide{tiles} * panels<kernel>(g).max_width());
    at.products = shape.points() * at.input_step * bytes_of<operand>;
    at.scratch = at.products + shape.points() * at.product_step * bytes_of<sum>;
    at.end = at.scratch + grid(g, shape).scratch_bytes(tiles);
    return at;
  }

  [[nodiscard]] constexpr double transform_cycles(const geometry& g) const {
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
    return (input_vectors * inward + times(divide_up(g.filters, Format::lanes), outward)) *
               vector_cycles +
           times(shape.slices(), times(6, y.points + x.points) + call_cycles) +
           times(panels<kernel>(g).per_group(), call_cycles) +
           interleave_cycles<typename Format::input>(staged);
  }

  [[nodiscard]] constexpr double cycles(const geometry& g, const plan& p) const {
    const wide tiles = grid(g, shape).tiles();
    const auto multiply = [&](wide rows) {
      return times(shape.points(), line_cycles<kernel>(static_cast<isize>(rows), g.filters, 1,
                                                       shape.slices() * g.channels));
    };
    const double blocks =
        times(p.blocks - 1, multiply(p.columns)) + multiply(tiles - wide{p.blocks - 1} * p.columns);
    const double compute =
        times(g.groups, blocks + times(tiles, transform_cycles(g))) + output_cycles<Format>(g);
    return with_weight_traffic(
        compute, capped_product(order().sizes(g).weights, bytes_of<typename form::weight>),
        p.blocks);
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
