// Runs a function of a whole line, such as a softmax, along a tensor's last axis.
#pragma once

#include "../kernel/epilogue/activate.hpp"
#include "part.hpp"

CONVKIT_BEGIN_OPERATORS

// Calls apply(from, to, length) for each run of `length` values, on a copy of `function`, which no
// output can alias.
template <class Function, class From, class To>
CONVKIT_NOINLINE status along_lines(const Function& function, span<const From> from, span<To> to,
                                    isize length) {
  const auto size = static_cast<isize>(from.size());
  const status result = check_tensors(from, size, to, size);
  const Function copy = function;
  for (isize first = 0; result.ok() && length > 0 && first + length <= size; first += length)
    copy.apply(from.data() + first, to.data() + first, length);
  return result;
}

// The same, for views or parts.
template <class Function, class From, class To, class... Part>
CONVKIT_NOINLINE status along_lines(const Function& function, From from, To to, extent e,
                                    Part... part) {
  return apply_to_lines(function, from, to, e, e.channels, in_place::never, part...);
}

// Combines `start` and the first `count` values of term(at), a vector at a time and then by lane.
template <class Term, class Combine>
CONVKIT_INLINE float fold_lanes(isize count, float start, Term term, Combine combine) {
  constexpr isize lanes = vec<float>::lanes;
  vec<float> folded = all(start);
  for (isize at = 0; at < count; at += lanes) {
    vec<float> next = term(at);
    if (count - at < lanes) {
      float last[lanes];
      next.store(last);
      for (isize i = count - at; i < lanes; ++i) last[i] = start;
      next = vec<float>::load(last);
    }
    folded = combine(folded, next);
  }
  float values[lanes];
  folded.store(values);
  for (isize i = 1; i < lesser(lanes, count); ++i) folded = combine(folded, all(values[i]));
  folded.store(values);
  return values[0];
}

// The sum of the first `count` values of term(at).
template <class Term>
CONVKIT_INLINE float sum_lanes(isize count, Term term) {
  return fold_lanes(count, 0, term, [](vec<float> a, vec<float> b) { return a + b; });
}

CONVKIT_END_OPERATORS
