// A plan for a layer known at compile time. Only the chosen engine is instantiated, and its sizes
// fold to constants.
#pragma once

#include <cstdint>
#include <type_traits>

#include "front/calls.hpp"
#include "front/fixed_packing.hpp"
#include "policy/automatic.hpp"

CONVKIT_BEGIN_DETAIL

template <class Fixed, class T, class Out>
class fixed_calls : public run_calls<fixed_calls<Fixed, T, Out>, T, Out, Fixed::needs.packed,
                                     Fixed::needs.workspace>,
                    public fixed_packing<Fixed, T, Out> {
  friend pack_calls<fixed_calls, T, Fixed::needs.packed>;
  friend run_calls<fixed_calls, T, Out, Fixed::needs.packed, Fixed::needs.workspace>;

  CONVKIT_INLINE static status check(const run_call& call) {
    return check_call<Fixed::is_short_line>(Fixed::value, Fixed::needs, call, weight_bytes_of<T>);
  }

  // A caller that gives no residual compiles no code for one.
  template <bool Residual>
  CONVKIT_INLINE static void compute(const run_call& call, range parts, isize worker) {
    Fixed::template compute<Residual>(call, parts, worker);
  }
};

CONVKIT_END_DETAIL

CONVKIT_BEGIN_PUBLIC

// Layer and Options name whole `inline constexpr` variables. It has the calls of `convolution`
// except `resized`, and `packed`.
template <class T, const layer& Layer, class Policy = automatic, class Out = T,
          const options& Options = default_options>
class fixed_convolution
    : public detail::fixed_calls<
          detail::fixed_plan_of<detail::whole_planner, T, Layer, Policy, Out, Options>, T, Out> {
  static constexpr bool is_well_formed = detail::check_arguments<T, Policy, Out>();
  using checked =
      std::bool_constant<!is_well_formed ||
                         detail::require_plan(
                             detail::fixed_plan_of<detail::whole_planner, T, Layer, Policy, Out,
                                                   Options>::value.verdict())>;
};

CONVKIT_END_PUBLIC
