// convkit's side of the feature benchmark. It is compiled once for each CONVKIT_NUMBER.
#include <convkit/convkit.hpp>

#include "../shared/check.hpp"
#include "../shared/scales.hpp"
#include "features.hpp"

#ifndef CONVKIT_NUMBER
#define CONVKIT_NUMBER float
#endif

namespace {

using bench::check;

template <class T, class Policy>
bench::prepared prepare(const convkit::layer& layer, const bench::variation& how) {
  using weight = std::conditional_t<std::is_same_v<T, std::int16_t>, std::int8_t, T>;
  convkit::convolution<T, Policy> conv{layer, how.options};
  check(conv.validate());
  if (how.packed_width != 0) {
    const convkit::convolution<T, Policy> first{
        layer.input(1, 1, how.packed_width, convkit::detail::access::fields(layer).channels)};
    conv = first.resized(1, 1, conv.output_shape().width);
  }

  struct buffers {
    bench::tensor<weight> weights;
    bench::tensor<T> input, residual, output;
    bench::tensor<char> packed, scratch;
  };
  const auto b = std::make_shared<buffers>(
      buffers{bench::noise<weight>(conv.weights_size()), bench::noise<T>(conv.input_size()),
              bench::noise<T>(how.has_residual ? conv.output_size() : 0),
              bench::tensor<T>(conv.output_size()), bench::tensor<char>(conv.packed_bytes()),
              bench::tensor<char>(conv.workspace_bytes())});
  const convkit::packed_weights packed{b->packed.data(), b->packed.size()};
  if constexpr (std::is_integral_v<T>) {
    const auto scales = bench::scales_with<T>(how.has_weight_zero_points, how.has_residual);
    check(
        conv.pack(b->weights, {}, how.has_ratio_near_one ? scales.weights(0.9F) : scales, packed));
  } else {
    check(conv.pack(b->weights, {}, packed));
  }
  return {[=] {
            check(conv.run(b->input, packed, b->output, {b->scratch.data(), b->scratch.size()},
                           b->residual));
          },
          conv.name(), [=] { return bench::tensor<float>(b->output.begin(), b->output.end()); }};
}

}  // namespace

template <class T>
bench::prepared bench::with_convkit(const convkit::layer& layer, const variation& how) {
  if constexpr (!std::is_integral_v<T>) {
    if (how.is_direct || sizeof(T) == 2) return prepare<T, convkit::direct<3, 1>>(layer, how);
  }
  if constexpr (std::is_same_v<T, convkit::bfloat16>) {
    return {};
  } else {
    return prepare<T, convkit::automatic>(layer, how);
  }
}

template bench::prepared bench::with_convkit<CONVKIT_NUMBER>(const convkit::layer&,
                                                             const variation&);
