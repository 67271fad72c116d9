// A plan made in the compiler, and the one engine that runs it with its sizes folded to constants.
//
// C++17 takes a layer as a template argument only by its address. So it is spelled out as integers
// here, and equal layers share their code.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "../policy/reference.hpp"
#include "run_call.hpp"

CONVKIT_BEGIN_DETAIL

struct plan_request {
  layer_fields layer;
  option_fields options;

  // Calls visit(field) for every field.
  template <class Visit>
  constexpr void each_field(Visit visit) {
    const auto each = [&](auto&... fields) { (visit(fields), ...); };
    each(layer.batch, layer.channels, layer.filters, layer.groups);
    for (axis_fields* a : {&layer.z, &layer.y, &layer.x})
      each(a->input, a->kernel, a->stride, a->dilation, a->pad_before, a->pad_after,
           a->output_padding);
    for (pitch_fields* p : {&layer.input_pitch, &layer.output_pitch})
      each(p->row, p->pixel, p->plane, p->image);
    each(layer.padding, layer.pad_mode, layer.rounds_up, layer.is_transposed, layer.layout,
         layer.weight_layout, layer.is_causal, layer.has_time_axis, layer.time_axis);
    each(layer.activation.kind, layer.activation.a, layer.activation.b);
    each(options.workers, options.max_workspace, options.max_packed, options.workspace_given,
         options.packed_given);
    each(options.fast_math, options.plain_sums, options.weights_in_place, options.lacks_extras);
  }
};

inline constexpr int key_length = [] {
  int count = 0;
  plan_request{}.each_field([&](auto& /*field*/) { ++count; });
  return count;
}();

struct plan_key {
  wide words[key_length];

  static constexpr plan_key of(plan_request request) {
    plan_key key{};
    wide* word = key.words;
    request.each_field([&](auto field) {
      if constexpr (std::is_same_v<decltype(field), float>) {
        *word++ = bits_of(field);
      } else {
        *word++ = static_cast<wide>(field);
      }
    });
    return key;
  }

  [[nodiscard]] constexpr plan_request request() const {
    plan_request result{};
    const wide* word = words;
    result.each_field([&](auto& field) {
      using type = std::remove_reference_t<decltype(field)>;
      if constexpr (std::is_same_v<type, float>) {
        field = float_from_bits(static_cast<std::uint32_t>(*word++));
      } else {
        field = static_cast<type>(*word++);
      }
    });
    return result;
  }
};

// Small code leaves out the rare terms of an int8 layer's weight zero points.
template <class T>
inline constexpr bool fixed_takes_zero_points = !machine::small_code || std::is_unsigned_v<T>;

template <class Planner, class T, class Policy, class Out, wide... Key>
struct fixed_plan {
  static constexpr bool takes_zero_points = fixed_takes_zero_points<T>;
  static constexpr plan_request request = plan_key{{Key...}}.request();
  static constexpr plan value = [] {
    plan p = Planner::template make<T, Policy, Out>(request.layer, request.options);
    p.facts.needs.takes_zero_points = takes_zero_points;
    return p;
  }();
  // Apart, so that a program that only runs the layer keeps no more of the plan.
  static constexpr run_needs needs = value.facts.needs;

  // Whether the layer is so little work that calling a kernel would be a good part of it.
  static constexpr bool is_short_line =
      !machine::small_code && value.facts.parts == 1 &&
      value.view.pixels() == value.view.x.output && !value.view.x.is_padded() &&
      value.chosen.scheduled.cycles <
          machine::call_cycles *
              (value.view.pixels() == 1 ? machine::short_dense_calls : machine::short_line_calls);

  // The extra algorithm keeps a bad policy to its one static_assert.
  template <template <class> class Adapt>
  using maker_for =
      typename algorithm_at<value.chosen.index,
                            joined<typename all_algorithms<T, Policy, Out, Adapt>::type,
                                   reference::algorithms<format_of<float, float>>>>::type::maker;
  using maker = maker_for<whole_format>;

  template <bool Residual>
  struct paring {
    template <class Format>
    using type = pared_format<Format, Residual, takes_zero_points, value.layer.pad_mode != zeros>;
  };

  // GCC simplifies a function once before it inlines it. The second round sees through the structs
  // that only the first round's dead branches kept in memory.
  template <bool Residual>
  [[gnu::flatten]] static void compute(const run_call& call, range parts, isize worker) {
    if constexpr (maker::engine::weight_format::holds_scales) {
      compute_apart<Residual>(call, parts, worker);
    } else {
      compute_folded<Residual>(call, parts, worker);
    }
  }

  // A paired engine is short enough that the compiler would inline it into each of equal layers.
  template <bool Residual>
  [[gnu::flatten]] CONVKIT_NOINLINE static void compute_apart(const run_call& call, range parts,
                                                              isize worker) {
    compute_folded<Residual>(call, parts, worker);
  }

  template <bool Residual>
  [[gnu::flatten]] static void compute_folded(const run_call& call, range parts, isize worker) {
    if (value.facts.parts == 1) parts = {0, 1};
    run<Residual>(value.view, call, parts, worker);
  }

  template <bool Residual, bool IsFull = true>
  CONVKIT_INLINE static void run(const resolved_layer& view, const run_call& call, range parts,
                                 isize worker) {
    using pared = maker_for<paring<Residual>::template type>;
    using format = typename pared::engine::format;
    using weight_format = typename pared::engine::weight_format;
    static constexpr auto engine = pared::for_running();

    if constexpr (value.is_whole()) {
      using sizes =
          known_sizes<value.view.filters, IsFull && is_short_line ? value.view.x.output : 0>;
      engine.template run<sizes>(view, value.chosen.scheduled,
                                 operands_for<format>(value, call, worker, {}, 0), parts);
    } else {
      run_sublayers<format>(
          value, view, call, parts, worker, bytes_of<typename weight_format::weight>,
          [](const geometry& g, const schedule& s, const operands<format>& with, range mine)
              CONVKIT_INLINE_LAMBDA { engine.run(g, s, with, mine); },
          [](const sublayer& s, const repack_job& job)
              CONVKIT_INLINE_LAMBDA { repack<format, weight_format>(s, job); });
    }
  }
};

template <const layer& Layer, const options& Options>
inline constexpr plan_key key_of = plan_key::of({access::fields(Layer), access::fields(Options)});

template <class Planner, class T, const layer& Layer, class Policy, class Out,
          const options& Options, int... Indices>
fixed_plan<Planner, T, Policy, Out, key_of<Layer, Options>.words[Indices]...>* spell_out(
    std::integer_sequence<int, Indices...> /*all*/);

template <class Planner, class T, const layer& Layer, class Policy, class Out,
          const options& Options>
using fixed_plan_of =
    std::remove_pointer_t<decltype(spell_out<Planner, T, Layer, Policy, Out, Options>(
        std::make_integer_sequence<int, key_length>{}))>;

CONVKIT_END_DETAIL
