#include "contender.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "../shared/plain_output.hpp"

namespace bench {
namespace {

template <class T, class Bias>
double sum_at(const layer& l, const operands<T, Bias>& in, int index) {
  return plain_output(l, in.input.data(), sizeof(T) == 1 ? zero_point : 0, in.weights.data(),
                      in.bias.data(), index);
}

}  // namespace

data::data(layer l) : shape(std::move(l)) {
  std::minstd_rand random(1);
  const auto fill = [&](auto& values, int count, float low, float high) {
    values.resize(size(count));
    for (auto& x : values) {
      x = static_cast<std::decay_t<decltype(x)>>(low + (high - low) * static_cast<float>(random()) *
                                                           0x1p-31F);
    }
  };
  const float gain = 1 / std::sqrt(static_cast<float>(shape.filter_size()));
  fill(f32.input, shape.input_size(), -1, 1);
  fill(f32.weights, shape.cout * shape.filter_size(), -gain, gain);
  fill(f32.bias, shape.cout, -0.1F, 0.1F);
  fill(int8.input, shape.input_size(), -128, 127);
  fill(int8.weights, shape.cout * shape.filter_size(), -127, 127);
  fill(int8.bias, shape.cout, -1000, 1000);
  fill(weight_scales, shape.cout, gain / 256, gain / 128);
}

bool data::confirms(precision type, const std::vector<float>& output) const {
  if (output.size() != size(shape.output_size())) return false;
  const double tolerance = type == precision::int8 ? 1.01 : type == precision::f16 ? 5e-2 : 1e-4;
  std::minstd_rand random(2);
  for (int sample = 0; sample < 1000; ++sample) {
    const int index = static_cast<int>(random() % output.size());
    const double expected =
        type == precision::int8
            ? std::min(sum_at(shape, int8, index) * weight_scales[size(index % shape.cout)], 255.0)
            : sum_at(shape, f32, index);
    if (!(std::abs(output[size(index)] - expected) <= tolerance)) return false;
  }
  return true;
}

std::vector<entry>& entries() {
  static std::vector<entry> all;
  return all;
}

bool enter(const std::vector<entry>& more) {
  entries().insert(entries().end(), more.begin(), more.end());
  return true;
}

}  // namespace bench
