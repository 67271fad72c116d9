// What fixed layers and fixed streams share: refusals in the compiler, and packing there.
#pragma once

#include "fixed_plan.hpp"
#include "pack_call.hpp"

CONVKIT_BEGIN_DETAIL

// Stops a constant expression at a refusal. A static_assert cannot quote the cause, but compilers
// print both strings when they reject the comparison of unrelated pointers.
constexpr bool require(const char* what, const char* cause) { return what < cause; }

constexpr bool require_plan(status verdict) {
  return verdict.ok() || require("convkit: the plan is refused because", verdict.message());
}

template <class Fixed, class T, class Out>
class fixed_packing {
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
    constexpr section_sizes sizes = Fixed::value.chosen.layout.sizes;
    packed_image<sum, weight, sizes.start, sizes.wide_start, sizes.integers, sizes.table,
                 sizes.zero_points, sizes.weights>
        image{};
    const sections<sum, weight> to{{&image.header, image.start, image.wide_start, image.integers,
                                    image.table, image.zero_points},
                                   image.weights};
    const status result = pack_call<T, Out>{{weights, bias, access::fields(scales)}}.with_packer(
        Fixed::value, [&](const auto& source) {
          const status fit =
              check_zero_points<typename engine::weight_format>(source, Fixed::value);
          if (fit.ok())
            source.fill(weights_for<typename Fixed::maker>(Fixed::value),
                        Fixed::value.chosen.layout, Fixed::needs.tag, to);
          return fit;
        });
    // GCC would skip a call whose result is not used.
    if (!result.ok() && require("convkit: packed() is refused because", result.message()))
      image.slack = 0;
    return image;
  }

 protected:
  [[nodiscard]] CONVKIT_INLINE static constexpr const plan_facts& facts() {
    return Fixed::value.facts;
  }

  static status pack_with(const pack_arguments<T>& given, packed_weights to) {
    return pack_call<T, Out>{given}.into(Fixed::value, to, [&](const auto& source) {
      return pack_for<typename Fixed::maker>(source, Fixed::value, to);
    });
  }
};

// What `run` will expect of weights that were packed elsewhere.
template <class Fixed, class T, class Out>
constexpr std::uint32_t packed_tag(const fixed_packing<Fixed, T, Out>& /*plan*/) {
  return Fixed::needs.tag;
}

CONVKIT_END_DETAIL
