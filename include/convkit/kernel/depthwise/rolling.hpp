// The depthwise kernel for few registers: one vector of channels runs whole lines, and only the
// outputs whose windows are open have sums.
//
// It does a `depthwise_job` with a 3x3 window whose middle input exists, and at least a vector of
// channels. It leaves any other, which must be one line, to `depthwise_tile`. The two sum in
// different orders, so for floats that choice never depends on which outputs of a line are asked
// for.
#pragma once

#include "tile.hpp"
#include "window.hpp"

CONVKIT_BEGIN_DETAIL

// Which ends of a line have a tap in the padding.
struct line_ends {
  bool pads_first, pads_last;
  isize whole;   // The outputs before such a last one. Integers have at least one.
  isize origin;  // Of the first input that exists.
};

// The same where the padding repeats the input. Offsets are from the origin.
struct repeated_ends : line_ends {
  isize before, after;  // Of the columns that such taps read.
  isize second, third;  // Of a column's other inputs.
};

template <class Input, class Weight, class Sum, int Stride>
class rolling_lines {
  using lanes = lanewise<Input, Weight, Sum>;
  using window = rolling_window<Input, Weight, Sum>;
  using vector = vec<Sum>;

 public:
  // writer_for(channel) gives a function write(sums, place). Places count from `output`, in steps
  // of the job's lines and of `step`.
  template <class Job, class Ends, class Place, class WriterFor>
  CONVKIT_INLINE static void run(const Job& job, Ends ends, Place output, isize step,
                                 WriterFor writer_for) {
    // The last vector overlaps the one before it.
    for (isize c = 0;; c = lesser(c + vector::lanes, job.channels - vector::lanes)) {
      state s;
      load(s, job, c);
      if constexpr (repeats<Ends>) {
        s.second = ends.second;
        s.third = ends.third;
      }
      const auto write = writer_for(c);
      const Input* from = job.tensor + (ends.origin + c);
      Place to = output + c;
      for (isize left = job.lines;; from += job.line_input_step, to += job.line_output_step) {
        roll(s, ends, from, job.inputs.step, write, to, step);
        if (--left == 0) break;
      }
      if (c == job.channels - vector::lanes) return;
    }
  }

 private:
  template <class Ends>
  static constexpr bool repeats = std::is_same_v<Ends, repeated_ends>;

  struct state {
    window taps;
    vector start;
    vector first_edge, last_edge;  // The start plus a first tap of padding, and a last one alone.
    isize second, third;
  };

  // Rows in the padding go into the start. Then they read some other row, with no weights.
  template <class Job>
  CONVKIT_INLINE static void load(state& s, const Job& job, isize c) {
    constexpr bool has_padding = number<Input>::has_zero_point;
    const vector padding = lanes::broadcast(job.padding);
    const vector none = lanes::broadcast({});
    const range rows = job.across_inside;
    vector start[1]{vector::load(job.start + c)};
    vector edges[3][1]{{none}, {none}, {none}};
    repeat<3>([&](int k) CONVKIT_INLINE_LAMBDA {
      vector across[3];
      repeat<3>([&](int a) CONVKIT_INLINE_LAMBDA {
        across[a] = lanes::load_weights(job.weights +
                                        (c + a * job.across.weight_step + k * job.weight_step));
      });
      repeat<2>([&](int end) CONVKIT_INLINE_LAMBDA {
        if (__builtin_expect(end == 0 ? rows.first == 0 : rows.last == 3, 1)) return;
        if (has_padding) lanes::multiply(start, across[2 * end], padding);
        across[2 * end] = none;
      });
      repeat<3>([&](int a) CONVKIT_INLINE_LAMBDA {
        if (has_padding && k != 1) lanes::multiply(edges[k], across[a], padding);
      });
      s.taps.set(k, across);
    });
    s.start = start[0];
    s.first_edge = start[0] + edges[0][0];
    s.last_edge = edges[2][0];
    s.second = (1 - rows.first) * job.across.input_step;
    s.third = (rows.last - 1 - rows.first) * job.across.input_step;
  }

  template <class Ends, class Write, class Place>
  CONVKIT_INLINE static void roll(const state& s, Ends ends, const Input* origin, isize input_step,
                                  const Write& write, Place to, isize step) {
    const Input* from = origin;
    const auto next = [&]() CONVKIT_INLINE_LAMBDA {
      const auto column = window::load(from, s.second, s.third);
      from = opaque(displaced(from, input_step));
      return column;
    };
    // The outputs that have had one tap, and two.
    vector young = s.first_edge;
    if (!ends.pads_first) {
      young = s.taps.template add<0>(s.start, next());
    } else if constexpr (repeats<Ends>) {
      young =
          s.taps.template add<0>(s.start, window::load(origin + ends.before, s.second, s.third));
    }
    vector old = young;
    if constexpr (Stride == 1) {
      const auto column = next();
      old = s.taps.template add<1>(young, column);
      young = s.taps.template add<0>(s.start, column);
    }
    for (isize left = ends.whole; std::is_integral_v<Sum> || left > 0;) {
      if (Stride == 2) old = s.taps.template add<1>(young, next());
      const auto column = next();
      const vector done = s.taps.template add<2>(old, column);
      if (Stride == 1) old = s.taps.template add<1>(young, column);
      young = s.taps.template add<0>(s.start, column);
      write(done, to);
      to = advanced(to, step);
      if (--left == 0) break;
    }
    if (!ends.pads_last) return;
    if (Stride == 2) old = s.taps.template add<1>(young, next());
    if constexpr (repeats<Ends>) {
      write(s.taps.template add<2>(old, window::load(origin + ends.after, s.second, s.third)), to);
    } else {
      write(old + s.last_edge, to);
    }
  }

  CONVKIT_INLINE static isize advanced(isize offset, isize step) { return offset + step; }
  template <class T>
  CONVKIT_INLINE static T* advanced(T* place, isize step) {
    return displaced(place, step);
  }
};

// Any store, through its own `write`.
template <class Lines, class Job, class Ends, class Store>
CONVKIT_INLINE void roll_into(const Job& job, Ends ends, Store store) {
  const isize step = store.step;
  store.step = 1;
  store.width = vec<std::remove_const_t<std::remove_pointer_t<decltype(job.start)>>>::lanes;
  Lines::run(job, ends, isize{0}, step, [&](isize c) CONVKIT_INLINE_LAMBDA {
    return [&store, c](auto sums, isize at) CONVKIT_INLINE_LAMBDA {
      decltype(sums) tile[1][1]{{sums}};
      store.write(tile, at - c, c, 1);
    };
  });
}

// These two are not inlined, so that the layers of a program share them.
template <class Lines, class Job, class Ends, class Store>
CONVKIT_COMPACT void roll_apart(const Job& job, Ends ends, const Store& store) {
  roll_into<Lines>(job, ends, store);
}

template <class Lines, class Job, class Ends, class Byte>
CONVKIT_NOINLINE void roll_bytes(const Job& job, Ends ends, const requantize_store<Byte>& store) {
  Lines::run(job, ends, store.output, store.step, [&](isize c) CONVKIT_INLINE_LAMBDA {
    return byte_writer<Byte>(store.multipliers + c, store.shifts + c, store.limits.zero_point);
  });
}

template <class Format, int Taps, int Stride, bool IsLone = false>
class depthwise_rolling {
  using job = depthwise_job<Format>;
  using job_argument = passed<job, Format::is_fixed>;
  using store_argument = passed<store_of<Format>, Format::is_fixed>;
  using lines =
      rolling_lines<typename Format::input, typename Format::weight, typename Format::sum, Stride>;

 public:
  CONVKIT_INLINE static bool rolls(job_argument line, isize count) {
    return has_window && (count > 1 || !Format::is_integer) && line.across.count == 3 &&
           line.has_second_along && (line.has_second || line.across_inside.contains(1)) &&
           line.channels >= Format::lanes;
  }

  CONVKIT_INLINE void operator()(job_argument line, store_argument to, isize first,
                                 isize count) const {
    if constexpr (has_window) {
      if (rolls(line, count)) {
        line_ends ends = ends_of(line, first, count);
        if (!Format::takes_repeats || line.inputs.mode == zeros) {
          roll(line, ends, to);
        } else if constexpr (Format::takes_repeats) {
          roll(line, with_shifts(line, ends, first * Stride, (first + count - 1) * Stride + 2), to);
        }
        return;
      }
    }
    // Inlining pays only where the layer folds. Elsewhere it adds to the stack of every path.
    using tile = depthwise_tile<Format, Taps, Stride, IsLone>;
    if (Format::is_fixed && (Taps != 3 || __builtin_constant_p(line.across.count))) {
      tile::run(line, to, first, count);
    } else {
      tile::kernel(job_argument(line), store_argument(to), first, count);
    }
  }

 private:
  static constexpr bool has_window = Taps == 3 && Stride <= 2 && lanewise_of<Format>::vectors == 1;

  CONVKIT_INLINE static line_ends ends_of(job_argument line, isize first, isize count) {
    const isize size = line.inputs.size;
    const isize spacing = line.inputs.spacing;
    const isize before = line.inputs.first + first * Stride * spacing;
    const isize after = before + ((count - 1) * Stride + 2) * spacing;
    return {before < 0, after >= size, count - (after >= size ? 1 : 0),
            line.inputs.origin + (first * Stride + (before < 0 ? 1 : 0)) * line.inputs.step +
                line.across_inside.first * line.across.input_step};
  }

  CONVKIT_INLINE static repeated_ends with_shifts(const job& line, line_ends ends, isize first,
                                                  isize last) {
    const auto shift = [&](isize r) CONVKIT_INLINE_LAMBDA {
      return line.across_shifts == nullptr ? 0 : line.across_shifts[r];
    };
    const auto column = [&](isize input) CONVKIT_INLINE_LAMBDA {
      return line.inputs.origin + input * line.inputs.step + line.inputs.shift(input) - ends.origin;
    };
    const auto row = [&](isize r) CONVKIT_INLINE_LAMBDA {
      return r * line.across.input_step + shift(r) - shift(0);
    };
    repeated_ends shifted{ends, column(first), column(last), row(1), row(2)};
    shifted.origin += shift(0);
    return shifted;
  }

  template <class Ends>
  CONVKIT_INLINE static void roll(job_argument line, Ends ends, store_argument to) {
    if constexpr (Format::has_table) {
      if (to.sums == nullptr && to.vectorised && !to.ties_away &&
          to.limits.high - to.limits.low == 255) {
        roll_bytes<lines>(line, ends, to);
        return;
      }
    }
    if constexpr (Format::is_integer || !Format::is_fixed) {
      roll_apart<lines>(line, ends, to);
    } else {
      roll_into<lines>(line, ends, to);
    }
  }
};

CONVKIT_END_DETAIL
