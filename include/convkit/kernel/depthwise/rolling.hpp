// The depthwise kernel for few registers: one vector of channels runs whole lines, and only the
// outputs whose windows are open have sums.
//
// It does a `depthwise_job` with a 3x3 window, at least a vector of channels, and at most one tap
// of padding at either end of the line. It leaves any other to `depthwise_tile`.
#pragma once

#include "tile.hpp"
#include "window.hpp"

CONVKIT_BEGIN_DETAIL

// Which ends of a line have a tap in the padding.
struct line_ends {
  bool pads_first, pads_last;
  isize whole;   // The outputs before such a last one. There is at least one.
  isize origin;  // Of the first input that exists.
};

template <class Input, class Weight, class Sum, int Stride>
class rolling_lines {
  using lanes = lanewise<Input, Weight, Sum>;
  using window = rolling_window<Input, Weight, Sum>;
  using vector = vec<Sum>;

 public:
  // writer_for(channel) gives a function write(sums, place). Places count from `output`, in steps
  // of the job's lines and of `step`.
  template <class Job, class Place, class WriterFor>
  CONVKIT_INLINE static void run(const Job& job, line_ends ends, Place output, isize step,
                                 WriterFor writer_for) {
    // The last vector overlaps the one before it.
    for (isize c = 0;; c = lesser(c + vector::lanes, job.channels - vector::lanes)) {
      state s;
      load(s, job, c);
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
  struct state {
    window taps;
    vector start;
    vector first_edge, last_edge;  // The start plus a first tap of padding, and a last one alone.
    isize second, third;
  };

  // Rows in the padding go into the start. Then they read some other row, with no weights.
  template <class Job>
  CONVKIT_INLINE static void load(state& s, const Job& job, isize c) {
    constexpr bool has_padding = std::is_integral_v<Sum> && sizeof(Input) == 1;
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

  template <class Write, class Place>
  CONVKIT_INLINE static void roll(const state& s, line_ends ends, const Input* from,
                                  isize input_step, const Write& write, Place to, isize step) {
    const auto next = [&]() CONVKIT_INLINE_LAMBDA {
      const auto column = window::load(from, s.second, s.third);
      from = opaque(displaced(from, input_step));
      return column;
    };
    // The outputs that have had one tap, and two.
    vector young = ends.pads_first ? s.first_edge : s.taps.template add<0>(s.start, next());
    vector old = young;
    if constexpr (Stride == 1) {
      const auto column = next();
      old = s.taps.template add<1>(young, column);
      young = s.taps.template add<0>(s.start, column);
    }
    isize left = ends.whole;
    do {
      if (Stride == 2) old = s.taps.template add<1>(young, next());
      const auto column = next();
      const vector done = s.taps.template add<2>(old, column);
      if (Stride == 1) old = s.taps.template add<1>(young, column);
      young = s.taps.template add<0>(s.start, column);
      write(done, to);
      to = advanced(to, step);
    } while (--left > 0);
    if (!ends.pads_last) return;
    if (Stride == 2) old = s.taps.template add<1>(young, next());
    write(old + s.last_edge, to);
  }

  CONVKIT_INLINE static isize advanced(isize offset, isize step) { return offset + step; }
  template <class T>
  CONVKIT_INLINE static T* advanced(T* place, isize step) {
    return const_cast<T*>(displaced(place, step));
  }
};

// Any store, through its own `write`.
template <class Lines, class Job, class Store>
CONVKIT_INLINE void roll_into(const Job& job, line_ends ends, Store store) {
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

// These two are not inlined, so that all the integer layers of a program share them.
template <class Lines, class Job, class Store>
CONVKIT_COMPACT void roll_integers(const Job& job, line_ends ends, const Store& store) {
  roll_into<Lines>(job, ends, store);
}

template <class Lines, class Job, class Byte>
CONVKIT_NOINLINE void roll_bytes(const Job& job, line_ends ends,
                                 const requantize_store<Byte>& store) {
  Lines::run(job, ends, store.output, store.step, [&](isize c) CONVKIT_INLINE_LAMBDA {
    return byte_writer<Byte>(store.multipliers + c, store.shifts + c, store.limits.zero_point);
  });
}

template <class Format, int Taps, int Stride>
class depthwise_rolling {
  using job = depthwise_job<Format>;
  using lines =
      rolling_lines<typename Format::input, typename Format::weight, typename Format::sum, Stride>;

 public:
  CONVKIT_INLINE void operator()(job line, store_of<Format> to, isize first, isize count) const {
    if constexpr (Taps == 3 && Stride <= 2 && lanewise_of<Format>::vectors == 1) {
      const isize spacing = line.inputs.spacing;
      const isize before = line.inputs.first + first * Stride * spacing;
      const isize after = before + ((count - 1) * Stride + 2) * spacing;
      const bool pads_first = before < 0;
      const bool pads_last = after >= line.inputs.size;
      if (line.across.count == 3 && (line.has_second || line.across_inside.contains(1)) &&
          line.channels >= Format::lanes && before + spacing >= 0 &&
          after - spacing < line.inputs.size && count > (pads_last ? 1 : 0)) {
        const isize origin = line.inputs.origin +
                             (first * Stride + (pads_first ? 1 : 0)) * line.inputs.step +
                             line.across_inside.first * line.across.input_step;
        roll(line, {pads_first, pads_last, count - (pads_last ? 1 : 0), origin}, to);
        return;
      }
    }
    // Inlining pays only where the layer folds. Elsewhere it adds to the stack of every path.
    if (Taps != 3 || __builtin_constant_p(line.across.count)) {
      tile_lines(line, to, first, count);
    } else {
      tile_lines_apart(line, to, first, count);
    }
  }

 private:
  CONVKIT_INLINE static void tile_lines(job line, store_of<Format> to, isize first, isize count) {
    for (isize left = line.lines;; line.inputs.origin += line.line_input_step) {
      depthwise_tile<Format, Taps, Stride>::run(line, to, first, count);
      if (--left == 0) break;
      if constexpr (Format::scales != scaling::shift) to.output += line.line_output_step;
    }
  }

  CONVKIT_NOINLINE static void tile_lines_apart(job line, store_of<Format> to, isize first,
                                                isize count) {
    tile_lines(line, to, first, count);
  }

  // It takes copies, so that the caller's stay out of memory, where they would not fold.
  CONVKIT_INLINE static void roll(job line, line_ends ends, store_of<Format> to) {
    if constexpr (Format::has_table) {
      if (to.sums == nullptr && to.vectorised && !to.ties_away &&
          to.limits.high - to.limits.low == 255) {
        roll_bytes<lines>(line, ends, to);
        return;
      }
    }
    if constexpr (Format::is_integer) {
      roll_integers<lines>(line, ends, to);
    } else {
      roll_into<lines>(line, ends, to);
    }
  }
};

CONVKIT_END_DETAIL
