// Where Winograd's tiles lie. They are numbered along x, then y, and then by slice.
#pragma once

#include <cstdint>

#include "../kernel/image.hpp"
#include "../kernel/winograd/products.hpp"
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
  isize edge_points;  // That the last tile of a subgrid takes. It is *trimmed* if they are fewer.

  // `terms` are those that each point of this axis adds to a tile's sums, or 0 to trim nothing.
  constexpr tile_axis(const axis& a, const tile_side& side, wide terms)
      : tile_side(side),
        layer(a),
        subgrids(lesser(a.dilation, a.output)),
        per_subgrid(divide_up(a.output, a.dilation * side.tile)),
        edge_points(points) {
    const isize spare = per_subgrid * tile - divide_up(a.output, a.dilation);
    if (spare * terms >= machine::least_trimmed_terms) edge_points -= spare;
  }

  [[nodiscard]] constexpr bool is_trimmed() const {
    return !machine::small_code && edge_points < points;
  }
  [[nodiscard]] bool is_edge(tile_span s) const {
    return is_trimmed() && s.first == per_subgrid - 1;
  }
  // Of each line of a span's first tile.
  [[nodiscard]] isize known_inputs(tile_span s) const { return is_edge(s) ? edge_points : points; }
  // The points that such a line needs.
  [[nodiscard]] range needed(isize known) const {
    return is_trimmed() && known < points ? points_needed(known) : range{0, points};
  }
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

// Adjacent tiles, side by side. One that is trimmed along x is a run of its own.
struct tile_run {
  slice_index slice;
  tile_span y, x;
};

// Gives each run of a block the next rows of its kind.
class row_dealer {
 public:
  explicit row_dealer(const point_rows& rows) : next_{rows.inner, 0, rows.bottom, rows.corners} {}

  isize take(bool is_right, bool is_bottom, isize count) {
    return (next_[2 * isize{is_bottom} + isize{is_right}] += count) - count;
  }

 private:
  isize next_[4]{};
};

class tile_map {
 public:
  // In NCHW, a tile that was a run of its own would take more to transpose than it saved.
  constexpr tile_map(const geometry& g, const tile_shape& shape, bool trims = false)
      : g_(g),
        y_(g.y, shape.y, trims ? terms(g, shape) * shape.x.points : 0),
        x_(g.x, shape.x,
           trims && g.in.channel == 1 && g.out.channel == 1 ? terms(g, shape) * shape.y.points
                                                            : 0) {}

  [[nodiscard]] constexpr wide tiles() const { return wide{g_.slices()} * y_.count() * x_.count(); }

  // The sum over the points of cost(rows), for a typical block of so many tiles.
  template <class Cost>
  [[nodiscard]] constexpr float over_points(isize rows, Cost cost) const {
    const auto kinds = [](const tile_axis& a, isize tiles, auto each) {
      const float all = as_float(a.edge_points) * each(tiles);
      const isize inner = tiles - (tiles + a.per_subgrid / 2) / a.per_subgrid;
      if (!a.is_trimmed() || inner == 0) return all;
      return all + as_float(a.points - a.edge_points) * each(inner);
    };
    return kinds(y_, rows, [&](isize some) { return kinds(x_, some, cost); });
  }

  [[nodiscard]] point_rows rows_of(range block) const {
    point_rows rows{0, block.size(), block.size(), block.size(), 0, 0};
    if (!y_.is_trimmed() && !x_.is_trimmed()) return rows;
    const range bottom{bottom_before(block.first), bottom_before(block.last)};
    const isize corners = right_within(bottom);
    rows.inner = right_within(block) - corners;
    rows.bottom -= bottom.size();
    rows.corners -= corners;
    const std::uint64_t line = bits({0, x_.points});
    for (isize py = 0; py < y_.points; ++py) {
      rows.skipped_at_right |= (line & ~bits(x_.needed(x_.edge_points))) << py * x_.points;
      if (!y_.needed(y_.edge_points).contains(py)) rows.skipped_at_bottom |= line << py * x_.points;
    }
    return rows;
  }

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
    r.x.count = lesser(r.x.count - (x_.is_trimmed() && r.x.count > 1 ? 1 : 0), most);
    return r;
  }

  [[nodiscard]] CONVKIT_INLINE isize first_row(const tile_run& r, row_dealer& rows) const {
    return rows.take(x_.is_edge(r.x), y_.is_edge(r.y), r.x.count);
  }

  const geometry& g_;
  tile_axis y_, x_;

 private:
  static constexpr wide terms(const geometry& g, const tile_shape& shape) {
    return wide{g.z.kernel} * shape.subkernels() * g.channels;
  }
  static std::uint64_t bits(range set) { return (1U << set.last) - (1U << set.first); }

  // How many of the tiles are trimmed along x, and how many before one are trimmed along y.
  [[nodiscard]] isize right_within(range tiles) const {
    return x_.is_trimmed() ? tiles.last / x_.per_subgrid - tiles.first / x_.per_subgrid : 0;
  }
  [[nodiscard]] isize bottom_before(isize tile) const {
    const isize subgrid = y_.per_subgrid * x_.count();
    return y_.is_trimmed()
               ? tile / subgrid * x_.count() + greater(tile % subgrid - subgrid + x_.count(), 0)
               : 0;
  }
};

CONVKIT_END_DETAIL
