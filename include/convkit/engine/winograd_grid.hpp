// Where Winograd's tiles lie, and the loops that take them to and from the transformed domain.
// The fused engine and the public stages share these.
#pragma once

#include <type_traits>

#include "../pack/winograd_format.hpp"
#include "engine.hpp"

CONVKIT_BEGIN_DETAIL

// Row `tile` of the matrix of point `point` is at data[point * point_step + tile * row_step].
template <class T>
struct point_matrices {
  T* data;
  isize point_step, row_step;
};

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
    return steps_inside(first_output(s), layer.dilation, s.count * tile, layer.output).size();
  }
  // The inputs that exist.
  [[nodiscard]] box_side box(tile_span s) const {
    const isize first = layer.source(first_output(s));
    return {steps_inside(first, layer.dilation, inputs(s.count), layer.input), first,
            layer.dilation};
  }
  // Of the subkernel whose inputs start at `first`, in a span's coordinates.
  [[nodiscard]] range points_inside(isize first, range inside) const {
    return steps_inside(first - inside.first, stride, points, inside.size());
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

template <class Format>
class tile_grid {
  using input = typename Format::input;
  using sum = typename Format::sum;
  using kernels = transforms<Format>;
  using operand = typename kernels::operand;
  static constexpr isize lanes = Format::lanes;

 public:
  struct input_job {
    const input* tensor;
    input padding;
    range slab;  // The channels to transform, which lie in one group.
    input* scratch;
  };

  struct output_job {
    point_matrices<const sum> products;
    point_matrices<sum> reduced;  // Scratch with the same row step. It may be the same matrices.
    const sum* start;
    panel filters;
  };

  constexpr tile_grid(const geometry& g, const tile_shape& shape)
      : g_(g), y_(g.y, shape.y), x_(g.x, shape.x) {}

  [[nodiscard]] constexpr wide tiles() const { return wide{g_.slices()} * y_.count() * x_.count(); }

  // A row of transformed inputs is [depth tap][subkernel][channel]. Each tap has room for a whole
  // vector at the start of every subkernel.
  [[nodiscard]] constexpr wide tap_length(isize channels) const {
    return round_up(wide{subkernels() - 1} * channels + greater(channels, lanes), lanes);
  }

  // For `transform_inputs`: one pixel of padding, and then a staged run of planar tiles.
  [[nodiscard]] constexpr wide scratch_bytes(isize most_tiles, isize channels) const {
    const wide staged =
        g_.is_planar() ? x_.inputs(run_limit(most_tiles)) * lesser(channels, 2 * chunk - 1) : 0;
    return round_up((channels + y_.inputs(1) * staged) * bytes_of<input>, alignment);
  }

  CONVKIT_COMPACT void transform_inputs(const kernels& use, const input_job& job, range tiles,
                                        point_matrices<operand> to) const {
    fill_padding(job.scratch, job.slab.size(), job.padding);
    const auto tap_step = static_cast<isize>(tap_length(job.slab.size()));
    for (isize tile = tiles.first; tile < tiles.last;) {
      const run r = run_at(tile, run_limit(tiles.last - tile));
      for (isize kz = 0; kz < g_.z.kernel; ++kz)
        transform_run(use, job, r, kz, {to.data + kz * tap_step, to.point_step, to.row_step});
      tile += r.x.count;
      to.data += r.x.count * to.row_step;
    }
  }

  void transform_outputs(const kernels& use, const output_job& job, range tiles,
                         const epilogue<Format>& output) const {
    if constexpr (Format::is_integer) {
      emit_tiles(use, job, tiles, output);
    } else {
      emit_tiles_apart(use, job, tiles, output);
    }
  }

 private:
  static constexpr isize chunk = greater(lanes, machine::small_code ? 4 : 16);

  // Adjacent tiles, side by side.
  struct run {
    slice_index slice;
    tile_span y, x;
  };

  // Some channels of the inputs of a run.
  struct run_inputs {
    image<input> source;
    box_side y, x;
    range channels;
    bool repeats;  // Whether `source` lacks some inputs, which the padding repeats.
  };

  [[nodiscard]] constexpr isize subkernels() const { return y_.stride * x_.stride; }
  // The passes that touch the tensors go along x, unless the tile has no width.
  [[nodiscard]] bool along_x() const { return x_.points > 1; }
  [[nodiscard]] bool is_square() const { return x_.points > 1 && y_.points > 1; }

  [[nodiscard]] constexpr isize run_limit(isize tiles) const {
    return g_.is_planar() ? lesser(lesser(tiles, x_.per_subgrid), 30 / (x_.tile * x_.stride))
                          : tiles;
  }

  [[nodiscard]] CONVKIT_INLINE run run_at(isize tile, isize most) const {
    const isize line = quotient(tile, x_.count());
    const isize slice = g_.slices() == 1 ? 0 : line / y_.count();
    run r{g_.slice_at(slice), y_.from(line - slice * y_.count()),
          x_.from(tile - line * x_.count())};
    r.y.count = 1;
    r.x.count = lesser(r.x.count, most);
    return r;
  }

  CONVKIT_INLINE void transform_run(const kernels& use, const input_job& job, const run& r,
                                    isize kz, point_matrices<operand> to) const {
    box_side y = y_.box(r.y);
    const box_side x = x_.box(r.x);
    if (!range{0, g_.z.input}.contains(g_.z.source(r.slice.z, kz))) y.indices = {0, 0};
    const image<input> slice{job.tensor,
                             g_.input_slice(r.slice, kz) + job.slab.first * g_.in.channel,
                             g_.in.row, g_.in.pixel, g_.in.channel};
    const image<input> subgrid{job.tensor, slice.offset(y.first, x.first, 0), y.step * slice.row,
                               x.step * slice.pixel, slice.channel};
    const bool repeats = g_.repeats_input() && !(y.is_stored(g_.y) && x.is_stored(g_.x));
    input* const staged = job.scratch + job.slab.size();
    // The last chunk takes the remainder, so that its last vector can overlap its own channels.
    const isize chunks = g_.is_planar() ? greater(job.slab.size() / chunk, 1) : 1;
    for (isize i = 0; i < chunks; ++i) {
      run_inputs from{subgrid,
                      y,
                      x,
                      {i * chunk, i + 1 < chunks ? (i + 1) * chunk : job.slab.size()},
                      repeats && !g_.is_planar()};
      if (g_.is_planar()) {
        from.source = repeats ? interleave_repeating(slice, g_, y, x, from.channels, staged)
                              : interleave(subgrid, y.indices, x.indices, from.channels, staged);
      }
      for (isize t = 0; t < r.x.count; ++t)
        transform_tile(use, job, from, t * x_.tile * x_.stride, to.data + t * to.row_step,
                       to.point_step);
    }
  }

  // The tile whose inputs start at `x`.
  CONVKIT_INLINE void transform_tile(const kernels& use, const input_job& job,
                                     const run_inputs& from, isize x, operand* to,
                                     isize point_step) const {
    const isize slab = job.slab.size();
    const isize depth = subkernels() * slab;
    // Otherwise the second pass would work on garbage, which may be slow subnormal numbers.
    if (is_square() && depth % lanes != 0 && from.channels.first == 0) {
      for (isize point = 0; point < y_.points * x_.points; ++point)
        vec<sum>::broadcast(sum{}).store(to + point * point_step + depth / lanes * lanes);
    }
    for (isize i = 0, first = from.channels.first; i < y_.stride; ++i) {
      for (isize j = 0; j < x_.stride; ++j, first += slab) {
        input_patch<input> patch = patch_at(from, i, x + j, job.scratch);
        const auto read = slab < lanes ? use.read_narrow : use.read;
        const point_lines<operand> lines{to + first, point_step, x_.points * point_step,
                                         along_x() ? y_.points : 1};
        if (__builtin_expect(from.repeats, 0) &&
            !(y_.is_stored(from.y, i) && x_.is_stored(from.x, x + j))) {
          read_repeating(read, from, i, x + j, patch, lines);
        } else {
          read(patch, lines, from.channels.size());
        }
      }
    }
    // Subkernels are whole only once their last chunk is.
    if (!is_square() || (subkernels() > 1 && from.channels.last < slab)) return;
    const range done = subkernels() > 1 ? range{0, depth} : from.channels;
    use.spread({to + done.first, x_.points * point_step, point_step, x_.points}, done.size());
  }

  // The inputs of one subkernel, from (y, x) on.
  [[nodiscard]] CONVKIT_INLINE input_patch<input> patch_at(const run_inputs& from, isize y, isize x,
                                                           const input* padding) const {
    const isize origin = from.source.offset(y, x, from.channels.first);
    const isize y_step = y_.stride * from.source.row;
    const isize x_step = x_.stride * from.source.pixel;
    const range ys = y_.points_inside(y, from.y.indices);
    const range xs = x_.points_inside(x, from.x.indices);
    if (along_x()) return {from.source.data, origin, x_step, y_step, xs, ys, padding, &no_shifts};
    return {from.source.data, origin, y_step, x_step, ys, xs, padding, &no_shifts};
  }

  // Reads such a patch, some of whose inputs lie in padding that repeats the tensor.
  CONVKIT_NOINLINE void read_repeating(typename kernels::reader* read, const run_inputs& from,
                                       isize y, isize x, input_patch<input>& patch,
                                       const point_lines<operand>& to) const {
    patch_shifts found;
    y_.find_shifts(from.y, y, g_.pad_mode, g_.in.row, along_x() ? found.lines : found.points);
    x_.find_shifts(from.x, x, g_.pad_mode, g_.in.pixel, along_x() ? found.points : found.lines);
    patch.shifts = &found;
    read(patch, to, from.channels.size());
    patch.shifts = &no_shifts;
  }

  CONVKIT_INLINE void emit_tiles(const kernels& use, const output_job& job, range tiles,
                                 const epilogue<Format>& output) const {
    // As many as keep their products in the nearest cache from one pass to the next.
    const isize near_tiles = !is_square() ? 64 : job.products.row_step > 32 ? 4 : 16;
    for (isize tile = tiles.first; tile < tiles.last;) {
      const run r = run_at(tile, lesser(tiles.last - tile, near_tiles));
      emit_run(use, job, r, reduce_run(use, job, tile - tiles.first, r.x.count), output);
      tile += r.x.count;
    }
  }

  // So that a float tile's larger block is not on the stack while the inputs are transformed.
  CONVKIT_NOINLINE void emit_tiles_apart(const kernels& use, const output_job& job, range tiles,
                                         const epilogue<Format>& output) const {
    emit_tiles(use, job, tiles, output);
  }

  // The first pass over the products of `count` tiles from row `row` on, where tiles have one.
  // Returns the first line of points that the last pass reads.
  [[nodiscard]] CONVKIT_INLINE point_lines<const sum> reduce_run(const kernels& use,
                                                                 const output_job& job, isize row,
                                                                 isize count) const {
    const point_matrices<const sum>& from = job.products;
    const isize first = row * from.row_step;
    if (!is_square()) return {from.data + first, from.point_step, from.row_step, 0};
    use.reduce({from.data + first, x_.points * from.point_step, from.point_step, x_.points},
               {job.reduced.data + first, x_.points * job.reduced.point_step,
                job.reduced.point_step, x_.points},
               (count - 1) * from.row_step + job.filters.filters);
    return {job.reduced.data + first, job.reduced.point_step, from.row_step, 0};
  }

  // The last pass, one line of outputs at a time.
  CONVKIT_INLINE void emit_run(const kernels& use, const output_job& job, const run& r,
                               point_lines<const sum> lines, const epilogue<Format>& output) const {
    const isize y_step = g_.y.dilation * g_.out.row;
    const isize x_step = g_.x.dilation * g_.out.pixel;
    const isize height = y_.outputs(r.y);
    const isize width = x_.outputs(r.x);
    const block_shape shape{along_x() ? width : height, job.filters.filters,
                            along_x() ? x_.tile : y_.tile};
    const bool direct = output.is_direct(g_.out.channel, output.may_add(g_.filters));
    place to{g_.output_at(r.slice, y_.first_output(r.y), x_.first_output(r.x), job.filters.filter),
             along_x() ? x_step : y_step, g_.out.channel, job.filters.slot};
    for (isize line = 0; shape.rows > 0 && line < (along_x() ? height : width); ++line) {
      output.write(to, shape, direct,
                   [&](const auto& store, isize first, isize count, isize /*pass*/)
                       CONVKIT_INLINE_LAMBDA {
                         point_lines<const sum> rest = lines;
                         if (first > 0) rest.data += first / shape.granule * lines.line_step;
                         use.emit(rest, job.start, store, count);
                       });
      to.offset += along_x() ? y_step : x_step;
      lines.data += along_x() ? x_.points * lines.point_step : lines.line_step;
    }
  }

  const geometry& g_;
  tile_axis y_, x_;
};

CONVKIT_END_DETAIL
