// Makes one algorithm's candidate: its packed layout, its schedule, and what those cost in all.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../engine/cost.hpp"
#include "slices.hpp"

CONVKIT_BEGIN_DETAIL

// The geometries whose sizes decide a layout. A unit is one set of taps, or one tap where the sets
// differ in size.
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

// What `weigh` asks of a weight format, so that it is compiled once for them all.
struct format_facts {
  storage_facts storage;
  std::uint32_t id;
  bool can_copy;
  format_sizes slice, unit;
  wide spare_slots, repacked_weight_bytes;
};

template <class Format, class WeightFormat>
CONVKIT_COLD constexpr format_facts facts_of(const WeightFormat& order, const request& r,
                                             const layout_shapes& shapes) {
  format_facts facts{storage_facts::of<Format, WeightFormat>(!r.options.lacks_extras),
                     order.id(r.envelope.g),
                     WeightFormat::can_copy(r.envelope.g, r.envelope.weights),
                     order.sizes(shapes.slice),
                     order.sizes(shapes.unit),
                     order.sizes(shapes.last_slice).spare_slots,
                     repacked_bytes<WeightFormat>(shapes.slice)};
  facts.spare_slots = greater(facts.spare_slots, facts.slice.spare_slots);
  return facts;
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
      facts.repacked_weight_bytes +
      round_up(capped_product(facts.slice.tap_terms, bytes_of<std::int32_t>), alignment);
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

// Of the whole layer, from those of one sublayer.
CONVKIT_INLINE constexpr float layer_cycles(const request& r, const format_facts& facts,
                                            const candidate& c) {
  float cycles = c.scheduled.cycles;
  if (c.layout.is_in_place)
    cycles += times(facts.slice.weights, machine::copy_cycles,
                    facts.can_copy ? machine::copied_weight_copies : machine::lone_weight_copies);
  cycles *= times(c.sublayers);
  if constexpr (has_caches) {
    const wide read =
        c.layout.bytes() - r.tap_sets * facts.unit.idle_weights * facts.storage.weight_bytes;
    cycles += times(greater(read - machine::l2_bytes, 0), machine::memory_cycles_per_byte,
                    machine::eviction_factor);
  }
  return cycles;
}

// Holds a scheduled candidate to the budgets, and lays out its workspace and its parts.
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
  // Each part packs its slice anew, so there are only enough to occupy the workers.
  if (c.layout.is_in_place)
    c.parts_each =
        lesser(c.parts_each, divide_up(static_cast<isize>(r.options.workers), c.sublayers));
  c.scheduled.cycles = layer_cycles(r, facts, c);
  return {};
}

template <class Engine>
CONVKIT_COLD constexpr void weigh(const Engine& engine, const request& r, candidate& c) {
  if (Engine::format::sums_halves && !r.options.fast_math) {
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

CONVKIT_END_DETAIL
