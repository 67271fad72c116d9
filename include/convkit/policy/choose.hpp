// Weighs each algorithm of a policy for one layer. The cheapest that fits wins.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../engine/cost.hpp"
#include "../pack/repack.hpp"
#include "algorithms.hpp"

CONVKIT_BEGIN_DETAIL

struct request {
  const resolved_layer& layer;
  const option_fields& options;
  std::uint32_t format_id;  // Of the packed weights that must serve, or zero for any.
  sublayer envelope;        // The largest phase.
  isize phases, tap_sets;
};

struct candidate {
  schedule scheduled;  // Of each sublayer.
  packed_layout layout{};
  std::uint32_t format_id = 0;
  int index = 0;
  const char* name = "none";
  isize sublayers = 0, parts_each = 0;
  // A worker's slice of the workspace: the engine's, and then any repacked weights and tap terms.
  isize repacked_weights = 0, repacked_terms = 0, worker_bytes = 0;
  isize workspace_bytes = 0;
};

// What `weigh` asks of a weight format, so that it is compiled once for them all.
struct format_facts {
  storage_facts storage;
  std::uint32_t id;
  bool can_copy;
  format_sizes slice, unit;
  wide spare_slots, repacked_weight_bytes;
};

// The largest slice, by halving, whose repacked weights are within the budget.
CONVKIT_COLD constexpr slicing slices_for(const request& r,
                                          wide (*bytes_of_slice)(const geometry&)) {
  geometry g = r.envelope.g;
  const isize groups = g.groups;
  const isize filters = g.filters;
  const wide budget =
      lesser(usable_workspace(r.options) / 2,
             has_caches ? machine::slice_of_l2.of(machine::l2_bytes)
                        : machine::slice_preferred_workspaces * machine::preferred_workspace);
  const auto halved = [](isize count) {
    return count > 128  ? round_up(divide_up(count, 2), 64)
           : count > 32 ? round_up(divide_up(count, 2), 16)
                        : divide_up(count, 2);
  };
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

// The geometries whose sizes decide a layout.
struct layout_shapes {
  geometry slice, last_slice, unit;
};

CONVKIT_COLD constexpr layout_shapes shapes_of(const request& r, const slicing& slices) {
  layout_shapes shapes{slice_of(r.envelope, slices, 0).g,
                       slice_of(r.envelope, slices, slices.per_row - 1).g, r.envelope.g};
  if (shapes.unit.varies.taps)
    shapes.unit.z.kernel = shapes.unit.y.kernel = shapes.unit.x.kernel = 1;
  return shapes;
}

template <class WeightFormat>
constexpr wide repacked_bytes([[maybe_unused]] const geometry& g) {
  if constexpr (WeightFormat::repacks)
    return repacked_weight_bytes<WeightFormat>(WeightFormat::sizes(g));
  return 0;
}

template <class Format, class WeightFormat>
CONVKIT_COLD constexpr format_facts facts_of(const WeightFormat& order, const request& r,
                                             const layout_shapes& shapes) {
  return {
      storage_facts::of<Format, typename WeightFormat::weight>(),
      order.id(r.envelope.g),
      WeightFormat::can_copy(r.envelope.g, r.envelope.weights),
      order.sizes(shapes.slice),
      order.sizes(shapes.unit),
      greater(order.sizes(shapes.slice).spare_slots, order.sizes(shapes.last_slice).spare_slots),
      repacked_bytes<WeightFormat>(shapes.slice)};
}

// Lays out the packed weights, and returns what is left of the options for the engine.
CONVKIT_COLD constexpr option_fields reserve(const request& r, const format_facts& facts,
                                             candidate& c) {
  option_fields rest = r.options;
  c.format_id = fingerprint("", facts.id, facts.storage.sum_bytes, r.options.weights_in_place,
                            c.layout.slices.groups, c.layout.slices.filters);
  c.layout.tap_sets = r.tap_sets;
  c.layout.set_slots = r.envelope.g.all_filters();
  c.layout.is_in_place = r.options.weights_in_place;
  const wide units = r.envelope.g.varies.taps ? wide{r.layer.taps()} + 1 : r.tap_sets;
  const wide repacked =
      facts.repacked_weight_bytes + round_up(capped_product(facts.slice.tap_terms, 4), alignment);
  if (r.format_id != 0 && r.format_id != c.format_id) {
    c.scheduled.verdict = unsupported("no algorithm for this size reads the same packed weights");
  } else if (!lay_out(c.layout, facts.storage, facts.spare_slots, facts.unit, units) ||
             (c.layout.is_in_place && repacked > 4 * max_elements)) {
    c.scheduled.verdict = size_overflow;
  } else if (c.layout.is_in_place) {
    c.repacked_terms = static_cast<isize>(facts.repacked_weight_bytes);
    c.worker_bytes = static_cast<isize>(repacked);
    rest.max_workspace = greater(rest.max_workspace - repacked, 0);
  }
  return rest;
}

// Holds a scheduled candidate to the budgets, and counts all its sublayers.
CONVKIT_COLD constexpr status complete(const request& r, const format_facts& facts, candidate& c) {
  if (c.layout.bytes() > r.options.max_packed)
    return {status_code::over_budget, "the packed weights are larger than max_packed"};
  const wide own = round_up(c.scheduled.workspace, alignment);
  const wide worker = own + c.worker_bytes;
  if (worker > usable_workspace(r.options)) return over_workspace;
  const wide all = capped_product(worker, r.options.workers);
  const wide parts = capped_product(r.phases, c.layout.slices.count, c.scheduled.blocks,
                                    c.scheduled.parts_per_block());
  if (greater(all, parts) > 4 * max_elements) return size_overflow;
  c.repacked_weights = static_cast<isize>(own);
  c.repacked_terms += c.repacked_weights;
  c.worker_bytes = static_cast<isize>(worker);
  c.workspace_bytes = all == 0 ? 0 : static_cast<isize>(all) + alignment - 1;
  c.sublayers = r.phases * c.layout.slices.count;
  c.parts_each = c.scheduled.blocks * c.scheduled.parts_per_block();
  if (c.layout.is_in_place) {
    // Each part packs its slice anew, so there are only enough to occupy the workers.
    c.parts_each =
        lesser(c.parts_each, divide_up(static_cast<isize>(r.options.workers), c.sublayers));
    c.scheduled.cycles +=
        times(facts.slice.weights, machine::copy_cycles,
              facts.can_copy ? machine::copied_weight_copies : machine::lone_weight_copies);
  }
  c.scheduled.cycles *= times(c.sublayers);
  if constexpr (has_caches) {
    const wide read =
        c.layout.bytes() - r.tap_sets * facts.unit.idle_weights * facts.storage.weight_bytes;
    c.scheduled.cycles += times(greater(read - machine::l2_bytes, 0),
                                machine::memory_cycles_per_byte, machine::eviction_factor);
  }
  return {};
}

template <class Engine>
CONVKIT_COLD constexpr void weigh(const Engine& engine, const request& r, candidate& c) {
  if (std::is_same_v<typename Engine::format::sum, half> && !r.options.fast_math) {
    c.scheduled.verdict = unsupported("sums in half precision need fast_math");
  } else if (!Engine::weight_format::repacks && r.options.weights_in_place) {
    c.scheduled.verdict =
        unsupported("the algorithm transforms its weights, so it cannot keep weights_in_place");
  } else {
    c.layout.slices = slices_for(r, repacked_bytes<typename Engine::weight_format>);
    const layout_shapes shapes = shapes_of(r, c.layout.slices);
    const format_facts facts =
        facts_of<typename Engine::format>(engine.weights(r.options.fast_math), r, shapes);
    const option_fields rest = reserve(r, facts, c);
    if (c.scheduled.verdict.ok()) c.scheduled = engine.make_schedule(shapes.slice, rest);
    if (c.scheduled.verdict.ok()) c.scheduled.verdict = complete(r, facts, c);
  }
}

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
