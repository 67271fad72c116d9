// Weighs each algorithm of a policy for one layer. The cheapest that fits wins.
#pragma once

#include "algorithms.hpp"
#include "weigh.hpp"

CONVKIT_BEGIN_DETAIL

template <class Maker>
inline constexpr typename Maker::engine planner = Maker::for_planning();

template <class Maker>
constexpr void weigh_maker(const request& r, candidate& c) {
  weigh(planner<Maker>, r, c);
}

struct contender {
  const char* name;
  status (*check)(const resolved_layer&, const option_fields&);
  void (*weigh)(const request&, candidate&);
};

// Among refusals, one that a larger budget would lift is the most useful to hear.
constexpr bool is_better(const schedule& next, const schedule& best) {
  if (next.verdict.ok()) return !best.verdict.ok() || next.cycles < best.cycles;
  return best.verdict.code() == status_code::unsupported &&
         next.verdict.code() != status_code::unsupported;
}

CONVKIT_COLD constexpr void choose(const contender* contenders, int count, const request& r,
                                   candidate& best) {
  for (int index = 0; index < count; ++index) {
    candidate next{{contenders[index].check(r.layer, r.options)}};
    if (next.scheduled.verdict.ok()) contenders[index].weigh(r, next);
    if (index > 0 && !is_better(next.scheduled, best.scheduled)) continue;
    best = next;
    best.index = index;
    best.scheduled.fast_math = r.options.fast_math;
    best.name = contenders[index].name;
  }
}

template <class List>
struct contenders_of;
template <class... Algorithms>
struct contenders_of<algorithms<Algorithms...>> {
  static constexpr contender all[] = {
      {Algorithms::rule::name, Algorithms::rule::check, weigh_maker<typename Algorithms::maker>}...,
      {}};
};

CONVKIT_END_DETAIL
