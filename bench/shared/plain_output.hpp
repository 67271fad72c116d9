// The definition against which benchmarks check a sample of each contender's outputs.
#pragma once

#include <algorithm>

#include "layer_list.hpp"

namespace bench {

// Output `index` after ReLU, and before any scaling. Images are NHWC, and the weights OHWI.
template <class T, class Bias>
double plain_output(const layer& l, const T* input, int input_zero_point, const T* weights,
                    const Bias* bias, int index) {
  const int filter = index % l.cout;
  double sum = bias[filter];
  for (int tap = 0; tap < l.kh * l.kw; ++tap) {
    const int y = index / l.cout / l.out_w() * l.stride + tap / l.kw * l.dilation - l.pad_top;
    const int x = index / l.cout % l.out_w() * l.stride + tap % l.kw * l.dilation - l.pad_left;
    if (y < 0 || y >= l.h || x < 0 || x >= l.w) continue;
    const T* pixel = &input[(y * l.w + x) * l.cin + filter / l.group_cout() * l.group_cin()];
    const T* factors = &weights[filter * l.filter_size() + tap * l.group_cin()];
    for (int c = 0; c < l.group_cin(); ++c) sum += (1.0 * pixel[c] - input_zero_point) * factors[c];
  }
  return std::max(sum, 0.0);
}

}  // namespace bench
