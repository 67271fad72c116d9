// Direct's part of the cost model: the sum over a sample of its rectangles.
#pragma once

#include "../pack/panels.hpp"
#include "cost.hpp"

CONVKIT_BEGIN_DETAIL

// So many runs of outputs along an axis, each of which shares its taps.
struct like_stretches {
  float count;
  isize outputs, taps;
};

// Those of an axis whose blocks have `most` outputs: its interior, and a few of each edge's.
class axis_stretches {
 public:
  CONVKIT_COLD constexpr axis_stretches(const axis& a, isize most) {
    const range interior = a.is_padded() ? a.interior() : range{0, a.output};
    add(a, interior, most, 1);
    const isize alike = lesser(divide_up(a.dilation, a.stride), most);
    add(a, {0, interior.first}, alike, samples);
    add(a, {interior.last, a.output}, alike, samples);
  }

  [[nodiscard]] constexpr const like_stretches* begin() const { return all_; }
  [[nodiscard]] constexpr const like_stretches* end() const { return all_ + count_; }

 private:
  static constexpr isize samples = 4;

  constexpr void add(const axis& a, range outputs, isize longest, isize most_samples) {
    if (outputs.size() == 0) return;
    const isize stretches = divide_up(outputs.size(), longest);
    const isize taken = lesser(stretches, most_samples);
    const isize length = divide_up(outputs.size(), stretches);
    for (isize i = 0; i < taken; ++i) {
      const range some = share_of(i, taken, outputs);
      const like_stretches next{times(some.size()) / times(length), length,
                                a.taps_inside(some.first + some.size() / 2).size()};
      like_stretches* same = all_;
      while (same < all_ + count_ && (same->outputs != length || same->taps != next.taps)) ++same;
      if (same == all_ + count_) all_[count_++] = {0, length, next.taps};
      same->count += next.count;
    }
  }

  like_stretches all_[2 * samples + 1]{};
  isize count_ = 0;
};

// Whether the lines of a rectangle run along its longer side, which is down.
template <class Loop>
CONVKIT_INLINE constexpr bool runs_down(isize height, isize width) {
  return height > width && width < 2 * Loop::max_rows(2);
}

// Of one slice of one group. `restores` says whether skipped taps have terms to undo.
template <class Loop>
CONVKIT_COLD constexpr float rectangles_cycles(const geometry& g, const schedule& s,
                                               bool merges_taps, bool restores) {
  const float count = times(panels<Loop>(g).per_group());
  const axis_stretches ys(g.y, s.height);
  const axis_stretches xs(g.x, s.width);
  float total = 0;
  for (const like_stretches& y : ys) {
    for (const like_stretches& x : xs) {
      const bool down = runs_down<Loop>(y.outputs, x.outputs);
      const isize taps = y.taps * x.taps;
      const isize runs = greater(merges_taps ? lesser(y.taps, taps) : taps, 1);
      const float line = line_cycles<Loop>(down ? y.outputs : x.outputs, g.filters, runs,
                                           taps / runs * g.channels);
      const float restoring =
          restores && taps < g.slice_taps()
              ? times(g.taps(), machine::restored_tap_vectors, machine::vector_cycles)
              : 0;
      total += times(y.count, x.count,
                     times(down ? x.outputs : y.outputs, line + count * line_start_cycles) +
                         count * (machine::rectangle_cycles + restoring));
    }
  }
  return total;
}

CONVKIT_END_DETAIL
