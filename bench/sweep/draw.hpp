// Seeded, plausible layers, and their neighbours.
#pragma once

#include <convkit/core/layer.hpp>
#include <cstdint>
#include <initializer_list>

namespace sweep {

enum class fusion { clamp, curve, residual };

struct sample {
  int height, width, groups, channels, filters;  // The last two are of one group.
  int kernel_h, kernel_w, stride, dilation;
  bool is_planar, is_int8;
  fusion fused;

  [[nodiscard]] long long weights() const {
    return 1LL * groups * filters * channels * kernel_h * kernel_w;
  }
  [[nodiscard]] long long multiplies() const {
    return weights() * height * width / (height > 1 ? stride * stride : stride);
  }
  [[nodiscard]] long long elements() const {
    return 1LL * height * width * groups * (channels > filters ? channels : filters);
  }

  [[nodiscard]] convkit::layer layer() const {
    return convkit::layer{}
        .input(1, height, width, groups * channels)
        .filters(groups * filters, kernel_h, kernel_w)
        .groups(groups)
        .stride(height > 1 ? stride : 1, stride)
        .dilation(kernel_h > 1 ? dilation : 1, kernel_w > 1 ? dilation : 1)
        .pad_same()
        .layout(is_planar ? convkit::nchw : convkit::nhwc)
        .activation(fused == fusion::curve ? convkit::hard_swish() : convkit::relu());
  }

  // Each has at least as much work, or is this layer itself.
  static constexpr int neighbours = 3;
  [[nodiscard]] sample neighbour(int index) const {
    const auto rounder = [](int count) {
      return count < 4 ? 2 * count : count < 8 ? 8 : (count + 15) / 16 * 16;
    };
    const bool is_depthwise = groups > 1 && channels == 1;
    sample next = *this;
    if (index == 0) next.width += stride;
    if (index == 1)
      (is_depthwise ? next.groups : next.channels) = rounder(is_depthwise ? groups : channels);
    if (index == 2) next.filters = rounder(filters);
    return next;
  }
};

class drawer {
 public:
  sample next() {
    sample s{};
    s.width = any({1, 3, 4, 5, 7, 8, 10, 13, 14, 16, 20, 24, 28, 32, 33, 48, 56, 64, 96, 112});
    s.height = any({s.width, s.width, s.width, any({5, 12, 25, 49})});
    s.kernel_h = s.kernel_w = any({1, 1, 1, 3, 3, 3, 3, 3, 5, 5, 7, 2, 4});
    if (any({1, 0, 0, 0, 0}) == 1) {
      s.height = s.kernel_h = 1;
      s.width = any({16, 50, 64, 100, 256, 1000, 4000});
      s.kernel_w = any({1, 2, 3, 3, 5, 7, 9, 10, 16, 31});
    }
    s.stride = any({1, 1, 1, 2});
    s.dilation = s.stride > 1 ? 1 : any({1, 1, 1, 1, 1, 1, 1, 2, 4, 12});
    group(s);
    s.is_planar = any({1, 0, 0, 0}) == 1;
    s.is_int8 = any({1, 0}) == 1;
    s.fused = static_cast<fusion>(any({0, 0, 0, 0, 1, 2}));
    return s;
  }

 private:
  void group(sample& s) {
    const int kind =
        s.kernel_w > 1 ? any({0, 0, 0, 0, 0, 0, 1, 1, 1, 2}) : any({0, 0, 0, 0, 0, 0, 0, 2});
    s.groups = kind == 0 ? 1 : kind == 1 ? count() : any({2, 3, 4, 8, 32});
    s.channels = kind == 0 ? count() : kind == 1 ? 1 : any({2, 4, 8, 16, 24});
    s.filters = kind == 0   ? count()
                : kind == 1 ? any({1, 1, 1, 1, 1, 2, 4})
                            : s.channels * any({1, 1, 2});
  }

  int count() {
    return any(
        {1, 2, 3, 4, 6, 8, 8, 12, 16, 16, 20, 24, 32, 32, 40, 48, 64, 64, 72, 96, 128, 144, 256});
  }

  int any(std::initializer_list<int> values) {
    state_ = state_ * 1664525 + 1013904223;
    return values.begin()[(state_ >> 16) % values.size()];
  }

  std::uint32_t state_ = 1;
};

}  // namespace sweep
