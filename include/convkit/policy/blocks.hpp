// Cuts the output into rectangular blocks, and finds the input that each one reads.
#pragma once

#include "plan.hpp"

CONVKIT_BEGIN_DETAIL

struct block {
  isize image;
  range ys, xs;
};

constexpr void count_blocks(const geometry& g, plan& p) {
  p.blocks = g.batch * divide_up(g.y.output, p.rows) * divide_up(g.x.output, p.columns);
}

// Sets a plan's rows, columns and blocks, from the largest block allowed.
constexpr void cut_blocks(const geometry& g, isize rows, isize columns, plan& p) {
  p.rows = even_share(g.y.output, rows);
  p.columns = even_share(g.x.output, columns);
  count_blocks(g, p);
}

CONVKIT_INLINE constexpr block block_at(const geometry& g, const plan& p, isize index) {
  if (p.blocks == 1) return {0, {0, g.y.output}, {0, g.x.output}};
  const isize across = divide_up(g.x.output, p.columns);
  const isize down = divide_up(g.y.output, p.rows);
  return {index / across / down, piece(index / across % down, p.rows, g.y.output),
          piece(index % across, p.columns, g.x.output)};
}

CONVKIT_INLINE constexpr range inputs_of(const axis& a, range outputs) {
  return within({0, a.input},
                {a.source(outputs.first), a.source(outputs.last - 1, a.kernel - 1) + 1});
}

// The most input pixels that a block reads.
constexpr wide patch_pixels(const geometry& g, const plan& p) {
  const auto reach = [](const axis& a, isize outputs) {
    return lesser(a.source(outputs - 1, a.kernel - 1) + a.pad + 1, a.input);
  };
  return wide{reach(g.y, p.rows)} * reach(g.x, p.columns);
}

// Shrinks the blocks of a planar input until an interleaved copy of one fits the workspace.
constexpr void fit_patch(const geometry& g, wide pixel_bytes, const option_fields& options,
                         plan& p) {
  const wide budget = preferred_workspace(options, wide{192} << 10);
  while (capped_product(patch_pixels(g, p), pixel_bytes) > budget && p.rows * p.columns > 1) {
    const bool narrower = p.rows == 1 || p.columns > 8 * p.rows;
    cut_blocks(g, narrower ? p.rows : divide_up(p.rows, 2),
               narrower ? divide_up(p.columns, 2) : p.columns, p);
  }
  p.workspace = capped_product(patch_pixels(g, p), pixel_bytes);
}

CONVKIT_END_DETAIL
