// Fused Winograd. A block of tiles is transformed once; then, a panel of filters at a time, it is
// multiplied and transformed back while it is still in cache.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../../kernel/multiply.hpp"
#include "../cost.hpp"
#include "../packing/winograd_form.hpp"
#include "tile_grid.hpp"

CONVKIT_BEGIN_DETAIL

// A transformed int8 input and weight are at most 4 * 128 and 9 * 128, and no sum on the way to an
// output exceeds their product for each channel.
inline constexpr isize max_integer_winograd_channels = INT32_MAX / (36 * 128 * 128);

template <class Y, class X>
constexpr status check_tiling(const geometry& g) {
  if (g.y.kernel != Y::kernel || g.x.kernel != X::kernel) {
    return unsupported("the kernel size differs from the Winograd policy's");
  }
  if (g.y.stride != Y::stride || g.x.stride != X::stride) {
    return unsupported("the Winograd policy needs a stride of 1");
  }
  if ((Y::stride > 1 && g.y.dilation > 1) || (X::stride > 1 && g.x.dilation > 1)) {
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

template <class Format, class Y, class X>
struct tiled {
  using format = Format;
  using operand = std::conditional_t<Format::is_integer, std::int16_t, float>;
  using kernel = dot<operand, typename Format::sum>;
  using form = winograd_form<kernel, Y, X>;

  static constexpr plan make_plan(const geometry& g, const option_fields& options) {
    const status fit = check_tiling<Y, X>(g);
    if (!fit.ok()) return refusal(fit);
    if (Format::is_integer && g.channels > max_integer_winograd_channels) {
      return refusal({status_code::accumulator_overflow,
                      "integer Winograd's sums could overflow with this many channels"});
    }
    const wide tiles = grid(g).tiles();
    if (tiles > max_elements) return refusal(size_overflow);

    // The cheapest block that fits. A larger one must earn its memory.
    plan best{};
    const wide budget =
        is_microcontroller && !options.workspace_given ? 0 : usable_workspace(options);
    const isize rows =
        kernel::max_rows(static_cast<int>(panels<kernel>(g).max_width() / Format::lanes));
    for (isize most = 1; most <= 12 * rows; most += most < 2 * rows ? 1 : rows / 2 + 1) {
      plan p{};
      p.columns = static_cast<isize>(even_share(tiles, most));
      p.blocks = static_cast<isize>(divide_up(tiles, p.columns));
      p.workspace = layout(g, p.columns).end;
      if (most > 1 && p.workspace > budget) break;
      p.cycles = cycles(g, p);
      if (most == 1 || p.cycles < 0.99 * best.cycles) best = p;
      if (most >= tiles) break;
    }
    best.shares = shares_for(best.blocks, panels<kernel>(g).count(), options);
    return best;
  }

  CONVKIT_INLINE static void run(const geometry& g, const plan& p, const operands_of<tiled>& with,
                                 range parts) {
    const grid tiles(g);
    const panels<kernel> all(g);
    const layout at(g, p.columns);
    const point_matrices<operand> inputs{with.template scratch<operand>(),
                                         static_cast<isize>(at.input_step),
                                         static_cast<isize>(tiles.row_length())};
    sum* const products = with.template scratch<sum>(at.products);
    const auto product_step = static_cast<isize>(at.product_step);
    for (isize part = parts.first; part < parts.last; ++part) {
      const range block = piece(part / p.shares, p.columns, static_cast<isize>(tiles.tiles()));
      const range mine = share(part % p.shares, p.shares, all.count());
      for (isize i = mine.first, group = -1; i < mine.last; ++i) {
        const panel filters = all[i];
        if (group != filters.group) {
          group = filters.group;
          tiles.transform_inputs(with.input, with.padding, group, block, inputs,
                                 with.template scratch<typename Format::input>(at.scratch));
        }
        const isize length = form::point_length(g);
        for (isize point = 0; point < grid::points; ++point) {
          const auto* weights =
              with.weights + (filters.slot * grid::points + point * filters.width) * length;
          multiply_point<kernel>({inputs.data + point * inputs.point_step, inputs.row_step, weights,
                                  nullptr, grid::slices * g.channels, once, once},
                                 products + point * product_step, filters.width, filters.width,
                                 block.size());
        }
        tiles.transform_outputs(block, {products, product_step, filters.width},
                                {products, product_step, filters.width}, with.start + filters.slot,
                                filters.filter, filters.slot, filters.filters, with.output);
      }
    }
  }

 private:
  using sum = typename Format::sum;
  using grid = tile_grid<Format, operand, Y, X>;

  // The workspace: transformed inputs, then products, then the grid's scratch. Steps are in
  // elements and offsets in bytes.
  struct layout {
    wide input_step, product_step, products, scratch, end;

    CONVKIT_INLINE constexpr layout(const geometry& g, isize tiles)
        : input_step(spread<operand>(tiles * grid(g).row_length())),
          product_step(spread<sum>(tiles * panels<kernel>(g).max_width())),
          products(grid::points * input_step * bytes_of<operand>),
          scratch(products + grid::points * product_step * bytes_of<sum>),
          end(scratch + grid(g).scratch_bytes(tiles)) {}

    // An odd number of cache lines, so that the points of a tile fall into different sets.
    template <class T>
    static constexpr wide spread(wide count) {
      const wide lines = divide_up(count * bytes_of<T>, alignment);
      return (is_microcontroller ? lines : lines | 1) * alignment / bytes_of<T>;
    }
  };

  static constexpr double cycles(const geometry& g, const plan& p) {
    const auto pass = [](int points, int stored) {
      return points == 1 ? 0 : 2.2 * points + stored;
    };
    const double to_points =
        X::points * pass(Y::points, Y::points) + Y::points * pass(X::points, X::points);
    const double from_points =
        X::points * pass(Y::points, Y::tile) + Y::tile * pass(X::points, X::tile);
    const double narrow = g.channels < Format::lanes ? 2 : 1;
    const double input_vectors = times(grid::slices, divide_up(g.channels, Format::lanes), narrow);
    const double staged = g.in.channel != 1 && g.channels > 1
                              ? times(Y::points, X::tile + 1, grid::slices, g.channels)
                              : 0;
    const double per_tile =
        (input_vectors * to_points + times(divide_up(g.filters, Format::lanes), from_points)) *
            vector_cycles +
        times(grid::slices, 6 * (Y::points + X::points) + call_cycles) +
        times(panels<kernel>(g).per_group(), call_cycles) +
        interleave_cycles<typename Format::input>(staged);
    const double per_block = times(
        grid::points, line_cycles<kernel>(p.columns, g.filters, 1, grid::slices * g.channels));
    const double tiles = times(grid(g).tiles());
    const double compute =
        times(g.groups, tiles, per_tile + per_block / times(p.columns)) + output_cycles<Format>(g);
    return with_weight_traffic(
        compute, capped_product(form::sizes(g).weights, bytes_of<typename form::weight>), p.blocks);
  }
};

CONVKIT_END_DETAIL
