// What the Winograd engine decides about a geometry: its blocks, its slabs and its workspace.
#pragma once

#include <type_traits>

#include "winograd_cost.hpp"
#include "winograd_grid.hpp"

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

// The workspace: transformed inputs, then products, then the grid's scratch. Steps are in elements
// and offsets in bytes.
struct winograd_layout {
  wide row_step, input_step, product_step, products, scratch, end;
};

template <class Format>
struct winograd_scheduler {
  using format = Format;
  using operand = typename transforms<Format>::operand;
  using loop = inner_loop<operand, operand, typename Format::sum>;
  using weight_format = winograd_format<loop>;
  using sum = typename Format::sum;
  using grid = tile_grid<Format>;

  tile_shape shape;
  bool may_screen;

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
    if ((has_caches || best.workspace > usable_workspace(options)) &&
        clamp_store<sum, sum>::can_add && shape.subkernels() == 1)
      try_slabs(g, options, best);
    share_out(best, panels<loop>(g).count(), best.rows, options);
    return best;
  }

  [[nodiscard]] CONVKIT_INLINE constexpr winograd_scheduler swapped() const {
    return {{shape.x, shape.y}, may_screen};
  }

  // The channels that the workspace holds at a time.
  static constexpr isize held(const geometry& g, const schedule& s) {
    return s.slab > 0 ? s.slab : g.channels;
  }

  [[nodiscard]] constexpr winograd_layout lay_out(const geometry& g, const schedule& s) const {
    const grid tiles(g, shape);
    winograd_layout at{};
    at.row_step = g.z.kernel * tiles.tap_length(held(g, s));
    at.input_step = spread<operand>(s.rows * at.row_step);
    at.product_step = spread<sum>(wide{s.rows} * panels<loop>(g).max_width());
    at.products = shape.points() * at.input_step * bytes_of<operand>;
    at.scratch = at.products + s.panels * at.product_step * shape.points() * bytes_of<sum>;
    at.end = at.scratch + tiles.scratch_bytes(s.rows, held(g, s));
    return at;
  }

 private:
  [[nodiscard]] constexpr status check(const geometry& g, const option_fields& options) const {
    const status fit = check_tiling(g, shape);
    if (!fit.ok()) return fit;
    if (options.plain_sums) return unsupported("Winograd does not make plain_sums");
    if (Format::sums_halves && (g.z.kernel > 1 || run_length<Format>(shape, g, true) == 0))
      return unsupported("the tile is not accurate enough in half");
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
    s.run = Format::is_integer
                ? g.channels
                : greater(run_length<Format>(shape, g, options.fast_math) / g.z.kernel, 1);
    schedule best{};
    for (isize most = 1; most <= largest; most += most < 2 * tile ? 1 : tile) {
      // Whole register tiles, unless fewer blocks do.
      s.rows = tiles < most + tile && most >= 2 * tile ? tiles : lesser(tiles, most);
      s.blocks = divide_up(tiles, s.rows);
      s.workspace = lay_out(g, s).end;
      if (most > 1 && s.workspace > usable_workspace(options)) continue;
      s.cycles = winograd_cycles<Format, loop>(shape, g, s, held(g, s));
      if (most == 1 || s.cycles < machine::larger_block_cycles * best.cycles) best = s;
      if (s.blocks == 1) break;
    }
    return best;
  }

  // Replaces `best` where holding a slab of the channels is quicker, or is all that fits.
  CONVKIT_INLINE constexpr void try_slabs(const geometry& g, const option_fields& options,
                                          schedule& best) const {
    const isize count = panels<loop>(g).per_group();
    for (isize slab = machine::most_slab_channels;
         slab * g.z.kernel >= machine::most_slab_channels / 2; slab /= 2) {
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
  }
};

CONVKIT_END_DETAIL
