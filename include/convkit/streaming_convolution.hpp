// Plans for a signal that arrives a few steps at a time: samples, or the rows of an image.
#pragma once

#include <type_traits>

#include "front/engine_table.hpp"
#include "front/fixed_packing.hpp"
#include "front/stream_calls.hpp"
#include "policy/automatic.hpp"

CONVKIT_BEGIN_DETAIL

template <class Fixed>
struct fixed_timing {
  static constexpr timeline time = stream_planner::timeline_for(Fixed::request.layer, Fixed::value);
  static constexpr state_needs state = state_needs_of(Fixed::value, time);
};

template <class Fixed, class T, class Out>
class fixed_stream_calls
    : public stream_calls<fixed_stream_calls<Fixed, T, Out>, T, Out, Fixed::needs.packed,
                          Fixed::needs.workspace, fixed_timing<Fixed>::state.bytes>,
      public fixed_packing<Fixed, T, Out> {
  using timing = fixed_timing<Fixed>;
  friend pack_calls<fixed_stream_calls, T, Fixed::needs.packed>;
  friend stream_calls<fixed_stream_calls, T, Out, Fixed::needs.packed, Fixed::needs.workspace,
                      timing::state.bytes>;

  CONVKIT_INLINE static constexpr const plan& planned() { return Fixed::value; }
  CONVKIT_INLINE static constexpr const run_needs& needs() { return Fixed::needs; }
  CONVKIT_INLINE static constexpr const timeline& time() { return timing::time; }
  CONVKIT_INLINE static constexpr state_needs state_asks() { return timing::state; }

  template <bool Residual, bool IsFull>
  struct runner {
    CONVKIT_INLINE void operator()(const resolved_layer& g, const run_call& call) const {
      Fixed::template run<Residual, IsFull>(g, call, parts_within(planned(), g), 0);
    }
  };

  // In two rounds, as in `fixed_plan::compute`.
  template <bool Residual>
  [[gnu::flatten]] progress step(const run_call& call, stream_state state, bool ends) const {
    return folded_step<Residual>(call, state, ends);
  }

  // Once outputs flow, every full push is the same layer, so all its sizes fold to constants.
  template <bool Residual>
  [[gnu::flatten]] progress folded_step(const run_call& call, stream_state state, bool ends) const {
    if constexpr (time().has_steady_state() && !machine::small_code) {
      constexpr timeline t = time();
      stream_header header{};
      if (call.input.size() == needs().input && this->open(state, header).ok() &&
          header.at.seen >= t.steady().seen && header.at.next == t.steady().next) {
        return this->template take<true>(
            call, state, header,
            {t.most_in, t.history, t.steady_out, t.fed(t.steady(), t.most_in).next, false},
            runner<Residual, true>{});
      }
    }
    return unsteady_step<Residual>(run_call{call}, state, ends);
  }

  template <bool Residual>
  [[gnu::flatten]] CONVKIT_NOINLINE progress unsteady_step(const run_call& call, stream_state state,
                                                           bool ends) const {
    return this->any_step(call, state, ends, runner<Residual, false>{});
  }
};

CONVKIT_END_DETAIL

CONVKIT_BEGIN_PUBLIC

// The layer's extent along time is the most steps that one push may bring. Its calls are in
// front/calls.hpp and front/stream_calls.hpp.
template <class T, class Policy = automatic, class Out = T>
class streaming_convolution
    : public detail::stream_calls<streaming_convolution<T, Policy, Out>, T, Out> {
  static constexpr bool is_well_formed = detail::check_arguments<T, Policy, Out>();
  static_assert(is_well_formed || !is_well_formed);  // Instantiates the check with the class.

 public:
  constexpr explicit streaming_convolution(const layer& description, const options& limits = {})
      : plan_(detail::stream_planner::make<T, Policy, Out>(detail::access::fields(description),
                                                           detail::access::fields(limits))),
        time_(detail::stream_planner::timeline_for(detail::access::fields(description), plan_)),
        state_(detail::state_needs_of(plan_, time_)) {}

 private:
  friend detail::pack_calls<streaming_convolution, T>;
  friend detail::stream_calls<streaming_convolution, T, Out>;
  using engine_table = detail::engine_table<T, Policy, Out>;

  [[nodiscard]] constexpr const detail::plan& planned() const { return plan_; }
  [[nodiscard]] constexpr const detail::plan_facts& facts() const { return plan_.facts; }
  [[nodiscard]] constexpr const detail::run_needs& needs() const { return plan_.facts.needs; }
  [[nodiscard]] constexpr const detail::timeline& time() const { return time_; }
  [[nodiscard]] constexpr detail::state_needs state_asks() const { return state_; }

  status pack_with(const detail::pack_arguments<T>& given, packed_weights packed) const {
    return engine_table::pack(plan_, given, packed);
  }

  // Calls with and without a residual share one copy.
  template <bool Residual>
  progress step(const detail::run_call& given, stream_state state, bool ends) const {
    return shared_step(given, state, ends);
  }

  [[nodiscard]] progress shared_step(const detail::run_call& given, stream_state state,
                                     bool ends) const {
    return this->any_step(given, state, ends,
                          [this](const detail::resolved_layer& g, const detail::run_call& call) {
                            engine_table::run(plan_, g, call, detail::parts_within(plan_, g), 0);
                          });
  }

  detail::plan plan_;
  detail::timeline time_;
  detail::state_needs state_;
};

// Is to `streaming_convolution` what `fixed_convolution` is to `convolution`.
template <class T, const layer& Layer, class Policy = automatic, class Out = T,
          const options& Options = default_options>
class fixed_streaming_convolution
    : public detail::fixed_stream_calls<
          detail::fixed_plan_of<detail::stream_planner, T, Layer, Policy, Out, Options>, T, Out> {
  static constexpr bool is_well_formed = detail::check_arguments<T, Policy, Out>();
  using checked =
      std::bool_constant<!is_well_formed ||
                         detail::require_plan(
                             detail::fixed_plan_of<detail::stream_planner, T, Layer, Policy, Out,
                                                   Options>::value.verdict())>;
};

CONVKIT_END_PUBLIC
