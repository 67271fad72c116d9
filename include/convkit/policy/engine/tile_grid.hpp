// Where Winograd's tiles lie, and the loops that take them to and from the transformed domain.
// The fused engine and the public stages share these.
#pragma once

#include "../../kernel/transform.hpp"
#include "../plan.hpp"

CONVKIT_BEGIN_DETAIL

// Row `tile` of the matrix of point `point` is at data[point * point_step + tile * row_step].
template <class T>
struct point_matrices {
  T* data;
  isize point_step, row_step;
};

// The tiles of one axis. A dilated axis is several undilated ones, one for each phase of its
// outputs. A phase's own input coordinates count every dilation-th input from its first window.
template <class Tiling>
struct tile_axis {
  axis layer;
  isize phases, per_phase;

  CONVKIT_INLINE constexpr explicit tile_axis(const axis& a)
      : layer(a),
        phases(lesser(a.dilation, a.output)),
        per_phase(divide_up(divide_up(a.output, a.dilation), Tiling::tile)) {}

  [[nodiscard]] constexpr isize count() const { return phases * per_phase; }

  // Some tiles of one phase.
  struct part {
    isize phase, first, count;
  };

  [[nodiscard]] CONVKIT_INLINE isize first_output(part p) const {
    return p.phase + p.first * Tiling::tile * layer.dilation;
  }
  // Zero for a tile that only other phases need.
  [[nodiscard]] CONVKIT_INLINE isize outputs(part p) const {
    return steps_inside(first_output(p), layer.dilation, p.count * Tiling::tile, layer.output)
        .size();
  }
  static constexpr isize inputs(isize tiles) {
    return (tiles * Tiling::tile + Tiling::taps - 1) * Tiling::stride;
  }
  [[nodiscard]] CONVKIT_INLINE range inputs_inside(part p) const {
    return steps_inside(layer.source(first_output(p)), layer.dilation, inputs(p.count),
                        layer.input);
  }
  // Of the tile whose inputs start at `first`, in the part's coordinates.
  CONVKIT_INLINE static range points_inside(isize first, range inside) {
    return steps_inside(first - inside.first, Tiling::stride, Tiling::points, inside.size());
  }
};

template <class Format, class Operand, class Y, class X>
class tile_grid {
  using input = typename Format::input;
  using sum = typename Format::sum;
  static constexpr isize lanes = Format::lanes;
  // The passes that touch the tensors go along x, unless the kernel has no width.
  static constexpr bool along_x = X::points > 1;
  using along = std::conditional_t<along_x, X, Y>;
  using across = std::conditional_t<along_x, Y, X>;

 public:
  static constexpr isize points = isize{Y::points} * X::points;
  static constexpr isize slices = isize{Y::stride} * X::stride;

  CONVKIT_INLINE constexpr explicit tile_grid(const geometry& g) : g_(g), y_(g.y), x_(g.x) {}

  [[nodiscard]] constexpr wide tiles() const { return wide{g_.batch} * y_.count() * x_.count(); }
  [[nodiscard]] constexpr isize per_row() const { return x_.per_phase; }

  // A row of transformed inputs has room for whole vectors at the start of every slice.
  [[nodiscard]] constexpr wide row_length() const {
    return round_up(wide{slices - 1} * g_.channels + greater(g_.channels, lanes), lanes);
  }

  // The scratch for `transform_inputs`: one pixel of padding, then a staged run of planar tiles.
  [[nodiscard]] constexpr wide scratch_bytes(isize most_tiles) const {
    const wide staged = is_planar() ? y_.inputs(1) * x_.inputs(run_limit(most_tiles)) : 0;
    return round_up((g_.channels + staged * lesser(g_.channels, 2 * chunk - 1)) * bytes_of<input>,
                    alignment);
  }

  CONVKIT_INLINE void transform_inputs(const input* tensor, input padding, isize group, range tiles,
                                       point_matrices<Operand> to, input* scratch) const {
    fill_padding(scratch, g_.channels, padding);
    for (isize tile = tiles.first; tile < tiles.last;) {
      const run r = run_at(tile, run_limit(tiles.last - tile));
      const range ys = y_.inputs_inside(r.y);
      const range xs = x_.inputs_inside(r.x);
      const image<input> whole{tensor,
                               g_.in.at(r.image, g_.y.source(y_.first_output(r.y)),
                                        g_.x.source(x_.first_output(r.x)), group * g_.channels),
                               g_.y.dilation * g_.in.row, g_.x.dilation * g_.in.pixel,
                               g_.in.channel};
      // The last chunk takes the remainder, so that its last vector can overlap its own channels.
      const isize chunks = is_planar() ? greater(g_.channels / chunk, 1) : 1;
      for (isize i = 0; i < chunks; ++i) {
        const range channels{i * chunk, i + 1 < chunks ? (i + 1) * chunk : g_.channels};
        const image<input> source =
            is_planar() ? interleave(whole, ys, xs, channels, scratch + g_.channels) : whole;
        for (isize t = 0; t < r.x.count; ++t) {
          transform_tile(source, ys, xs, t * X::tile * X::stride, channels, scratch,
                         {to.data + (tile - tiles.first + t) * to.row_step, to.point_step, 0});
        }
      }
      tile += r.x.count;
    }
  }

  // `reduced` is scratch with the same row step as `from`. It may be the same matrices.
  CONVKIT_INLINE void transform_outputs(range tiles, point_matrices<const sum> from,
                                        [[maybe_unused]] point_matrices<sum> reduced,
                                        const sum* start, isize filter, isize slot, isize filters,
                                        const writer<Format>& output) const {
    for (isize tile = tiles.first; tile < tiles.last;) {
      const run r = run_at(tile, lesser(tiles.last - tile, near_tiles(from.row_step)));
      const isize first = (tile - tiles.first) * from.row_step;
      point_matrices<const sum> lines{from.data + first, from.point_step, from.row_step};
      if constexpr (across::points > 1) {
        reduce_lines<Y::points, Y::tile, sum>(
            {lines.data, X::points * from.point_step, from.point_step, X::points},
            {reduced.data + first, X::points * reduced.point_step, reduced.point_step, X::points},
            (r.x.count - 1) * from.row_step + filters);
        lines = {reduced.data + first, reduced.point_step, from.row_step};
      }
      const isize y_step = g_.y.dilation * g_.out.row;
      const isize x_step = g_.x.dilation * g_.out.pixel;
      const isize height = y_.outputs(r.y);
      const isize width = x_.outputs(r.x);
      place to{g_.out.at(r.image, y_.first_output(r.y), x_.first_output(r.x), filter),
               along_x ? x_step : y_step, g_.out.channel, slot};
      for (isize line = 0; height > 0 && width > 0 && line < (along_x ? height : width); ++line) {
        output.template write<along::tile>(
            to, along_x ? width : height, filters, output.is_direct(g_.out.channel),
            [&](const auto& store, isize done, isize count) CONVKIT_INLINE_LAMBDA {
              const sum* const data = lines.data + done / along::tile * lines.row_step;
              emit_lines<along::points, along::tile>(
                  point_lines<const sum>{data, lines.point_step, lines.row_step, 0}, start, store,
                  count);
            });
        to.offset += along_x ? y_step : x_step;
        lines.data += along_x ? X::points * lines.point_step : lines.row_step;
      }
      tile += r.x.count;
    }
  }

 private:
  static constexpr isize chunk = greater(lanes, is_microcontroller ? 4 : 16);

  // Adjacent tiles of one row.
  struct run {
    isize image;
    typename tile_axis<Y>::part y;
    typename tile_axis<X>::part x;
  };

  [[nodiscard]] constexpr bool is_planar() const { return g_.in.channel != 1 && g_.channels > 1; }

  [[nodiscard]] constexpr isize run_limit(isize tiles) const {
    return is_planar() ? lesser(lesser(tiles, x_.per_phase), 30 / (X::tile * X::stride)) : tiles;
  }

  // As many as keep their products in the nearest cache from one pass to the next.
  CONVKIT_INLINE static isize near_tiles(isize row_step) {
    return across::points == 1 ? 64 : row_step > 32 ? 4 : 16;
  }

  [[nodiscard]] CONVKIT_INLINE run run_at(isize tile, isize most) const {
    const isize row = tile / x_.count();
    const isize x = tile - row * x_.count();
    const isize image = g_.batch == 1 ? 0 : row / y_.count();
    const isize y = row - image * y_.count();
    const isize y_phase = y_.phases == 1 ? 0 : y / y_.per_phase;
    const isize x_phase = x_.phases == 1 ? 0 : x / x_.per_phase;
    const isize first = x - x_phase * x_.per_phase;
    return {image,
            {y_phase, y - y_phase * y_.per_phase, 1},
            {x_phase, first, lesser(most, x_.per_phase - first)}};
  }

  CONVKIT_INLINE void transform_tile(const image<input>& source, range ys, range xs, isize x,
                                     range channels, const input* padding,
                                     point_matrices<Operand> to) const {
    const isize depth = slices * g_.channels;
    // Otherwise the second pass would work on garbage, which may be slow subnormal numbers.
    if (across::points > 1 && depth % lanes != 0 && channels.first == 0) {
      for (isize point = 0; point < points; ++point) {
        vec<sum>::broadcast(sum{}).store(to.data + point * to.point_step + depth / lanes * lanes);
      }
    }
    for (isize slice = 0; slice < slices; ++slice) {
      const range rows = y_.points_inside(slice / X::stride, ys);
      const range columns = x_.points_inside(x + slice % X::stride, xs);
      const isize y_step = Y::stride * source.row;
      const isize x_step = X::stride * source.pixel;
      const input_patch<input> patch{
          source.data,
          source.offset(slice / X::stride, x + slice % X::stride, channels.first),
          along_x ? x_step : y_step,
          along_x ? y_step : x_step,
          along_x ? columns : rows,
          along_x ? rows : columns,
          padding};
      const point_lines<Operand> lines{to.data + slice * g_.channels + channels.first,
                                       to.point_step, along::points * to.point_step,
                                       across::points};
      if (lanes > 1 && g_.channels < lanes) {
        transform_patch<along::points, true, sum>(patch, lines, channels.size());
      } else {
        transform_patch<along::points, false, sum>(patch, lines, channels.size());
      }
    }
    if constexpr (across::points > 1) {
      // Strided slices are whole only once their last chunk is.
      if (slices > 1 && channels.last < g_.channels) return;
      const range done = slices > 1 ? range{0, depth} : channels;
      transform_in_place<Y::points, sum, Operand>(
          {to.data + done.first, X::points * to.point_step, to.point_step, X::points}, done.size());
    }
  }

  const geometry& g_;
  tile_axis<Y> y_;
  tile_axis<X> x_;
};

CONVKIT_END_DETAIL
