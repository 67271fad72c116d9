// A plan for a layer known at compile time. Only the chosen engine is instantiated, and its sizes
// fold to constants.
#pragma once

#include <cstdint>
#include <type_traits>

#include "front/calls.hpp"
#include "front/fixed_plan.hpp"
#include "policy/automatic.hpp"

CONVKIT_BEGIN_DETAIL

// Stops a constant expression at a refusal. A static_assert cannot quote the cause, but compilers
// print both strings when they reject the comparison of unrelated pointers.
constexpr bool require(const char* what, const char* cause) { return what < cause; }

constexpr bool require_plan(status verdict) {
  return verdict.ok() || require("convkit: the plan is refused because", verdict.message());
}

template <class Fixed, class T, class Out>
class fixed_calls : public calls<fixed_calls<Fixed, T, Out>, T, Out, Fixed::needs.packed,
                                 Fixed::needs.workspace> {
 public:
  // Packed weights as a value, which can be `constexpr` and so live in flash. Bad arguments fail to
  // compile there; at run time they give a value that `run` refuses.
  template <class... Quantization>
  [[nodiscard]] constexpr auto packed(weights_argument<T> weights, bias_argument<T> bias,
                                      const Quantization&... given) const {
    check_quantization<T, (sizeof...(given) > 0)>();
    const quantization scales{given...};
    using engine = typename Fixed::maker::engine;
    using sum = typename engine::format::sum;
    using weight = typename engine::weight_format::weight;
    constexpr section_sizes sizes = planned().chosen.layout.sizes;
    packed_image<sum, weight, sizes.start, sizes.wide_start, sizes.integers, sizes.table,
                 sizes.zero_points, sizes.weights>
        image{};
    const sections<sum, weight> to{&image.header,  image.start, image.wide_start,
                                   image.integers, image.table, image.zero_points,
                                   image.weights};
    const status result = pack_call<T, Out>{weights, bias, access::fields(scales)}.with_packer(
        planned(), [&](const auto& source) {
          const status fit = check_zero_points<typename engine::weight_format>(source, planned());
          if (fit.ok())
            source.fill(planner<typename Fixed::maker>.weights(), planned().chosen.layout,
                        needs().tag, to);
          return fit;
        });
    // GCC would skip a call whose result is not used.
    if (!result.ok() && require("convkit: packed() is refused because", result.message()))
      image.slack = 0;
    return image;
  }

 private:
  friend calls<fixed_calls, T, Out, Fixed::needs.packed, Fixed::needs.workspace>;

  [[nodiscard]] CONVKIT_INLINE static constexpr const plan& planned() { return Fixed::value; }
  [[nodiscard]] CONVKIT_INLINE static constexpr const run_needs& needs() { return Fixed::needs; }

  template <class Packer>
  static status fill(const Packer& source, packed_weights to) {
    return pack_for<typename Fixed::maker>(source, planned(), to);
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
    : public detail::fixed_calls<detail::fixed_plan_of<T, Layer, Policy, Out, Options>, T, Out> {
  static constexpr bool is_well_formed = detail::check_arguments<T, Policy, Out>();
  using checked = std::bool_constant<
      !is_well_formed ||
      detail::require_plan(detail::fixed_plan_of<T, Layer, Policy, Out, Options>::value.verdict())>;
};

CONVKIT_END_PUBLIC
