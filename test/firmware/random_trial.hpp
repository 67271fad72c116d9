// Run-time plans on random layers, against `reference`, on bare metal.
#pragma once

#include "trial.hpp"

namespace firmware {

inline std::uint32_t random_state = 1;

inline int between(int low, int high) {
  random_state = random_state * 1664525 + 1013904223;
  return low + static_cast<int>((random_state >> 8) % static_cast<std::uint32_t>(high - low + 1));
}

inline convkit::layer random_layer() {
  using namespace convkit;
  const int kind = between(0, 2);
  const int channels = kind == 0 ? 16 : between(1, 20);
  const int kernel = between(0, 1) == 0 ? 3 : between(1, 5);
  const int stride = between(0, 2) == 0 ? 2 : 1;
  const activation functions[] = {activation(), activation(),   relu(),
                                  relu(),       clamp(-40, 90), abs()};
  return convkit::layer{}
      .input(between(1, 2), between(1, 8), between(1, 8), channels)
      .filters(kind == 1 ? channels * (1 + between(0, 4) / 4) : between(1, 12), kernel,
               between(0, 3) > 0 ? kernel : between(1, 3))
      .groups(kind == 1 ? channels : 1)
      .stride(stride, stride)
      .dilation(1 + between(0, 4) / 4, 1 + between(0, 4) / 4)
      .pad(between(0, 2), between(0, 2), between(0, 2), between(0, 4))
      .layout(between(0, 4) == 0 ? nchw : nhwc)
      .activation(functions[between(0, 5)]);
}

inline convkit::layer random_kind(const convkit::layer& plain) {
  switch (between(0, 7)) {
    case 0: return plain.transposed();
    case 1: return plain.pad_mode(static_cast<convkit::padding_mode>(between(1, 3)));
    case 2: return plain.input(1, 3, 4, 5, 16).filters(16, 2, 3, 3).pad(1, 1, 1, 1, 1, 1);
    default: return plain;
  }
}

inline convkit::static_packed_weights<200000> packed;
inline convkit::static_workspace<20000> scratch;

// Whole numbers keep the real sums exact.
template <class T, class Policy>
class random_trial {
  static constexpr bool is_integer = std::is_integral_v<T>;
  static constexpr int middle = std::is_unsigned_v<T> ? 128 : 0;
  static constexpr std::size_t budget = sizeof scratch;
  using weight = std::conditional_t<std::is_same_v<T, std::int16_t>, std::int8_t, T>;
  using bias_type = typename convkit::convolution<T>::bias_type;

 public:
  // With `every_feature`: other kinds of layer, residuals, weight zero points and weights in place.
  static int failures(int rounds, bool every_feature, long stack_limit) {
    buffers b;
    int wrong = 0;
    long stack = 0;
    while (rounds > 0) {
      const convkit::layer l = every_feature ? random_kind(random_layer()) : random_layer();
      const bool in_place = every_feature && between(0, 3) == 0;
      const convkit::convolution<T, Policy> conv{
          l, convkit::options{}.max_workspace(budget).weights_in_place(in_place)};
      if (!conv.validate().ok() || conv.output_size() >= b.capacity) continue;
      --rounds;
      const bool adds = every_feature && between(0, 3) == 0 &&
                        convkit::detail::access::fields(l).activation.is_clamp();
      const convkit::quantization scales = random_quantization(every_feature, adds);
      const auto run = [&](const auto& plan, T(&output)[buffers::capacity]) {
        if constexpr (is_integer) {
          wrong += plan.pack(b.weights, b.bias, scales, packed).ok() ? 0 : 1;
        } else {
          wrong += plan.pack(b.weights, b.bias, packed).ok() ? 0 : 1;
        }
        const convkit::span<const T> residual{b.residual, adds ? b.capacity : 0};
        const long used = stack_bytes(
            [&] { wrong += plan.run(b.input, packed, output, scratch, residual).ok() ? 0 : 1; });
        stack = used > stack ? used : stack;
      };
      run(conv, b.outputs[0]);
      run(convkit::convolution<T, convkit::reference>{l}, b.outputs[1]);
      for (std::size_t i = 0; i <= conv.output_size(); ++i)
        wrong += b.outputs[0][i] == b.outputs[1][i] ? 0 : 1;
    }
    board::print(convkit::detail::number<T>::name, " at run time: ", stack, " bytes of stack, ",
                 wrong, " wrong\n");
    return wrong == 0 && stack < stack_limit ? 0 : 1;
  }

 private:
  struct buffers {
    static constexpr std::size_t capacity = 8000;
    inline static T input[2 * 64 * 20]{}, residual[capacity]{}, outputs[2][capacity]{};
    inline static weight weights[40 * 25 * 20]{};
    inline static bias_type bias[40]{};

    buffers() {
      fill(input);
      fill(residual);
      fill(weights);
      fill(bias);
    }
  };

  template <class Value, std::size_t Count>
  static void fill(Value (&values)[Count]) {
    for (Value& value : values) {
      if constexpr (is_integer) {
        value =
            static_cast<Value>(sizeof(Value) == 2 ? between(-32768, 32767) : between(-128, 127));
      } else {
        value = static_cast<Value>(static_cast<float>(between(-8, 7)));
      }
    }
  }

  // A coarse scale gives many ties and saturated outputs. The whole range has its own kernels,
  // which a range that is one short must not reach.
  static convkit::quantization random_quantization(bool has_weight_zero_points, bool adds) {
    const float scales[] = {1.5F, 0x1p-7F, 0x1p-7F, 0x1p-7F, 0x1p-10F, 0x1p-10F};
    auto result = convkit::quantization{}.input(1, 0).weights(scales[between(0, 5)]).output(1, 0);
    if (adds) result = result.residual(0.7F, middle);
    if (sizeof(T) > 1) return result;
    const int narrowed_end = between(0, 5);
    return result.zero_points(middle + between(-128, 127), middle + (between(0, 2) == 0 ? -128 : 7))
        .weight_zero_points(middle + (has_weight_zero_points ? between(-1, 1) * 9 : 0))
        .output_range(middle + (narrowed_end == 0 ? -127 : -128),
                      middle + (narrowed_end == 1 ? 126 : 127));
  }
};

}  // namespace firmware
