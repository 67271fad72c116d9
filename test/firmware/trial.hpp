// Runs a fixed layer on bare metal, checks it against a plain loop, and measures its stack.
#pragma once

#include <convkit/convkit.hpp>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "../../docs/examples/firmware/board.hpp"
#include "../../docs/examples/firmware/stack.hpp"

namespace firmware {

// A layer in the columns of bench/data/layers.csv.
struct shape {
  int h, w, cin, cout, kh, kw, stride, top, left, bottom, right, dilation, groups;
};

constexpr convkit::layer layer_of(const shape& s) {
  return convkit::layer{}
      .input(1, s.h, s.w, s.cin)
      .filters(s.cout, s.kh, s.kw)
      .stride(s.stride, s.stride)
      .dilation(s.dilation, s.dilation)
      .groups(s.groups)
      .pad(s.top, s.left, s.bottom, s.right)
      .weight_layout(s.groups > 1 ? convkit::hwio : convkit::ohwi)
      .activation(convkit::relu());
}

template <const shape& Shape>
inline constexpr convkit::layer layer = layer_of(Shape);

// The values are small whole numbers, so the exact sums fit every type.
template <class T, const shape& Shape, class Plan>
class trial {
  static constexpr Plan plan{};
  static constexpr bool is_int8 = std::is_same_v<T, std::int8_t>;
  static constexpr int range = is_int8 ? 256 : 16;
  static constexpr int depth = Shape.cin / Shape.groups;

 public:
  static constexpr std::size_t workspace_bytes = plan.workspace_bytes();

  static bool prepare(int input_zero_point, int output_zero_point) {
    std::uint32_t state = 1;
    const auto fill = [&](auto& values) {
      for (auto& value : values) {
        state = state * 1664525 + 1013904223;
        const int centred = static_cast<int>(state >> 24) % range - range / 2;
        value = static_cast<std::decay_t<decltype(value)>>(centred);
      }
    };
    fill(input);
    fill(weights);
    fill(bias);
    zero_points[0] = is_int8 ? input_zero_point : 0;
    zero_points[1] = output_zero_point;
    if constexpr (is_int8) {
      const std::int32_t multiplier[] = {3 << 29};
      const std::int32_t shift[] = {-9};
      const auto scales = convkit::quantization{}
                              .multipliers(multiplier, shift)
                              .zero_points(input_zero_point, output_zero_point);
      return plan.pack(weights, bias, scales, packed).ok();
    } else {
      return plan.pack(weights, bias, packed).ok();
    }
  }

  // Plain sums of it are still exact.
  static void add_wild_value() { input[plan.input_size() / 2] = 1 << 20; }

  __attribute__((noinline)) static bool run() {
    return plan.run(input, packed, output, scratch).ok();
  }

  static bool is_right() {
    constexpr convkit::shape out = plan.output_shape();
    for (int i = 0; i < out.height * out.width * out.channels; ++i) {
      const std::int32_t sum =
          sum_at(i / out.channels / out.width, i / out.channels % out.width, i % out.channels);
      const std::int32_t positive = sum < 0 ? 0 : sum;
      if constexpr (is_int8) {
        const std::int32_t scaled = ((positive * 3 + 2) / 4 + 256) / 512 + zero_points[1];
        if (output[i] != (scaled > 127 ? 127 : scaled)) return false;
      } else {
        const float error = output[i] - static_cast<float>(positive);
        if (!(error * error < 1e-10F * 64 * 64 * Shape.kh * Shape.kw * depth)) return false;
      }
    }
    return true;
  }

 private:
  static std::int32_t sum_at(int y, int x, int filter) {
    auto sum = static_cast<std::int32_t>(bias[filter]);
    for (int tap = 0; tap < Shape.kh * Shape.kw; ++tap) {
      const int row = y * Shape.stride + tap / Shape.kw * Shape.dilation - Shape.top;
      const int column = x * Shape.stride + tap % Shape.kw * Shape.dilation - Shape.left;
      if (row < 0 || row >= Shape.h || column < 0 || column >= Shape.w) continue;
      const int pixel =
          (row * Shape.w + column) * Shape.cin + filter / (Shape.cout / Shape.groups) * depth;
      for (int c = 0; c < depth; ++c) {
        sum += (static_cast<std::int32_t>(input[pixel + c]) - zero_points[0]) *
               static_cast<std::int32_t>(
                   weights[Shape.groups > 1 ? (tap * depth + c) * Shape.cout + filter
                                            : (filter * Shape.kh * Shape.kw + tap) * depth + c]);
      }
    }
    return sum;
  }

  inline static T input[plan.input_size()], weights[plan.weights_size()],
      output[plan.output_size()];
  inline static typename Plan::bias_type bias[Shape.cout];
  inline static int zero_points[2];
  inline static convkit::static_packed_weights<plan.packed_bytes()> packed;
  inline static convkit::static_workspace<workspace_bytes> scratch;
};

}  // namespace firmware
