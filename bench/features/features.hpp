// What the files of the feature benchmark share.
#pragma once

#include <convkit/core/layer.hpp>
#include <convkit/core/options.hpp>
#include <memory>
#include <string>

#include "../shared/tensor.hpp"
#include "../shared/timing.hpp"

namespace bench {

// An ungrouped layer in NHWC, with the same stride and padding on each axis that has a kernel.
struct peer_layer {
  const char* name;
  bool is_transposed;
  int size[3], channels, filters, kernel[3], stride, pad;

  [[nodiscard]] int stride_of(int axis) const { return kernel[axis] > 1 ? stride : 1; }
  [[nodiscard]] int pad_of(int axis) const { return kernel[axis] > 1 ? pad : 0; }
  [[nodiscard]] int output(int axis) const {
    const int excess = kernel[axis] - 2 * pad_of(axis);
    return is_transposed ? (size[axis] - 1) * stride_of(axis) + excess : size[axis] - excess + 1;
  }
};

// The same for every call with one type and count.
template <class T>
tensor<T> noise(std::size_t count) {
  tensor<T> values(count);
  unsigned state = 1;
  for (T& value : values) {
    state = state * 1664525 + 1013904223;
    if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(state >> 16);
    } else {
      value = static_cast<T>(static_cast<float>(state >> 16) * 0x1p-15F - 1);
    }
  }
  return values;
}

// A layer that is ready to run on `noise`, with OHWI weights and no bias.
struct prepared {
  task run;
  std::string name;
  std::function<tensor<float>()> output = nullptr;
};

struct variation {
  convkit::options options{};
  bool has_residual = false;
  bool has_weight_zero_points = false;
  bool has_ratio_near_one = false;  // Of its sums to its outputs, by their scales.
  bool is_direct = false;           // With `direct<3,1>`, for real types.
  int packed_width = 0;             // If not zero, it packs at this width and resizes the plan.
};

// Each is defined in the file of its type.
template <class T>
prepared with_convkit(const convkit::layer& layer, const variation& how = {});

prepared with_onednn(const peer_layer& l);
prepared with_xnnpack(const peer_layer& l);

}  // namespace bench
