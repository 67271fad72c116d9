// The loops that take Winograd's tiles to and from the transformed domain. The fused engine and the
// public stages share them.
#pragma once

#include <type_traits>

#include "engine.hpp"
#include "winograd_tiles.hpp"

CONVKIT_BEGIN_DETAIL

template <class Format>
class tile_grid : public tile_map {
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
    const point_rows& rows;
  };

  using tile_map::tile_map;

  // A row of transformed inputs is [depth tap][subkernel][channel]. Each tap has room for a whole
  // vector at the start of every subkernel.
  [[nodiscard]] constexpr wide tap_length(isize channels) const {
    return round_up(wide{subkernels() - 1} * channels + greater(channels, lanes), lanes);
  }

  // For `transform_inputs`: one pixel of padding, and then a copy of a run of planar tiles.
  [[nodiscard]] constexpr wide scratch_bytes(isize most_tiles, isize channels) const {
    const wide copied =
        g_.is_planar() ? x_.inputs(run_limit(most_tiles)) * lesser(channels, 2 * chunk - 1) : 0;
    return round_up((channels + y_.inputs(1) * copied) * bytes_of<input>, alignment);
  }

  CONVKIT_COMPACT void transform_inputs(const kernels& use, const input_job& job, range tiles,
                                        point_matrices<operand> to) const {
    fill_padding(job.scratch, job.slab.size(), job.padding);
    const auto tap_step = static_cast<isize>(tap_length(job.slab.size()));
    row_dealer rows(rows_of(tiles));
    for (isize tile = tiles.first; tile < tiles.last;) {
      const tile_run r = run_at(tile, run_limit(tiles.last - tile));
      operand* const row = to.data + first_row(r, rows) * to.row_step;
      for (isize kz = 0; kz < g_.z.kernel; ++kz)
        transform_run(use, job, r, kz, {row + kz * tap_step, to.point_step, to.row_step});
      tile += r.x.count;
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
  static constexpr isize chunk = greater(
      lanes, machine::small_code ? machine::small_code_transform_chunk : machine::transform_chunk);

  // Some channels of the inputs of a run.
  struct run_inputs {
    image<input> source;
    box_side y, x;
    range channels;
    bool repeats;  // Whether `source` lacks some inputs, which the padding repeats.
    isize known_y, known_x;
  };

  [[nodiscard]] constexpr isize subkernels() const { return y_.stride * x_.stride; }
  // The passes that touch the tensors go along x, unless the tile has no width.
  [[nodiscard]] bool along_x() const { return x_.points > 1; }
  [[nodiscard]] bool is_square() const { return x_.points > 1 && y_.points > 1; }

  [[nodiscard]] isize known(const run_inputs& from) const {
    return along_x() ? from.known_x : from.known_y;
  }

  [[nodiscard]] constexpr isize run_limit(isize tiles) const {
    return g_.is_planar() ? lesser(lesser(tiles, x_.per_subgrid),
                                   machine::interleaved_inputs / (x_.tile * x_.stride))
                          : tiles;
  }

  CONVKIT_INLINE void transform_run(const kernels& use, const input_job& job, const tile_run& r,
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
    input* const copied = job.scratch + job.slab.size();
    // The last chunk takes the remainder, so that its last vector can overlap its own channels.
    const isize chunks = g_.is_planar() ? greater(job.slab.size() / chunk, 1) : 1;
    for (isize i = 0; i < chunks; ++i) {
      run_inputs from{subgrid,
                      y,
                      x,
                      {i * chunk, i + 1 < chunks ? (i + 1) * chunk : job.slab.size()},
                      repeats && !g_.is_planar(),
                      y_.known_inputs(r.y),
                      x_.known_inputs(r.x)};
      if (g_.is_planar()) {
        from.source = repeats ? interleave_repeating(slice, g_, y, x, from.channels, copied)
                              : interleave(subgrid, y.indices, x.indices, from.channels, copied);
      }
      for (isize t = 0; t < r.x.count;) {
        const isize at = t * x_.tile * x_.stride;
        operand* const row = to.data + t * to.row_step;
        if (const isize count = flat_tiles_inside(from, at, r.x.count - t); count > 0) {
          transform_flat_tiles(use, job, from, at,
                               {row, to.point_step, to.row_step, count, known(from)});
          t += count;
        } else {
          transform_tile(use, job, from, at, row, to.point_step);
          ++t;
        }
      }
    }
  }

  // How many tiles from `x` on are 1-D and have all their inputs along x.
  [[nodiscard]] CONVKIT_INLINE isize flat_tiles_inside(const run_inputs& from, isize x,
                                                       isize most) const {
    if (Format::is_integer || is_square() || from.repeats || x < from.x.indices.first) return 0;
    const isize outputs = greater(from.x.indices.last - x - (x_.taps - 1), 0);
    return lesser(quotient(outputs, x_.tile), lesser(most, max_points));
  }

  // Those are the lines of one patch, which has at most `max_points`.
  CONVKIT_INLINE void transform_flat_tiles(const kernels& use, const input_job& job,
                                           const run_inputs& from, isize x,
                                           point_lines<operand> to) const {
    input_patch<input> patch = patch_at(from, 0, x, job.scratch);
    patch.line_step = x_.tile * from.source.pixel;
    patch.lines_inside = {0, patch.lines_inside.size() * to.count};
    to.data += from.channels.first;
    (job.slab.size() < lanes ? use.read_narrow : use.read)(patch, to, from.channels.size());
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
                                         along_x() ? y_.points : 1, known(from)};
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
    const range columns = x_.needed(from.known_x);
    use.spread({to + (done.first + columns.first * point_step), x_.points * point_step, point_step,
                columns.size(), from.known_y},
               done.size());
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
    const bool is_large = job.products.row_step > machine::large_panel_filters;
    const isize near_tiles = !is_square() ? machine::near_flat_tiles
                             : is_large   ? machine::near_large_tiles
                                          : machine::near_square_tiles;
    row_dealer rows(job.rows);
    for (isize tile = tiles.first; tile < tiles.last;) {
      const tile_run r = run_at(tile, lesser(tiles.last - tile, near_tiles));
      emit_run(use, job, r, reduce_run(use, job, first_row(r, rows), r.x.count), output);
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
  CONVKIT_INLINE void emit_run(const kernels& use, const output_job& job, const tile_run& r,
                               point_lines<const sum> lines, const epilogue<Format>& output) const {
    const isize y_step = g_.y.dilation * g_.out.row;
    const isize x_step = g_.x.dilation * g_.out.pixel;
    const isize height = y_.outputs(r.y);
    const isize width = x_.outputs(r.x);
    const block_shape shape{along_x() ? width : height, job.filters.filters,
                            along_x() ? x_.tile : y_.tile};
    const bool direct = output.is_direct(g_.out.channel, output.may_add(g_.filters));
    place to{g_.output_at(r.slice, y_.first_output(r.y), x_.first_output(r.x), job.filters.filter),
             along_x() ? x_step : y_step, g_.out.channel, job.filters.filter};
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
};

CONVKIT_END_DETAIL
