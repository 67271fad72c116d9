// One call of `run`: its checks, and the way to the engine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "buffers.hpp"
#include "plan.hpp"

CONVKIT_BEGIN_DETAIL

// Both have some bytes.
CONVKIT_INLINE bool collide(const void* a, std::size_t a_bytes, const void* b,
                            std::size_t b_bytes) {
  return reinterpret_cast<std::uintptr_t>(a) - reinterpret_cast<std::uintptr_t>(b) + a_bytes - 1 <
         a_bytes + b_bytes - 1;
}

// Says what is wrong with a call, which has something wrong.
CONVKIT_COLD inline status explain(const run_needs& needs, const run_call& call) {
  const struct {
    const_packed_weights given;
    std::size_t needed;
    const buffer_messages& about;
  } buffers[] = {{call.input, needs.input, about_input},
                 {{call.output.data(), call.output.size()}, needs.output, about_output},
                 {call.packed, needs.packed, about_packed},
                 {{call.scratch.data(), call.scratch.size()}, needs.workspace, about_workspace},
                 {call.residual, call.residual.size() == 0 ? 0 : needs.output, about_residual}};
  CONVKIT_NO_UNROLL
  for (const auto& buffer : buffers) {
    if (buffer.needed > 0 && buffer.given.data() == nullptr)
      return {status_code::null_buffer, buffer.about.if_null};
    if (buffer.given.size() < buffer.needed)
      return {status_code::short_buffer, buffer.about.if_short};
  }
  return {};
}

CONVKIT_INLINE bool has_buffers(const run_needs& needs, const run_call& call) {
  return call.input.data() != nullptr && call.output.data() != nullptr &&
         call.packed.data() != nullptr && call.input.size() >= needs.input &&
         call.output.size() >= needs.output && call.packed.size() >= needs.packed &&
         call.scratch.size() >= needs.workspace &&
         (needs.workspace == 0 || call.scratch.data() != nullptr) &&
         (call.residual.size() == 0 ||
          (call.residual.data() != nullptr && call.residual.size() >= needs.output));
}

// Of a call that has its buffers.
CONVKIT_INLINE status check_contents(const run_needs& needs, const run_call& call) {
  const void* const in = call.input.data();
  const void* const out = call.output.data();
  const void* const packed = call.packed.data();
  const void* const work = call.scratch.data();
  const void* const extra = call.residual.data();
  const bool has_residual = call.residual.size() > 0;
  const std::size_t in_bytes = needs.input * needs.input_element;
  const std::size_t out_bytes = needs.output * needs.output_element;
  if (collide(out, out_bytes, in, in_bytes)) return overlap("the input and the output overlap");
  if (collide(out, out_bytes, packed, needs.packed))
    return overlap("the output overlaps the packed weights");
  if (has_residual && out != extra && collide(out, out_bytes, extra, out_bytes))
    return overlap("the residual overlaps the output without being the output");
  if (needs.workspace > 0 && (collide(work, needs.workspace, in, in_bytes) ||
                              collide(work, needs.workspace, out, out_bytes) ||
                              collide(work, needs.workspace, packed, needs.packed) ||
                              (has_residual && collide(work, needs.workspace, extra, out_bytes)))) {
    return overlap("the workspace overlaps another buffer");
  }

  const unsigned char* const bytes = header_of(packed);
  const auto* const header = reinterpret_cast<const packed_header*>(bytes);
  if (reinterpret_cast<std::uintptr_t>(bytes) % 8 != 0 ||
      load_word<std::uint32_t>(bytes + offsetof(packed_header, tag)) != needs.tag) {
    return {status_code::not_packed,
            "the packed weights were not packed for this plan, or were misaligned by a move"};
  }
  if (needs.is_quantized && has_residual != header->rare.has_residual) {
    return has_residual ? unsupported(
                              "a quantised residual needs its own scale: pack with residual(scale, "
                              "zero_point)")
                        : status{status_code::invalid_argument,
                                 "the weights were packed for a residual, and there is none"};
  }
  return header->rare.has_weight_zero_points && !needs.takes_zero_points ? lacks_zero_points
                                                                         : status{};
}

// One copy serves every plan, which must be valid.
CONVKIT_NOINLINE inline status check_run(const run_needs& needs, const run_call& call) {
  return has_buffers(needs, call) ? check_contents(needs, call) : explain(needs, call);
}

// For a call so short that the checks matter. Only the copies for a refusal go to memory.
CONVKIT_INLINE status check_short_run(const run_needs& needs, const run_call& call) {
  if (has_buffers(needs, call) && check_contents(needs, call).ok()) return {};
  return check_run(run_needs{needs}, run_call{call});
}

CONVKIT_INLINE const void* weights_in_place(const run_call& call) {
  return reinterpret_cast<const packed_header*>(header_of(call.packed.data()))->weights;
}

// The caller's own weights are one more buffer that must not be written.
CONVKIT_NOINLINE inline status check_in_place(const run_needs& needs, const run_call& call,
                                              std::size_t weight_bytes) {
  const region mine{weights_in_place(call), weight_bytes};
  const bool is_written =
      mine.overlaps({call.output.data(), needs.output * needs.output_element}) ||
      mine.overlaps({call.scratch.data(), needs.workspace});
  return is_written ? overlap("the output or the workspace overlaps the weights that stay in place")
                    : status{};
}

// The needs come apart, so that a fixed layer keeps no more of its plan.
template <bool IsShort = false>
CONVKIT_INLINE status check_call(const plan& p, const run_needs& needs, const run_call& call,
                                 std::size_t weight_bytes) {
  if (!p.verdict().ok()) return p.verdict();
  if (const status fit = check_vector_length(); !fit.ok()) return fit;
  const status result = IsShort ? check_short_run(needs, call) : check_run(needs, call);
  if (!result.ok() || !p.chosen.layout.is_in_place) return result;
  return check_in_place(needs, call, p.facts.weights * weight_bytes);
}

// Where one sublayer starts in the packed weights.
struct packed_place {
  isize slot, unit;
};

template <class Format>
CONVKIT_INLINE operands<Format> operands_for(const plan& p, const run_call& call, isize worker,
                                             packed_place at, isize weight_bytes) {
  using output = typename Format::output;
  const packed_layout& layout = p.chosen.layout;
  const auto from = layout.in<typename Format::sum, unsigned char>(call.packed.data());
  operands<Format> with{};
  with.input = static_cast<const typename Format::input*>(call.input.data());
  with.start = from.start + at.slot;
  with.tap_terms = from.integers + layout.first_term<Format>(at.unit);
  with.packed_weights = from.weights + at.unit * layout.unit_weights * weight_bytes;
  if (p.chosen.worker_bytes > 0)
    with.workspace = aligned(call.scratch.data()) + p.chosen.worker_bytes * worker;

  epilogue<Format>& to = with.output;
  to.output = static_cast<output*>(call.output.data());
  if (Format::takes_residual && call.residual.size() > 0)
    to.residual = static_cast<const output*>(call.residual.data());
  to.function = p.layer.activation;
  if constexpr (!Format::is_integer || Format::has_wide_totals)
    to.activate = activator_for(p.layer.activation.kind);
  if constexpr (Format::is_integer) {
    to.recipe = from.header->recipe;
    to.rare = &from.header->rare;
    to.table = from.table;
  }
  if constexpr (Format::requantizes)
    to.filters = {from.integers + at.slot, from.integers + layout.slots + at.slot, nullptr};
  if (Format::has_wide_totals && from.header->rare.needs_wide_totals)
    to.filters.wide_start = from.wide_start + at.slot;
  if constexpr (Format::has_zero_point) {
    with.padding = static_cast<typename Format::input>(to.recipe.padding);
    if (Format::takes_weight_zero_points && to.rare->has_weight_zero_points)
      with.weight_zero_points = from.zero_points + at.slot;
  }
  return with;
}

// Calls run(geometry, schedule, operands, parts) for each sublayer that has some of the parts,
// after repack(sublayer, job) if its weights stay in place.
template <class Format, class Run, class Repack>
CONVKIT_INLINE void run_sublayers(const plan& p, const resolved_layer& layer, const run_call& call,
                                  range parts, isize worker, isize weight_bytes, Run run,
                                  Repack repack) {
  const candidate& c = p.chosen;
  const isize engine_parts = c.scheduled.blocks * c.scheduled.parts_per_block();
  for (isize index = parts.first / c.parts_each; index * c.parts_each < parts.last; ++index) {
    const isize slice = index % c.layout.slices.count;
    sublayer s = p.layer.is_transposed ? phases(layer).at(index / c.layout.slices.count)
                                       : whole_layer(layer);
    if (c.layout.is_in_place) c.layout.slices.narrow(s, slice);
    const packed_place at{c.layout.first_slot(s), packed_layout::first_unit(s)};
    operands<Format> with =
        call_inlined_if<Format::is_fixed, operands_for<Format>>(p, call, worker, at, weight_bytes);
    if (c.layout.is_in_place) {
      const auto from = c.layout.in<typename Format::sum, unsigned char>(call.packed.data());
      auto* const terms = with.template scratch<std::int32_t>(c.repacked_terms);
      void* const weights = with.workspace + c.repacked_weights;
      std::int32_t zero_point = 0;
      if constexpr (Format::has_zero_point) zero_point = with.padding;
      repack(s, repack_job{from.header, from.zero_points + at.slot, zero_point, weights, terms});
      with.packed_weights = weights;
      with.tap_terms = terms;
    }
    const range mine = within(
        {0, c.parts_each}, {parts.first - index * c.parts_each, parts.last - index * c.parts_each});
    reshape(s.g, c.scheduled.view);
    run(s.g, c.scheduled, with,
        range{share(mine.first, c.parts_each, engine_parts).first,
              share(mine.last - 1, c.parts_each, engine_parts).last});
  }
}

CONVKIT_END_DETAIL
