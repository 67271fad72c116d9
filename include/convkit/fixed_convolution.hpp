// A plan for a layer known at compile time. Only the chosen engine is instantiated, and its sizes
// fold to constants.
#pragma once

#include <cstdint>
#include <type_traits>

#include "front/calls.hpp"
#include "policy/automatic.hpp"

CONVKIT_BEGIN_DETAIL

template <class T, const layer& Layer, class Policy, class Out, const options& Options>
struct fixed_decision {
  static constexpr decision value = decide<T, Policy, Out>(Layer, Options);

  template <class Plan>
  using calls_of = calls<Plan, T, Out, value.chosen.packed_bytes, value.chosen.workspace_bytes>;
};

// Stops a constant expression at a refusal. A static_assert cannot quote the cause, but compilers
// print both strings when they reject the comparison of unrelated pointers.
constexpr bool require(const char* what, const char* cause) { return what < cause; }

constexpr bool require_plan(status verdict) {
  return verdict.ok() || require("convkit: the plan is refused because", verdict.message());
}

CONVKIT_END_DETAIL

CONVKIT_BEGIN_PUBLIC

// Layer and Options name whole `inline constexpr` variables. The calls are those of `convolution`.
template <class T, const layer& Layer, class Policy = automatic, class Out = T,
          const options& Options = default_options>
class fixed_convolution
    : public detail::fixed_decision<T, Layer, Policy, Out, Options>::template calls_of<
          fixed_convolution<T, Layer, Policy, Out, Options>> {
  using fixed = detail::fixed_decision<T, Layer, Policy, Out, Options>;
  static constexpr bool is_well_formed = detail::check_arguments<T, Policy, Out>();
  static constexpr const detail::decision& decision = fixed::value;
  using checked = std::bool_constant<!is_well_formed || detail::require_plan(decision.verdict())>;

  using base = typename fixed::template calls_of<fixed_convolution>;
  friend base;
  using list = typename detail::all_offers<T, Policy, Out>::type;
  // The extra offer keeps a bad policy to its one static_assert.
  using engine = typename detail::offer_at<
      decision.chosen.index,
      detail::joined<list, reference::offers<detail::format<float, float, float>>>>::type::engine;

 public:
  // Packed weights as a value, which can be `constexpr` and so live in flash. Bad arguments fail to
  // compile there; at run time they give a value that `run` refuses.
  template <class... Quantization>
  [[nodiscard]] constexpr auto packed(span<const T> weights,
                                      span<const typename base::bias_type> bias,
                                      const Quantization&... given) const {
    detail::check_quantization<T, Out, (sizeof...(given) > 0)>();
    const quantization scales{given...};
    using layout = detail::packed_layout<typename engine::loops>;
    constexpr detail::section_sizes sizes = layout(engine::for_planning(), decision.layer).sizes();
    detail::packed_image<typename layout::sum, typename layout::weight, sizes.slots, sizes.integers,
                         sizes.table, sizes.weights>
        image{};
    const detail::pack_call<T, Out> call{weights, bias, detail::access::fields(scales)};
    const status result = call.check(decision);
    if (result.ok()) {
      call.source(decision).fill(
          engine::for_planning(), decision.tag,
          detail::sections<typename layout::sum, typename layout::weight>{
              &image.header, image.start, image.integers, image.table, image.weights});
    } else {
      // GCC would skip a call whose result is not used.
      if (detail::require("convkit: packed() is refused because", result.message()))
        image.slack = 0;
    }
    return image;
  }

 private:
  [[nodiscard]] static constexpr const detail::decision& decided() { return decision; }

  static void fill(const detail::pack_call<T, Out>& call, packed_weights packed) {
    call.fill(engine::for_planning(), decision, packed);
  }

  CONVKIT_INLINE static void compute(const detail::run_call<T, Out>& call, detail::range parts,
                                     detail::isize worker) {
    if (call.residual.empty()) {
      compute_folded<false>(call, parts, worker);
    } else {
      compute_folded<!std::is_same_v<Out, std::int8_t>>(call, parts, worker);
    }
  }

  template <bool Residual>
  __attribute__((flatten)) static void compute_folded(const detail::run_call<T, Out>& call,
                                                      detail::range parts, detail::isize worker) {
    static constexpr auto loops = engine::for_running();
    if (decision.parts() == 1) parts = {0, 1};
    call.template run<Residual>(loops, decision, parts, worker);
  }
};

CONVKIT_END_PUBLIC
