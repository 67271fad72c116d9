// The depthwise kernel: a few outputs along a line, with channels across the lanes. Each input is
// loaded once for all the outputs whose window holds it.
#pragma once

#include <cstdint>

#include "copy.hpp"
#include "format.hpp"
#include "multiply.hpp"

CONVKIT_BEGIN_DETAIL

// Input j of the line is `input_step` elements after input j - 1, and exists if the coordinate
// first + j * spacing lies in [0, size). The window slides over Taps taps of the line; `rows`
// repeats it across the line, and `shifts` along it, `dilation` coordinates at a time.
template <class Format>
struct sliding_job {
  using lanes = lanewise<typename Format::input, typename Format::sum>;

  const typename Format::input* inputs;
  isize origin, input_step;
  isize first, spacing, dilation, size;
  const typename lanes::weight* weights;
  isize weight_step;
  tap_loop rows;
  range rows_inside;
  tap_loop shifts;
  const typename Format::sum* start;
  isize channels;
  typename Format::input padding;
};

template <class Format, int Taps, int Stride>
class slider {
  using input = typename Format::input;
  using sum = typename Format::sum;
  using job = sliding_job<Format>;
  using lanes = typename job::lanes;
  using operand = typename lanes::operand;

 public:
  static constexpr isize width = Format::lanes * lanes::columns;
  static constexpr int outputs =
      registers<sum> >= 32 || (registers<sum> == 16 && lanes::columns == 1 && Taps < 7) ? 7 : 4;

  // Computes outputs [first, first + count) of the line into the store's rows from zero.
  static void run(const job& line, const typename Format::store& store, isize first, isize count) {
    const isize reach = (span - 1) * line.spacing + (line.shifts.count - 1) * line.dilation;
    for (isize row = 0; row < count; row += outputs) {
      const isize at = (first + row) * Stride;
      const isize coordinate = line.first + at * line.spacing;
      const isize rows = lesser(count - row, outputs);
      const bool lacks_rows = Format::has_zero_point && line.rows_inside.size() < line.rows.count;
      if (line.channels < width) {
        tile<true, true>(line, store, at, row, rows);
      } else if (lacks_rows || coordinate < 0 || coordinate + reach >= line.size) {
        tile<true, false>(line, store, at, row, rows);
      } else {
        tile<false, false>(line, store, at, row, rows);
      }
    }
  }

 private:
  static constexpr int span = (outputs - 1) * Stride + Taps;
  static_assert(span <= 64);
  using mask = std::conditional_t<(span > 32), std::uint64_t, std::uint32_t>;
  using sums = vec<sum>[outputs][lanes::columns];

  CONVKIT_INLINE static mask inputs_inside(const job& line, isize coordinate) {
    const range inside = steps_inside(coordinate, line.spacing, span, line.size);
    return inside.size() == 0 ? 0
                              : ~mask{0} >> (bytes_of<mask> * 8 - inside.size()) << inside.first;
  }

  template <bool Narrow>
  CONVKIT_INLINE static operand load(const input* from, [[maybe_unused]] isize channels) {
    if constexpr (!Narrow) {
      return lanes::load_input(from);
    } else if constexpr (Format::is_integer) {
      input elements[width]{};
      for (isize c = 0; c < channels; ++c) elements[c] = from[c];
      return lanes::load_input(elements);
    } else {
      return load_lanes(as<sum>{}, from, {0, channels});
    }
  }

  template <bool Edge, bool Narrow>
  CONVKIT_INLINE static void add_row(sums& totals, const job& line, isize offset,
                                     const typename lanes::weight* w, mask inside) {
    operand weights[Taps];
    CONVKIT_UNROLL
    for (int k = 0; k < Taps; ++k) weights[k] = lanes::load_weights(w + k * line.weight_step);
    CONVKIT_UNROLL
    for (int j = 0; j < span; ++j) {
      const bool exists = !Edge || __builtin_expect((inside >> j & 1U) != 0, 1);
      if (!exists && !Format::has_zero_point) continue;
      operand x{};
      if constexpr (Format::has_zero_point) x = lanes::broadcast(line.padding);
      if (exists) x = load<Narrow>(line.inputs + (offset + j * line.input_step), line.channels);
      CONVKIT_UNROLL
      for (int k = 0; k < Taps; ++k) {
        if (j >= k && (j - k) % Stride == 0 && (j - k) / Stride < outputs) {
          lanes::multiply(totals[(j - k) / Stride], weights[k], x);
        }
      }
    }
  }

  template <bool Edge, bool Narrow>
  CONVKIT_NOINLINE static void tile(const job& shared, const typename Format::store& target,
                                    isize at, isize row, isize rows) {
    const job line = shared;  // Copies, which no store to the output can alias.
    typename Format::store store = target;
    if (!Narrow) store.width = width;
    const isize coordinate = line.first + at * line.spacing;
    mask inside = Edge && Taps > 1 ? inputs_inside(line, coordinate) : 0;
    // Padding that is zero can be skipped, but a zero point must be multiplied.
    const range across = Format::has_zero_point ? range{0, line.rows.count} : line.rows_inside;
    // The last vector overlaps the one before it.
    const isize last = Narrow ? 0 : line.channels - width;
    for (isize c = 0;; c = lesser(c + width, last)) {
      sums totals;
      CONVKIT_UNROLL
      for (int i = 0; i < outputs * lanes::columns; ++i) {
        const isize column = i % lanes::columns;
        totals[i / lanes::columns][column] =
            vec<sum>::load(line.start + c + column * Format::lanes);
      }
      for (isize s = 0; s < (Taps > 1 ? 1 : line.shifts.count); ++s) {
        if (Edge && Taps == 1) inside = inputs_inside(line, coordinate + s * line.dilation);
        const isize offset = line.origin + at * line.input_step + s * line.shifts.input_step + c;
        const auto* w = line.weights + (s * line.shifts.weight_step + c);
        for (isize r = across.first; r < across.last; ++r) {
          const bool exists = !Format::has_zero_point || line.rows_inside.contains(r);
          add_row<Edge, Narrow>(totals, line, offset + r * line.rows.input_step,
                                w + r * line.rows.weight_step, exists ? inside : 0);
        }
      }
      store.write(totals, row, c, rows);
      if (c == last) break;
    }
  }
};

CONVKIT_END_DETAIL
