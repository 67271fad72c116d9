// The depthwise kernel: a few outputs along a line, with channels across the lanes. Each input is
// loaded once for all the outputs whose window holds it.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "copy.hpp"
#include "format.hpp"
#include "multiply.hpp"

CONVKIT_BEGIN_DETAIL

// Input j of the line is `input_step` elements after input j - 1, and exists if the coordinate
// first + j * spacing lies in [0, size). The window slides over some taps of the line; `rows`
// repeats it across the line, and `shifts` along it, `dilation` coordinates at a time.
template <class Format>
struct sliding_job {
  using weight = typename lanewise<typename Format::input, typename Format::sum>::weight;

  const typename Format::input* inputs;
  isize origin, input_step;
  isize first, spacing, dilation, size;
  const weight* weights;
  isize weight_step;
  tap_loop rows;
  range rows_inside;
  tap_loop shifts;
  const typename Format::sum* start;
  isize channels;
  typename Format::input padding;
  // If not zero, the line one row further on is computed too, and stored this far after the first.
  isize pair_offset;
};

// Which inputs a tile must test: those at its ends, all, or all and with fewer channels than lanes.
enum class tile_checks { ends, all, narrow };

template <class Format, int Taps, int Stride>
class slider {
  using input = typename Format::input;
  using sum = typename Format::sum;
  using job = sliding_job<Format>;
  using store = typename Format::store;
  using plain = lanewise<input, sum>;
  using lanes = std::conditional_t<(Taps > 1), window_lanewise<input, sum>, plain>;
  static constexpr int columns = lanes::columns;
  static constexpr isize width = Format::lanes * columns;

 public:
  static constexpr int outputs = (7 + Taps) * columns + 3 * lanes::depth <= registers<sum> ? 7
                                 : registers<sum> > 8 || Format::lanes == 1                ? 4
                                                                                           : 3;
  // Two lines share their inputs too, where the registers hold both their sums and their weights.
  static constexpr bool takes_pairs = Taps >= 3 && Stride == 1 && !Format::is_integer &&
                                      2 * (7 + Taps) + 2 <= registers<sum> && !is_microcontroller;

  // Computes outputs [first, first + count) of the line into the store's rows from zero.
  CONVKIT_KERNEL static void run(const job& line, const store& target, isize first, isize count) {
    const isize reach = (span - 1 - rim) * line.spacing + (line.shifts.count - 1) * line.dilation;
    for (isize done = 0; done < count; done += outputs) {
      const isize row =
          clamped(count - outputs, 0, done);  // The last tile overlaps the one before.
      const isize at = (first + row) * Stride;
      const isize coordinate = line.first + at * line.spacing;
      const bool has_middle =
          coordinate + rim * line.spacing >= 0 && coordinate + reach < line.size;
      if (width > 1 && line.channels < width) {
        tile<tile_checks::narrow, 1>(line, target, at, row, count - row);
      } else if (takes_pairs && line.pair_offset != 0) {
        whole_tile<pair>(line, target, at, row, count - row, has_middle);
      } else {
        whole_tile<1>(line, target, at, row, count - row, has_middle);
      }
    }
  }

 private:
  static constexpr int pair = takes_pairs ? 2 : 1;
  static constexpr int span = (outputs - 1) * Stride + Taps;
  static constexpr int rim = Taps / 2;
  static_assert(span <= 64);
  using mask = std::conditional_t<(span > 32), std::uint64_t, std::uint32_t>;
  using row_type = typename lanes::row;
  using operand = decltype(lanes::stack(std::declval<row_type (&)[lanes::depth]>()));
  using sums = vec<sum>[outputs][columns];

  CONVKIT_INLINE static mask inputs_inside(const job& line, isize coordinate) {
    const range inside = steps_inside(coordinate, line.spacing, span, line.size);
    return inside.size() == 0 ? 0
                              : ~mask{0} >> (bytes_of<mask> * 8 - inside.size()) << inside.first;
  }

  template <tile_checks Checks>
  CONVKIT_INLINE static row_type load(const input* from, [[maybe_unused]] isize channels) {
    if constexpr (Checks != tile_checks::narrow) {
      return lanes::load_input(from);
    } else if constexpr (Format::is_integer) {
      input elements[width]{};
      copy_block(matrix<const input>{from, 0, 1}, matrix<input>{elements, 0, 1}, 1, channels);
      return lanes::load_input(elements);
    } else {
      return load_lanes(as<sum>{}, from, {0, channels});
    }
  }

  template <tile_checks Checks>
  CONVKIT_INLINE static void load_rows(row_type (&rows)[lanes::depth], const job& line,
                                       const input* from, isize count, bool exists) {
    if (exists) {
      CONVKIT_UNROLL
      for (int r = 0; r < lanes::depth; ++r) {
        rows[r] = load<Checks>(r == 0 ? from : from + lesser(count - 1, r) * line.rows.input_step,
                               line.channels);
      }
    } else {
      CONVKIT_UNROLL
      for (int r = 0; r < lanes::depth; ++r)
        rows[r] = lanes::broadcast(Format::has_zero_point ? line.padding : input{});
    }
  }

  // Of `count` rows. A deeper operand has zeros for the rest.
  CONVKIT_INLINE static void load_weights(operand (&weights)[Taps], const job& line,
                                          const typename job::weight* w, isize count) {
    CONVKIT_UNROLL
    for (int k = 0; k < Taps; ++k) {
      row_type rows[lanes::depth]{};
      CONVKIT_UNROLL
      for (int r = 0; r < lanes::depth; ++r) {
        if (r == 0 || r < count)
          rows[r] = lanes::load_weights(w + k * line.weight_step + r * line.rows.weight_step);
      }
      weights[k] = lanes::stack(rows);
    }
  }

  // Calls use(j, operand) for the inputs of `count` rows. Each is loaded one turn before its use,
  // which in-order cores need.
  template <tile_checks Checks, class Use>
  CONVKIT_INLINE static void visit_inputs(const job& line, isize offset, isize count, mask inside,
                                          Use use) {
    constexpr int lead = registers<sum> > 8 ? 1 : 0;
    const input* from = displaced(line.inputs, offset);
    row_type rows[span][lanes::depth];
    CONVKIT_UNROLL
    for (int j = 0; j < span + lead; ++j) {
      if (j < span) {
        const bool is_sure = Checks == tile_checks::ends && j >= rim && j < span - rim;
        const bool exists = is_sure || __builtin_expect((inside >> j & 1U) != 0, 1);
        if (j > 0) from = displaced(from, line.input_step);
        if (!is_microcontroller) from = opaque(from);
        load_rows<Checks>(rows[j], line, from, count, exists);
      }
      if (j >= lead) use(j - lead, lanes::stack(rows[j - lead]));
    }
  }

  CONVKIT_INLINE static void add(sums& totals, const operand (&weights)[Taps], int j, operand x) {
    CONVKIT_UNROLL
    for (int k = 0; k < Taps; ++k) {
      if (j >= k && (j - k) % Stride == 0 && (j - k) / Stride < outputs) {
        lanes::multiply(totals[(j - k) / Stride], weights[k], x);
      }
    }
  }

  // Rows in the padding add the same to every output.
  CONVKIT_INLINE static void start(sums& totals, const job& line, isize c) {
    vec<sum> first[columns];
    CONVKIT_UNROLL
    for (isize i = 0; i < columns; ++i)
      first[i] = vec<sum>::load(line.start + c + i * Format::lanes);
    if constexpr (Format::has_zero_point) {
      const bool lacks_rows = __builtin_expect(line.rows_inside.size() < line.rows.count, 0);
      for (isize r = 0; lacks_rows && r < line.rows.count; ++r) {
        for (isize k = 0; !line.rows_inside.contains(r) && k < Taps * line.shifts.count; ++k) {
          const auto* const w =
              line.weights + (c + r * line.rows.weight_step + k * line.weight_step);
          plain::multiply(first, plain::load_weights(w), plain::broadcast(line.padding));
        }
      }
    }
    repeat<outputs * columns>([&](int i) CONVKIT_INLINE_LAMBDA {
      totals[i / columns][i % columns] = first[i % columns];
    });
  }

  template <tile_checks Checks>
  CONVKIT_INLINE static void add_line(sums& totals, const job& line, isize offset, isize c,
                                      isize coordinate, mask inside) {
    for (isize s = 0; s < (Taps > 1 ? 1 : line.shifts.count); ++s) {
      if (Taps == 1 && Checks != tile_checks::ends)
        inside = inputs_inside(line, coordinate + s * line.dilation);
      for (isize r = line.rows_inside.first; r < line.rows_inside.last; r += lanes::depth) {
        const isize count = line.rows_inside.last - r;
        operand weights[Taps];
        load_weights(weights, line,
                     line.weights + (c + s * line.shifts.weight_step + r * line.rows.weight_step),
                     count);
        visit_inputs<Checks>(
            line, offset + s * line.shifts.input_step + r * line.rows.input_step, count, inside,
            [&](int j, operand x) CONVKIT_INLINE_LAMBDA { add(totals, weights, j, x); });
      }
    }
  }

  template <tile_checks Checks>
  CONVKIT_INLINE static void add_pair(sums (&totals)[2], const job& line, isize offset, isize c,
                                      mask inside) {
    operand weights[Taps][Taps];
    CONVKIT_UNROLL
    for (int r = 0; r <= Taps; ++r) {
      if (r < Taps)
        load_weights(weights[r], line, line.weights + (c + r * line.rows.weight_step), 1);
      if (__builtin_expect(!line.rows_inside.contains(r), 0)) continue;
      visit_inputs<Checks>(line, offset + r * line.rows.input_step, 1, inside,
                           [&](int j, operand x) CONVKIT_INLINE_LAMBDA {
                             if (r < Taps) add(totals[0], weights[r], j, x);
                             if (r > 0) add(totals[1], weights[r - 1], j, x);
                           });
    }
  }

  template <int Lines>
  CONVKIT_INLINE static void whole_tile(const job& line, const store& target, isize at, isize row,
                                        isize rows, bool has_middle) {
    if (has_middle && rows >= outputs) {
      tile<tile_checks::ends, Lines>(line, target, at, row, outputs);
    } else {
      tile<tile_checks::all, Lines>(line, target, at, row, rows);
    }
  }

  template <tile_checks Checks, int Lines>
  CONVKIT_KERNEL static void tile(const job& shared, const store& target, isize at, isize row,
                                  isize rows) {
    const job line = shared;  // Copies, which no store to the output can alias.
    store to = target;
    if (Checks != tile_checks::narrow) to.width = width;
    if (Checks == tile_checks::ends) rows = outputs;
    const isize coordinate = line.first + at * line.spacing;
    const mask inside = Taps > 1 ? inputs_inside(line, coordinate) : 0;
    // The last vector overlaps the one before it.
    const isize last = Checks == tile_checks::narrow ? 0 : line.channels - width;
    for (isize c = 0;; c = lesser(c + width, last)) {
      const isize offset = line.origin + at * line.input_step + c;
      sums totals[Lines];
      CONVKIT_UNROLL
      for (int i = 0; i < Lines; ++i) start(totals[i], line, c);
      if constexpr (Lines == 1) {
        add_line<Checks>(totals[0], line, offset, c, coordinate, inside);
      } else {
        add_pair<Checks>(totals, line, offset, c, inside);
        to.write(totals[1], row, c + line.pair_offset, rows);
      }
      to.write(totals[0], row, c, rows);
      if (c == last) break;
    }
  }
};

CONVKIT_END_DETAIL
