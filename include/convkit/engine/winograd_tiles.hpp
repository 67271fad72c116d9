// Where Winograd's tiles lie. They are numbered along x, then y, and then by slice.
#pragma once

#include "../kernel/image.hpp"
#include "../pack/winograd_format.hpp"

CONVKIT_BEGIN_DETAIL

// Some tiles of one subgrid of an axis.
struct tile_span {
  isize subgrid, first, count;
};

// The tiles of one axis. A dilated axis is several undilated ones, each on a subgrid of every
// dilation-th output. A span's own input coordinates count from its first window, on that subgrid.
struct tile_axis : tile_side {
  axis layer;
  isize subgrids, per_subgrid;

  constexpr tile_axis(const axis& a, const tile_side& side)
      : tile_side(side),
        layer(a),
        subgrids(lesser(a.dilation, a.output)),
        per_subgrid(divide_up(a.output, a.dilation * side.tile)) {}

  [[nodiscard]] constexpr isize count() const { return subgrids * per_subgrid; }
  [[nodiscard]] constexpr isize inputs(isize tiles) const {
    return (tiles * tile + taps - 1) * stride;
  }

  // The tiles from number `index` to the end of its subgrid.
  [[nodiscard]] tile_span from(isize index) const {
    const isize subgrid = subgrids == 1 ? 0 : index / per_subgrid;
    return {subgrid, index - subgrid * per_subgrid, (subgrid + 1) * per_subgrid - index};
  }
  [[nodiscard]] isize first_output(tile_span s) const {
    return s.subgrid + s.first * tile * layer.dilation;
  }
  // Zero for a tile that only other subgrids need.
  [[nodiscard]] isize outputs(tile_span s) const {
    return indices_inside(first_output(s), layer.dilation, s.count * tile, layer.output).size();
  }
  // The inputs that exist.
  [[nodiscard]] box_side box(tile_span s) const {
    const isize first = layer.source(first_output(s));
    return {indices_inside(first, layer.dilation, inputs(s.count), layer.input), first,
            layer.dilation};
  }
  // Of the subkernel whose inputs start at `first`, in a span's coordinates.
  [[nodiscard]] range points_inside(isize first, range inside) const {
    return indices_inside(first - inside.first, stride, points, inside.size());
  }
  // Whether all that subkernel's points are in memory.
  [[nodiscard]] bool is_stored(const box_side& span, isize first) const {
    return span.at(first) >= layer.stored.first &&
           span.at(first + (points - 1) * stride) < layer.stored.last;
  }
  // How far from each of its points the same value is stored. Only `points_inside` are valid.
  CONVKIT_NOINLINE void find_shifts(const box_side& span, isize first, padding_mode mode,
                                    isize pitch, isize* shifts) const {
    for (isize j = 0; j < points; ++j) {
      const isize at = span.at(first + j * stride);
      shifts[j] = (layer.stored_at(at, mode) - at) * pitch;
    }
  }
};

// Adjacent tiles, side by side.
struct tile_run {
  slice_index slice;
  tile_span y, x;
};

class tile_map {
 public:
  constexpr tile_map(const geometry& g, const tile_shape& shape)
      : g_(g), y_(g.y, shape.y), x_(g.x, shape.x) {}

  [[nodiscard]] constexpr wide tiles() const { return wide{g_.slices()} * y_.count() * x_.count(); }

 protected:
  // From a tile to the end of its subgrid on each axis.
  [[nodiscard]] CONVKIT_INLINE tile_run from(isize tile) const {
    const isize line = quotient(tile, x_.count());
    const isize slice = g_.slices() == 1 ? 0 : line / y_.count();
    return {g_.slice_at(slice), y_.from(line - slice * y_.count()),
            x_.from(tile - line * x_.count())};
  }

  [[nodiscard]] CONVKIT_INLINE tile_run run_at(isize tile, isize most) const {
    tile_run r = from(tile);
    r.y.count = 1;
    r.x.count = lesser(r.x.count, most);
    return r;
  }

  const geometry& g_;
  tile_axis y_, x_;
};

CONVKIT_END_DETAIL
