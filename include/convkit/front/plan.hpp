// Turns a layer, options and a policy into a validated plan.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "../core/call.hpp"
#include "../policy/choose.hpp"
#include "../simd/vector_length.hpp"
#include "resolve.hpp"

CONVKIT_BEGIN_DETAIL

inline constexpr wide max_workers = 4096;

// An invalid plan holds only its verdict.
struct plan {
  plan_facts facts;
  resolved_layer layer;
  resolved_layer view;  // The same, as `view_for` gives it.
  candidate chosen;

  [[nodiscard]] constexpr status verdict() const { return facts.verdict; }
  // Whether the layer is one sublayer.
  [[nodiscard]] constexpr bool is_whole() const {
    return !layer.is_transposed && !chosen.layout.is_in_place;
  }

  // Readies the layer, or one that it is the envelope of, for running. Sublayers are reshaped
  // later.
  CONVKIT_INLINE constexpr void view_for(resolved_layer& given) const {
    if (is_whole()) reshape(given, chosen.scheduled.view);
  }
};

template <class Policy, class Format, class = void>
struct policy_algorithms : identity<algorithms<>> {};
template <class Policy, class Format>
struct policy_algorithms<Policy, Format, std::void_t<typename Policy::template algorithms<Format>>>
    : identity<typename Policy::template algorithms<Format>> {};

template <class Format>
using whole_format = Format;

// Adapt may pare each format, which changes nothing else about the list.
template <class T, class Policy, class Out, template <class> class Adapt = whole_format,
          bool SumsHalves = has_native_half && std::is_same_v<Out, half>>
struct all_algorithms : policy_algorithms<Policy, Adapt<format_of<T, Out>>> {};
template <class T, class Policy, class Out, template <class> class Adapt>
struct all_algorithms<T, Policy, Out, Adapt, true>
    : identity<joined<typename all_algorithms<T, Policy, Out, Adapt, false>::type,
                      typename policy_algorithms<Policy, Adapt<format_of<T, Out, half>>>::type>> {};

// What planning needs to know of the public types.
struct type_facts {
  std::uint32_t id;
  std::uint8_t input_bytes, output_bytes;
  meaning output;

  template <class T, class Out>
  static constexpr type_facts of() {
    return {fingerprint(CONVKIT_SPELL(CONVKIT_VERSION_NAMESPACE) CONVKIT_SPELL(CONVKIT_TARGET),
                        number_id<T>(), number_id<Out>()),
            sizeof(T), sizeof(Out), number<Out>::kind};
  }

 private:
  template <class T>
  static constexpr std::uint32_t number_id() {
    return fingerprint(number<T>::name, sizeof(T), number<T>::fraction);
  }
};

template <class T, class Out>
inline constexpr type_facts facts_of_types = type_facts::of<T, Out>();

// It leaves out the image's size, so that plans for other sizes can share packed weights.
constexpr std::uint32_t tag_of(const resolved_layer& g, std::uint32_t types, std::uint32_t format) {
  const auto phases_of = [&](const axis& a) {
    return g.is_transposed ? fingerprint("", a.stride, a.dilation, g.merged_phases) : 0;
  };
  return fingerprint("", types, format, g.groups, g.channels, g.filters, g.z.kernel, g.y.kernel,
                     g.x.kernel, phases_of(g.z), phases_of(g.y), phases_of(g.x), g.activation.kind,
                     bits_of(g.activation.a), bits_of(g.activation.b));
}

constexpr status check_options(const resolved_layer& layer, const option_fields& options,
                               meaning output) {
  if (options.workers < 1 || options.workers > max_workers)
    return {status_code::invalid_argument, "the number of workers must be from 1 to 4096"};
  if (output == meaning::raw_sum && layer.activation.kind > activation_kind::relu)
    return unsupported("raw int32 sums have no scale, so relu is their only activation");
  return {};
}

struct contender_list {
  const contender* first;
  int count;
};

// `p` must hold zeros, except for its layer and the verdict on that.
CONVKIT_COLD constexpr void fill_plan(plan& p, const option_fields& options,
                                      std::uint32_t format_id, const type_facts& types,
                                      contender_list list) {
  status verdict = check_vector_length();  // First, since the layer's copies would be wrong too.
  if (verdict.ok()) verdict = p.verdict();
  if (verdict.ok()) verdict = check_options(p.layer, options, types.output);
  if (verdict.ok()) {
    // Slices and streams cut a layer in ways of their own.
    const bool may_merge = !machine::small_code && !options.weights_in_place && !p.layer.is_stream;
    p.layer.merged_phases = may_merge ? mergeable_phases(p.layer) : 1;
    request r{p.layer, options, format_id, phase_with_set(p.layer, 0), 1, 1};
    if (p.layer.is_transposed) {
      r.phases = static_cast<isize>(phases(p.layer).counts().product());
      r.tap_sets = phases(p.layer).tap_sets();
    }
    choose(list.first, list.count, r, p.chosen);
    verdict = p.chosen.scheduled.verdict;
  }
  if (!verdict.ok()) {
    p = {{verdict}, {}, {}, {}};
    return;
  }
  p.view = p.layer;
  p.view_for(p.view);
  p.facts = {verdict,
             p.chosen.name,
             output_shape_of(p.layer),
             static_cast<int>(p.layer.z.output),
             static_cast<std::size_t>(p.layer.weight_count()),
             static_cast<std::size_t>(p.chosen.sublayers * p.chosen.parts_each),
             static_cast<std::size_t>(options.workers),
             {static_cast<std::size_t>(p.layer.input_extent),
              static_cast<std::size_t>(p.layer.output_extent),
              static_cast<std::size_t>(p.chosen.layout.bytes()),
              static_cast<std::size_t>(p.chosen.workspace_bytes),
              tag_of(p.layer, types.id, p.chosen.format_id), types.input_bytes, types.output_bytes,
              types.output == meaning::quantized, true}};
}

// A format id that is not zero keeps to the algorithms that read such packed weights.
template <class T, class Policy, class Out>
constexpr void choose_for(plan& p, const option_fields& options, std::uint32_t format_id = 0) {
  using list = typename all_algorithms<T, Policy, Out>::type;
  fill_plan(p, options, format_id, facts_of_types<T, Out>, {contenders_of<list>::all, list::count});
}

// Plans a layer that runs all at once.
struct whole_planner {
  template <class T, class Policy, class Out>
  static constexpr plan make(const layer_fields& description, const option_fields& options,
                             std::uint32_t format_id = 0) {
    plan p{};
    p.facts.verdict = resolve(description, p.layer);
    choose_for<T, Policy, Out>(p, options, format_id);
    return p;
  }
};

// Stops the build, with one message, for types or a policy that make no sense.
template <class T, class Policy, class Out>
constexpr bool check_arguments() {
  static_assert(is_supported<T, Out>,
                "convkit: the types must be float, half or bfloat16 (to itself or float), int8_t "
                "or uint8_t (to itself or int32_t), int16_t, qs8 (to qs8 or qs16) or qs16");
  constexpr bool has_algorithms = all_algorithms<T, Policy, Out>::type::count > 0;
  static_assert(!is_supported<T, Out> || has_algorithms,
                "convkit: this is not a policy, or not one for this number type");
  return is_supported<T, Out> && has_algorithms;
}

CONVKIT_END_DETAIL
