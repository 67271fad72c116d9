// The depthwise kernel: a few outputs along a line, with channels across the lanes. Each input is
// loaded once for all the outputs whose window holds it.
//
// It does any `depthwise_job` whose window is Taps long. Tiles and chunks of channels overlap at
// the end rather than fall short, so some outputs are written twice, with the same value.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "../copy.hpp"
#include "job.hpp"

CONVKIT_BEGIN_DETAIL

// Which inputs a tile must test: those at its ends, all, or all and with fewer channels than lanes.
// Only the last two take shifts across the line.
enum class tile_checks { ends, all, narrow };

// With `IsLone`, a tile has one output, as a stream's step often does.
template <class Format, int Taps, int Stride, bool IsLone = false>
class depthwise_tile {
  using input = typename Format::input;
  using sum = typename Format::sum;
  using job = depthwise_job<Format>;
  using store = store_of<Format>;
  using plain = lanewise_of<Format>;
  using lanes =
      std::conditional_t<(Taps > 1), window_lanewise<input, typename Format::weight, sum>, plain>;
  static constexpr int vectors = lanes::vectors;
  static constexpr isize width = Format::lanes * vectors;

 public:
  static constexpr int outputs = IsLone                                                      ? 1
                                 : (7 + Taps) * vectors + 3 * lanes::depth <= registers<sum> ? 7
                                 : registers<sum> > 8 || Format::lanes == 1                  ? 4
                                                                                             : 3;
  // Two lines share their inputs too, where the registers hold both their sums and their weights.
  static constexpr bool takes_pairs = Taps >= 3 && Stride <= 2 && !Format::is_integer &&
                                      2 * 7 + (Stride + 1) * Taps + 2 <= registers<sum> &&
                                      !machine::small_code;

  // Computes outputs [first, first + count) of the line into the store's rows from zero.
  CONVKIT_INLINE static void run(const job& line, const store& target, isize first, isize count) {
    const isize reach =
        (span - 1 - rim) * line.inputs.spacing + (line.along.count - 1) * line.dilation;
    const auto has_middle = [&](isize at) CONVKIT_INLINE_LAMBDA {
      const isize coordinate = line.inputs.first + at * line.inputs.spacing;
      return coordinate + rim * line.inputs.spacing >= 0 && coordinate + reach < line.inputs.size;
    };
    for (isize done = 0; done < count; done += outputs) {
      // The last tile overlaps the one before.
      const isize row = clamped(count - outputs, 0, done);
      const isize at = (first + row) * Stride;
      const bool is_inner = has_middle(at);
      if (width > 1 && line.channels < width) {
        tile<tile_checks::narrow, 1>(line, target, at, row, count - row);
      } else if (!wants_least_code && is_inner && count - row >= outputs &&
                 !(takes_shifts && line.across_shifts != nullptr)) {
        const bool takes_rest =
            !machine::small_code && has_middle((first + count - outputs) * Stride);
        const isize rows = takes_rest ? count - row : outputs;
        if (takes_pairs && line.lines > 1) {
          tile<tile_checks::ends, pair>(line, target, at, row, rows);
        } else {
          tile<tile_checks::ends, 1>(line, target, at, row, rows);
        }
        if (takes_rest) return;
      } else {
        tile<any_edges, 1>(line, target, at, row, count - row);
        if constexpr (takes_pairs) {
          if (line.lines > 1) second_of_pair(line, target, at, row, count - row);
        }
      }
    }
  }

  CONVKIT_NOINLINE static void kernel(const job& line, const store& target, isize first,
                                      isize count) {
    run(line, target, first, count);
  }

 private:
  // Masks are free, so with them one kernel serves every edge.
  static constexpr tile_checks any_edges =
      has_masks<sum, input> ? tile_checks::narrow : tile_checks::all;
  static constexpr int pair = takes_pairs ? 2 : 1;
  static constexpr int span = (outputs - 1) * Stride + Taps;
  static constexpr int rim = Taps / 2;
  static_assert(span <= 64);
  using mask = std::conditional_t<(span > 32), std::uint64_t, std::uint32_t>;
  using chunk = typename lanes::chunk;
  using operand = decltype(lanes::stack(std::declval<chunk (&)[lanes::depth]>()));
  using sums = vec<sum>[outputs][vectors];

  static constexpr bool takes_shifts = Format::takes_repeats && Taps > 1;

  // What a tile knows of its inputs along the line.
  struct tile_inputs {
    mask inside;
    const isize* shifts;  // Of the others, if they repeat some input. Otherwise null.
  };

  CONVKIT_NOINLINE static void find_shifts(passed<line_inputs, Format::is_fixed> inputs, isize at,
                                           mask inside, isize* shifts) {
    for (mask rest = ~inside & ~mask{0} >> (bytes_of<mask> * 8 - span); rest != 0;
         rest &= rest - 1) {
      const int j = __builtin_ctzll(rest);
      shifts[j] = inputs.shift(at + j);
    }
  }

  template <tile_checks Checks>
  CONVKIT_INLINE static isize across_shift(const job& line, isize repeat) {
    return takes_shifts && Checks != tile_checks::ends && line.across_shifts != nullptr
               ? line.across_shifts[repeat]
               : 0;
  }

  CONVKIT_INLINE static mask inputs_inside(const job& line, isize coordinate) {
    range inside = indices_inside(coordinate, line.inputs.spacing, span, line.inputs.size);
    return inside.size() == 0 ? 0
                              : ~mask{0} >> (bytes_of<mask> * 8 - inside.size()) << inside.first;
  }

  template <tile_checks Checks>
  CONVKIT_INLINE static chunk load(const job& line, const input* from) {
    if constexpr (Checks == tile_checks::narrow && has_masked_loads<sum, input>)
      return load_lanes(as<sum>{}, from, {0, lesser(line.channels, width)});
    if (Checks != tile_checks::narrow || bytes_between(from, line.last_whole_load) >= 0)
      return lanes::load_input(from);
    return load_few(from, line.channels);
  }

  CONVKIT_NOINLINE static chunk load_few(const input* from, isize channels) {
    if constexpr (Format::is_integer) {
      input elements[width]{};
      copy_few<width>(from, elements, channels);
      return lanes::load_input(elements);
    } else {
      return load_lanes(as<sum>{}, from, {0, channels});
    }
  }

  template <tile_checks Checks>
  CONVKIT_INLINE static void load_across(chunk (&taps)[lanes::depth], const job& line,
                                         const input* from, const isize (&across)[lanes::depth]) {
    CONVKIT_UNROLL
    for (int r = 0; r < lanes::depth; ++r)
      taps[r] = load<Checks>(line, r == 0 ? from : from + across[r]);
  }

  // Of `count` taps across the line. A deeper operand has zeros for the rest.
  CONVKIT_INLINE static void load_weights(operand (&weights)[Taps], const job& line,
                                          const typename job::weight* w, isize count) {
    CONVKIT_UNROLL
    for (int k = 0; k < Taps; ++k) {
      if (k > 0) w = displaced(w, line.weight_step);
      if (!machine::small_code && (lanes::depth == 1 || Taps <= 3)) w = opaque(w);
      chunk taps[lanes::depth]{};
      CONVKIT_UNROLL
      for (int r = 0; r < lanes::depth; ++r) {
        if (r == 0 || r < count) taps[r] = lanes::load_weights(w + r * line.across.weight_step);
      }
      weights[k] = lanes::stack(taps);
    }
  }

  // Calls use(j, operand) for the inputs of the taps that lie `across` from the first. Where the
  // registers allow, each is loaded one turn before its use, which in-order cores need.
  template <tile_checks Checks, class Use>
  CONVKIT_INLINE static void visit_inputs(const job& line, const input* from,
                                          const isize (&across)[lanes::depth],
                                          const tile_inputs& along, Use use) {
    constexpr int lead = registers<sum> > (Format::is_integer ? 16 : 8) ? 1 : 0;
    constexpr int shared = lanes::depth == 1 ? loads_per_pointer : 1;
    chunk taps[span][lanes::depth];
    CONVKIT_UNROLL
    for (int j = 0; j < span + lead; ++j) {
      if (j < span) {
        const bool is_sure = Checks == tile_checks::ends && j >= rim && j < span - rim;
        const bool exists = is_sure || __builtin_expect((along.inside >> j & 1U) != 0, 1);
        if (j > 0 && j % shared == 0) from = displaced(from, shared * line.inputs.step);
        if (!machine::small_code) from = opaque(from);
        const input* const at = displaced(from, j % shared * line.inputs.step);
        if (exists) {
          load_across<Checks>(taps[j], line, at, across);
        } else if (takes_shifts && __builtin_expect(along.shifts != nullptr, 0)) {
          load_across<Checks>(taps[j], line, displaced(at, along.shifts[j]), across);
        } else {
          CONVKIT_UNROLL
          for (chunk& tap : taps[j])
            tap = lanes::broadcast(Format::has_zero_point ? line.padding : input{});
        }
      }
      if (j >= lead) use(j - lead, lanes::stack(taps[j - lead]));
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

  // Taps across the line that lie in the padding add the same to every output.
  CONVKIT_INLINE static void start(sums& totals, const job& line, isize c) {
    vec<sum> first[vectors];
    CONVKIT_UNROLL
    for (isize i = 0; i < vectors; ++i)
      first[i] = vec<sum>::load(line.start + c + i * Format::lanes);
    if constexpr (Format::has_zero_point) {
      const bool lacks_taps = __builtin_expect(line.across_inside.size() < line.across.count, 0);
      for (isize r = 0; lacks_taps && r < line.across.count; ++r) {
        for (isize k = 0; !line.across_inside.contains(r) && k < Taps * line.along.count; ++k) {
          const auto* const w =
              line.weights + (c + r * line.across.weight_step + k * line.weight_step);
          plain::multiply(first, plain::load_weights(w), plain::broadcast(line.padding));
        }
      }
    }
    repeat<outputs * vectors>([&](int i) CONVKIT_INLINE_LAMBDA {
      totals[i / vectors][i % vectors] = first[i % vectors];
    });
  }

  template <tile_checks Checks>
  CONVKIT_INLINE static void add_line(sums& totals, const job& line, isize offset, isize c,
                                      isize coordinate, tile_inputs& along) {
    const isize end =
        takes_pairs ? lesser(line.across_inside.last, line.across.count) : line.across_inside.last;
    for (isize s = 0; s < (Taps > 1 ? 1 : line.along.count); ++s) {
      if (Taps == 1 && Checks != tile_checks::ends)
        along.inside = inputs_inside(line, coordinate + s * line.dilation);
      const isize step = line.across.input_step;
      for (isize r = line.across_inside.first; r < end; r += lanes::depth) {
        const isize count = end - r;
        operand weights[Taps];
        load_weights(weights, line,
                     line.weights + (c + s * line.along.weight_step + r * line.across.weight_step),
                     count);
        isize across[lanes::depth]{};
        CONVKIT_UNROLL
        for (int i = 1; i < lanes::depth; ++i) {
          const isize further = lesser(count - 1, i);
          across[i] = further * step + across_shift<Checks>(line, r + further) -
                      across_shift<Checks>(line, r);
        }
        visit_inputs<Checks>(line,
                             displaced(line.tensor, offset + s * line.along.input_step + r * step +
                                                        across_shift<Checks>(line, r)),
                             across, along, [&](int j, operand x) CONVKIT_INLINE_LAMBDA {
                               add(totals, weights, j, x);
                             });
      }
    }
  }

  template <tile_checks Checks>
  CONVKIT_INLINE static void add_pair(sums (&totals)[2], const job& line, isize offset, isize c,
                                      const tile_inputs& along) {
    // Row r of the inputs meets that row of the taps for the first line, and row r - Stride for the
    // second.
    operand weights[Stride + 1][Taps]{};
    const unsigned rows = (1U << line.across_inside.last) - (1U << line.across_inside.first);
    const auto* w = opaque(line.weights + c);
    const input* from = opaque(displaced(line.tensor, offset));
    const auto add_row = [&](int r, bool is_upper, bool is_lower) CONVKIT_INLINE_LAMBDA {
      repeat<Stride * Taps>([&](int i) CONVKIT_INLINE_LAMBDA {
        weights[Stride - i / Taps][i % Taps] = weights[Stride - 1 - i / Taps][i % Taps];
      });
      if (is_upper) load_weights(weights[0], line, w, 1);
      if (__builtin_expect((rows >> r & 1U) != 0, 1)) {
        visit_inputs<Checks>(line, from, {0}, along, [&](int j, operand x) CONVKIT_INLINE_LAMBDA {
          if (is_upper) add(totals[0], weights[0], j, x);
          if (is_lower) add(totals[1], weights[Stride], j, x);
        });
      }
      if (r + 1 < Taps) w = opaque(w + line.across.weight_step);
      if (r + 1 < Taps + Stride) from = opaque(displaced(from, line.across.input_step));
    };
    if constexpr (Taps < 7) {  // A larger window gains nothing from its kilobytes unrolled.
      repeat<Taps + Stride>([&](int r)
                                CONVKIT_INLINE_LAMBDA { add_row(r, r < Taps, r >= Stride); });
    } else {
      repeat<Stride>([&](int r) CONVKIT_INLINE_LAMBDA { add_row(r, true, false); });
      CONVKIT_NO_UNROLL
      for (int r = Stride; r < Taps; ++r) add_row(r, true, true);
      repeat<Stride>([&](int r) CONVKIT_INLINE_LAMBDA { add_row(Taps + r, false, true); });
    }
  }

  // Few tiles test all their inputs, so those take a pair one line at a time.
  CONVKIT_NOINLINE static void second_of_pair(job line, store target, isize at, isize row,
                                              isize rows) {
    line.inputs.origin += Stride * line.across.input_step;
    line.across_inside =
        within({0, Taps}, {line.across_inside.first - Stride, line.across_inside.last - Stride});
    target.output += line.line_output_step;
    tile<any_edges, 1>(line, target, at, row, rows);
  }

  template <tile_checks Checks, int Lines>
  CONVKIT_INLINE static void tile(const job& line, const store& target, isize at, isize row,
                                  isize rows) {
    call_inlined_if<machine::small_code && Format::is_fixed, compute_tiles<Checks, Lines>>(
        line, target, at, row, rows);
  }

  // Computes `count` outputs, or one tile of them unless it tests only its ends.
  template <tile_checks Checks, int Lines>
  CONVKIT_INLINE static void compute_tiles(const job& shared, const store& target, isize at,
                                           isize row, isize count) {
    const job line = shared;  // Copies, which no store to the output can alias.
    store to = target;
    const isize stored = Checks == tile_checks::narrow ? lesser(to.width, width) : width;
    const isize last_row = row + count - outputs;
    const isize rows = Checks == tile_checks::ends ? outputs : count;
    // The last vector overlaps the one before it.
    const isize last = Checks != tile_checks::narrow ? line.channels - width
                       : Checks == any_edges         ? greater(line.channels - width, 0)
                                                     : 0;
    for (;;) {
      const isize coordinate = line.inputs.first + at * line.inputs.spacing;
      tile_inputs along{Taps > 1 ? inputs_inside(line, coordinate) : 0, nullptr};
      isize shifts[takes_shifts ? span : 1];
      if (takes_shifts && __builtin_expect(line.inputs.mode != zeros, 0)) {
        find_shifts(shared.inputs, at, along.inside, shifts);
        along.shifts = shifts;
      }
      for (isize c = 0;; c = lesser(c + width, last)) {
        const isize offset = line.inputs.origin + at * line.inputs.step + c;
        sums totals[Lines];
        // Or the store's bounds would take registers that the taps need.
        if constexpr (Format::sums_floats && registers<sum> == 16) set_aside(to);
        to.width = stored;
        CONVKIT_UNROLL
        for (int i = 0; i < Lines; ++i) start(totals[i], line, c);
        if constexpr (Lines == 1) {
          add_line<Checks>(totals[0], line, offset, c, coordinate, along);
        } else {
          add_pair<Checks>(totals, line, offset, c, along);
          to.write(totals[1], row, c + line.line_output_step, rows);
        }
        to.write(totals[0], row, c, rows);
        if (c == last) break;
      }
      if (machine::small_code || Checks != tile_checks::ends || row == last_row) return;
      const isize further = lesser(last_row - row, outputs);
      row += further;
      at += further * Stride;
    }
  }
};

CONVKIT_END_DETAIL
