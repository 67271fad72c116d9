// Where Winograd's tiles lie, and the loops that take them to and from the transformed domain.
// The fused engine and the public stages share these.
#pragma once

#include <type_traits>

#include "../packing/winograd_form.hpp"

CONVKIT_BEGIN_DETAIL

// Row `tile` of the matrix of point `point` is at data[point * point_step + tile * row_step].
template <class T>
struct point_matrices {
  T* data;
  isize point_step, row_step;
};

// Some tiles of one phase of an axis.
struct tile_span {
  isize phase, first, count;
};

// The tiles of one axis. A dilated axis is several undilated ones, one for each phase of its
// outputs. A span's own input coordinates count every dilation-th input from its first window.
struct tile_axis : tile_side {
  axis layer;
  isize phases, per_phase;

  constexpr tile_axis(const axis& a, const tile_side& side)
      : tile_side(side),
        layer(a),
        phases(lesser(a.dilation, a.output)),
        per_phase(divide_up(a.output, a.dilation * side.tile)) {}

  [[nodiscard]] constexpr isize count() const { return phases * per_phase; }
  [[nodiscard]] constexpr isize inputs(isize tiles) const {
    return (tiles * tile + taps - 1) * stride;
  }

  // The tiles from number `index` to the end of its phase.
  [[nodiscard]] tile_span from(isize index) const {
    const isize phase = phases == 1 ? 0 : index / per_phase;
    return {phase, index - phase * per_phase, (phase + 1) * per_phase - index};
  }
  [[nodiscard]] isize first_output(tile_span s) const {
    return s.phase + s.first * tile * layer.dilation;
  }
  [[nodiscard]] isize first_input(tile_span s) const { return layer.source(first_output(s)); }
  // Zero for a tile that only other phases need.
  [[nodiscard]] isize outputs(tile_span s) const {
    return steps_inside(first_output(s), layer.dilation, s.count * tile, layer.output).size();
  }
  [[nodiscard]] range inputs_inside(tile_span s) const {
    return steps_inside(first_input(s), layer.dilation, inputs(s.count), layer.input);
  }
  // Of the slice whose inputs start at `first`, in a span's coordinates.
  [[nodiscard]] range points_inside(isize first, range inside) const {
    return steps_inside(first - inside.first, stride, points, inside.size());
  }
};

template <class Format>
class tile_grid {
  using input = typename Format::input;
  using sum = typename Format::sum;
  using kernels = transforms<Format>;
  using operand = typename kernels::operand;
  static constexpr isize lanes = Format::lanes;

 public:
  constexpr tile_grid(const geometry& g, const tile_shape& shape)
      : g_(g), y_(g.y, shape.y), x_(g.x, shape.x) {}

  [[nodiscard]] constexpr wide tiles() const { return wide{g_.batch} * y_.count() * x_.count(); }
  [[nodiscard]] constexpr bool is_planar() const { return g_.in.channel != 1 && g_.channels > 1; }

  // A row of `channels` transformed inputs has room for a whole vector at the start of every slice.
  [[nodiscard]] constexpr wide row_length(isize channels) const {
    return round_up(wide{slices() - 1} * channels + greater(channels, lanes), lanes);
  }

  // The scratch for `transform_inputs`: one pixel of padding, then a staged run of planar tiles.
  [[nodiscard]] constexpr wide scratch_bytes(isize most_tiles) const {
    const wide staged = is_planar() ? y_.inputs(1) * x_.inputs(run_limit(most_tiles)) : 0;
    return round_up((g_.channels + staged * lesser(g_.channels, 2 * chunk - 1)) * bytes_of<input>,
                    alignment);
  }

  // Transforms the channels in `slab`, which lie in one group.
  void transform_inputs(const kernels& use, const input* tensor, input padding, range slab,
                        range tiles, point_matrices<operand> to, input* scratch) const {
    fill_padding(scratch, slab.size(), padding);
    for (isize tile = tiles.first; tile < tiles.last;) {
      const run r = run_at(tile, run_limit(tiles.last - tile));
      const range ys = y_.inputs_inside(r.y);
      const range xs = x_.inputs_inside(r.x);
      const image<input> whole{
          tensor, g_.in.at(r.image, y_.first_input(r.y), x_.first_input(r.x), slab.first),
          g_.y.dilation * g_.in.row, g_.x.dilation * g_.in.pixel, g_.in.channel};
      // The last chunk takes the remainder, so that its last vector can overlap its own channels.
      const isize chunks = is_planar() ? greater(slab.size() / chunk, 1) : 1;
      for (isize i = 0; i < chunks; ++i) {
        const range channels{i * chunk, i + 1 < chunks ? (i + 1) * chunk : slab.size()};
        const image<input> source =
            is_planar() ? interleave(whole, ys, xs, channels, scratch + g_.channels) : whole;
        for (isize t = 0; t < r.x.count; ++t) {
          transform_tile(use, source, ys, xs, t * x_.tile * x_.stride, channels, slab.size(),
                         scratch, to.data + (tile - tiles.first + t) * to.row_step, to.point_step);
        }
      }
      tile += r.x.count;
    }
  }

  // `reduced` is scratch with the same row step as `from`. It may be the same matrices.
  void transform_outputs(const kernels& use, range tiles, point_matrices<const sum> from,
                         point_matrices<sum> reduced, const sum* start, const panel& filters,
                         const writer<Format>& output) const {
    // As many as keep their products in the nearest cache from one pass to the next.
    const isize near_tiles = !is_square() ? 64 : from.row_step > 32 ? 4 : 16;
    const isize y_step = g_.y.dilation * g_.out.row;
    const isize x_step = g_.x.dilation * g_.out.pixel;
    const isize tile_length = along_x() ? x_.tile : y_.tile;
    const bool direct = output.is_direct(g_.out.channel);
    for (isize tile = tiles.first; tile < tiles.last;) {
      const run r = run_at(tile, lesser(tiles.last - tile, near_tiles));
      const isize first = (tile - tiles.first) * from.row_step;
      point_lines<const sum> lines{from.data + first, from.point_step, from.row_step, 0};
      if (is_square()) {
        use.reduce(
            {lines.data, x_.points * from.point_step, from.point_step, x_.points},
            {reduced.data + first, x_.points * reduced.point_step, reduced.point_step, x_.points},
            (r.x.count - 1) * from.row_step + filters.filters);
        lines = {reduced.data + first, reduced.point_step, from.row_step, 0};
      }
      const isize height = y_.outputs(r.y);
      const isize width = x_.outputs(r.x);
      place to{g_.out.at(r.image, y_.first_output(r.y), x_.first_output(r.x), filters.filter),
               along_x() ? x_step : y_step, g_.out.channel, filters.slot};
      for (isize line = 0; height > 0 && width > 0 && line < (along_x() ? height : width); ++line) {
        output.write(to, along_x() ? width : height, filters.filters, tile_length, direct,
                     [&](const auto& store, isize done, isize count) CONVKIT_INLINE_LAMBDA {
                       point_lines<const sum> rest = lines;
                       if (done > 0) rest.data += done / tile_length * lines.line_step;
                       use.emit(rest, start, store, count);
                     });
        to.offset += along_x() ? y_step : x_step;
        lines.data += along_x() ? x_.points * lines.point_step : lines.line_step;
      }
      tile += r.x.count;
    }
  }

 private:
  static constexpr isize chunk = greater(lanes, is_microcontroller ? 4 : 16);

  // Adjacent tiles of one row.
  struct run {
    isize image;
    tile_span y, x;
  };

  [[nodiscard]] constexpr isize slices() const { return y_.stride * x_.stride; }
  // The passes that touch the tensors go along x, unless the tile has no width.
  [[nodiscard]] bool along_x() const { return x_.points > 1; }
  [[nodiscard]] bool is_square() const { return x_.points > 1 && y_.points > 1; }

  [[nodiscard]] constexpr isize run_limit(isize tiles) const {
    return is_planar() ? lesser(lesser(tiles, x_.per_phase), 30 / (x_.tile * x_.stride)) : tiles;
  }

  [[nodiscard]] CONVKIT_INLINE run run_at(isize tile, isize most) const {
    const isize row = quotient(tile, x_.count());
    const isize image = g_.batch == 1 ? 0 : row / y_.count();
    run r{image, y_.from(row - image * y_.count()), x_.from(tile - row * x_.count())};
    r.y.count = 1;
    r.x.count = lesser(r.x.count, most);
    return r;
  }

  CONVKIT_INLINE void transform_tile(const kernels& use, const image<input>& source, range ys,
                                     range xs, isize x, range channels, isize slab,
                                     const input* padding, operand* to, isize point_step) const {
    const isize depth = slices() * slab;
    // Otherwise the second pass would work on garbage, which may be slow subnormal numbers.
    if (is_square() && depth % lanes != 0 && channels.first == 0) {
      for (isize point = 0; point < y_.points * x_.points; ++point) {
        vec<sum>::broadcast(sum{}).store(to + point * point_step + depth / lanes * lanes);
      }
    }
    const isize y_step = y_.stride * source.row;
    const isize x_step = x_.stride * source.pixel;
    point_lines<operand> lines{to + channels.first, point_step, x_.points * point_step,
                               along_x() ? y_.points : 1};
    for (isize i = 0; i < y_.stride; ++i) {
      for (isize j = 0; j < x_.stride; ++j, lines.data += i * x_.stride + j < slices() ? slab : 0) {
        const range rows = y_.points_inside(i, ys);
        const range columns = x_.points_inside(x + j, xs);
        const isize origin = source.offset(i, x + j, channels.first);
        const input_patch<input> patch =
            along_x()
                ? input_patch<input>{source.data, origin, x_step, y_step, columns, rows, padding}
                : input_patch<input>{source.data, origin, y_step, x_step, rows, columns, padding};
        (slab < lanes ? use.read_narrow : use.read)(patch, lines, channels.size());
      }
    }
    // Strided slices are whole only once their last chunk is.
    if (!is_square() || (slices() > 1 && channels.last < slab)) return;
    const range done = slices() > 1 ? range{0, depth} : channels;
    use.spread({to + done.first, x_.points * point_step, point_step, x_.points}, done.size());
  }

  const geometry& g_;
  tile_axis y_, x_;
};

CONVKIT_END_DETAIL
