// How workers divide an operator. A call that ends with a `part` writes only that part's outputs,
// so parts may run in any order or at once, and change no bit.
//
// Operators take a pack of one part or none, so that a whole call has no code for them.
#pragma once

#include "view.hpp"

CONVKIT_BEGIN_OPERATORS

// There may be more parts than there is work for.
struct part {
  isize index, count;
};

CONVKIT_INLINE status check_part(part p) {
  if (range{0, p.count}.contains(p.index)) return {};
  return {status_code::invalid_argument, "a part's index must be below the count of parts"};
}

// Some channels of some lines. If it has lines, it has channels.
struct portion {
  range lines, channels;
};

CONVKIT_INLINE portion portion_of(isize lines, isize channels, isize /*grain*/) {
  return {{0, lines}, {0, channels}};
}

// Parts share the lines, or if those are too few, the channels, with at least `grain` for each.
CONVKIT_NOINLINE inline portion portion_of(isize lines, isize channels, isize grain, part p) {
  if (channels == 0) return {};
  const isize grains = channels / grain;
  if (lines >= lesser(p.count, grains)) return {share(p.index, p.count, lines), {0, channels}};
  const range mine = share(p.index, p.count, grains);
  if (mine.size() == 0) return {};
  return {{0, lines}, {mine.first * grain, mine.last == grains ? channels : mine.last * grain}};
}

// Calls body(position, channels) for each line. One flat loop takes less code than a nest.
template <class Body, class... Part>
CONVKIT_INLINE void each_line(extent e, isize grain, Body body, Part... part) {
  const portion mine = portion_of(e.lines(), e.channels, grain, part...);
  if (mine.lines.size() == 0) return;
  const isize row = mine.lines.first / e.pixels;
  position at{row / e.rows, row % e.rows, mine.lines.first % e.pixels};
  for (isize left = mine.lines.size(); left > 0; --left) {
    body(at, mine.channels);
    if (++at.pixel == e.pixels) at = {at.image, at.row + 1, 0};
    if (at.row == e.rows) at = {at.image + 1, 0, 0};
  }
}

// Calls apply(from, to, count) along the lines, on a copy of `function`, which no output can alias.
template <class Function, class From, class To, class... Part>
CONVKIT_INLINE status apply_to_lines(const Function& function, From from, To to, extent e,
                                     isize grain, in_place sharing, Part... part) {
  const status result = first_refusal(check_tensors(from, e, to, e, sharing), check_part(part)...);
  if (!result.ok() || e.channels == 0) return result;
  const Function copy = function;
  const auto source = as_view(from, e);
  const auto target = as_view(to, e);
  const auto apply = [&](position at, range channels) CONVKIT_INLINE_LAMBDA {
    copy.apply(source.at(at, channels.first), target.at(at, channels.first), channels.size());
  };
  each_line(e, grain, apply, part...);
  return result;
}

CONVKIT_END_OPERATORS
