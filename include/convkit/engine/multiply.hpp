// Takes one line of a matrix job to the output, for direct and im2col. A sum is made in several
// passes where it spans depth taps, or is too long for its type.
#pragma once

#include <cstdint>

#include "../kernel/gemm/tiles.hpp"
#include "../pack/panels.hpp"
#include "blocks.hpp"

CONVKIT_BEGIN_DETAIL

// The loop of a format's jobs.
template <class Format, class Loop>
using job_loop = std::conditional_t<may_lack_zero_points<Format, typename Loop::weight>,
                                    zero_point_loop<Loop>, Loop>;

// The tiles of a layer of which these sizes are known. Small code seldom has enough to choose
// among.
template <class Loop, class Sizes>
struct tiles_of {
  static constexpr panels<Loop> all{1, greater(Sizes::filters, 1)};
  static constexpr isize lanes = vec<typename Loop::sum>::lanes;
  using type = std::conditional_t<
      Sizes::filters == 0 || (machine::small_code && !Loop::is_long), known_tiles<>,
      known_tiles<all[all.count() - 1].width / lanes, all.max_width() / lanes,
                  (all.count() == 1 || Sizes::line == 1) && !machine::small_code ? Sizes::line
                                                                                 : 0>>;
};

// Longer float sums would break the error bound, which grows only with the channels.
constexpr wide longest_real_sum(const geometry& g) { return 9 * wide{greater(g.channels, 512)}; }

// An input offset leaves half of the sum for the terms of skipped taps.
template <class Loop>
inline constexpr isize longest_wide_pass = Loop::input_offset == 0 ? most_16x8_products : 256;

// How a job's three loops are cut into passes.
struct pass_cut {
  isize outer, inner, length;  // The most of each that a pass takes.
  isize outers, inners, lengths;

  template <class Loop>
  static pass_cut of(const gemm_job<Loop>& job, isize most) {
    const isize length =
        job.length <= most ? greater(job.length, 1) : round_up(even_share(job.length, most), 16);
    const isize inner = clamped(most / length, 1, job.inner.count);
    const isize outer = clamped(most / (length * inner), 1, job.outer.count);
    return {outer,
            inner,
            length,
            divide_up(job.outer.count, outer),
            divide_up(job.inner.count, inner),
            divide_up(greater(job.length, 1), length)};
  }

  [[nodiscard]] isize count() const { return outers * inners * lengths; }

  // `width` filters have their weights side by side.
  template <class Loop>
  void narrow(gemm_job<Loop>& job, isize pass, isize width) const {
    range k = piece(pass % lengths, length, job.length);
    range j = piece(pass / lengths % inners, inner, job.inner.count);
    range i = piece(pass / lengths / inners, outer, job.outer.count);
    job.inputs += i.first * job.outer.input_step + j.first * job.inner.input_step + k.first;
    job.weights +=
        i.first * job.outer.weight_step + j.first * job.inner.weight_step + k.first * width;
    job.outer.count = i.size();
    job.inner.count = j.size();
    job.length = k.size();
  }
};

// In a network a layer's weights arrive cold, so a large panel prefetches the next one.
template <class Loop>
CONVKIT_INLINE isize next_panel_offset(const geometry& g, isize filter_length, panel filters) {
  const isize bytes = filter_length * filters.width * bytes_of<typename Loop::weight>;
  return Loop::prefetches && bytes >= machine::least_prefetched_bytes &&
                 filters.filter + filters.filters < g.all_filters()
             ? bytes
             : 0;
}

// The most terms that one pass may sum.
template <class Loop, class Format>
CONVKIT_INLINE wide longest_pass(const geometry& g, const operands<Format>& with) {
  if (Format::sums_floats) return longest_real_sum(g);
  return with.output.needs_wide_totals() ? longest_wide_pass<Loop> : size_ceiling;
}

// Whether each sum is one pass, which the kernel can store straight into the output.
template <class Format>
CONVKIT_INLINE bool is_one_pass(const geometry& g, const operands<Format>& with, isize depth_taps) {
  return depth_taps == 1 && with.output.is_direct(g.out.channel, with.output.may_add(g.filters)) &&
         (!Format::sums_floats || wide{g.taps()} * g.channels <= longest_real_sum(g));
}

// Where a line goes. Its job stands for the first of `depth_taps` taps, whose weights lie
// `tap_weights` apart.
struct line_target {
  panel filters;
  place to;
  isize rows;
  isize depth_taps, tap_weights;
};

template <class Known, class Loop, class Format>
CONVKIT_INLINE void multiply_in_passes(const geometry& g, const operands<Format>& with,
                                       const gemm_job<Loop>& job, const depth_walk& slices,
                                       const line_target& line) {
  const wide most = longest_pass<Loop>(g, with);
  const bool is_cut =
      (Format::sums_floats || Format::has_wide_totals) && wide{g.taps()} * g.channels > most;
  pass_cut cut = is_cut ? pass_cut::of(job, static_cast<isize>(most)) : pass_cut{};
  const isize cuts = is_cut ? cut.count() : 1;
  with.output.write(
      line.to,
      {line.rows, line.filters.filters, Loop::max_rows(Loop::max_vectors), line.depth_taps * cuts},
      has_one_route<Format> && is_one_pass(g, with, line.depth_taps),
      [&](const auto& store, isize first, isize count, isize pass) CONVKIT_INLINE_LAMBDA {
        gemm_job<Loop> part = job;
        part.inputs += first * job.row_step;
        if (pass > 0)
          part.start = zero_start<typename Loop::sum, Loop::max_vectors * Format::lanes>;
        if (line.depth_taps > 1) {
          part.inputs += slices.offset(g, slices.taps.first + pass / cuts);
          part.weights += pass / cuts * line.tap_weights;
        }
        if (is_cut) cut.narrow(part, pass % cuts, line.filters.width / Loop::ways);
        using store_type = std::decay_t<decltype(store)>;
        call_inlined_if<
            has_one_route<Format>,
            multiply_line<Known, Loop, store_type, has_one_route<Format> && Format::is_fixed>>(
            part, store, count);
      });
}

template <class Known, class Loop, class Format>
CONVKIT_INLINE void multiply_out(const geometry& g, const operands<Format>& with,
                                 const gemm_job<Loop>& job, const depth_walk& slices,
                                 line_target line) {
  if (!has_one_route<Format> && __builtin_expect(is_one_pass(g, with, line.depth_taps), 1)) {
    with.output.write_direct(
        line.to, line.rows, line.filters.filters, [&](const auto& store) CONVKIT_INLINE_LAMBDA {
          using store_type = std::decay_t<decltype(store)>;
          call_inlined_if<(Known::most_vectors > 0), multiply_line<Known, Loop, store_type>>(
              job, store, line.rows);
        });
  } else {
    call_inlined_if<Format::is_fixed || has_one_route<Format>,
                    multiply_in_passes<typename Known::of_any_line, Loop, Format>>(
        g, with, job, slices, line_target(line));
  }
}

CONVKIT_END_DETAIL
