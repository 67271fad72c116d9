// Cuts a layer whose weights stay in place into slices that the workspace can hold.
#pragma once

#include "../pack/repack.hpp"
#include "candidate.hpp"

CONVKIT_BEGIN_DETAIL

template <class WeightFormat>
constexpr wide repacked_bytes([[maybe_unused]] const geometry& g) {
  if constexpr (WeightFormat::repacks)
    return repacked_weight_bytes<WeightFormat>(WeightFormat::sizes(g));
  return 0;
}

// About half. A large count stays a multiple of the widest panel or vector that any target has.
CONVKIT_INLINE constexpr isize halved(isize count) {
  constexpr isize panel = 64;
  constexpr isize vector = 16;
  return round_up(divide_up(count, 2), count > 2 * panel ? panel : count > 2 * vector ? vector : 1);
}

// The largest slice, by halving, whose repacked weights are within the budget.
CONVKIT_COLD constexpr slicing slices_for(const request& r,
                                          wide (*bytes_of_slice)(const geometry&)) {
  geometry g = r.envelope.g;
  const isize groups = g.groups;
  const isize filters = g.filters;
  const wide budget =
      lesser(machine::slice_of_workspace.of(usable_workspace(r.options)),
             has_caches ? machine::slice_of_l2.of(machine::l2_bytes)
                        : machine::slice_preferred_workspaces * machine::preferred_workspace);
  while (r.options.weights_in_place && bytes_of_slice(g) > budget) {
    geometry smaller = g;
    (g.groups > 1 ? smaller.groups : smaller.filters) = halved(g.groups > 1 ? g.groups : g.filters);
    if (g.groups == 1 && bytes_of_slice(smaller) == bytes_of_slice(g)) break;
    g = smaller;
  }
  if (g.filters == filters)
    return {g.groups, filters, divide_up(groups, g.groups), divide_up(groups, g.groups)};
  return {1, g.filters, divide_up(filters, g.filters), groups * divide_up(filters, g.filters)};
}

CONVKIT_END_DETAIL
