// What every contender is given, and what it must do. A layer runs at batch 1 with bias and ReLU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "../shared/layer_list.hpp"
#include "../shared/tensor.hpp"

namespace bench {

template <class T, class Bias>
struct operands {
  tensor<T> input;    // NHWC
  tensor<T> weights;  // OHWI
  tensor<Bias> bias;
};

// int8 activations are what follows a ReLU, with a scale of 1.
inline constexpr int zero_point = -128;

enum class precision { f32, f16, int8 };

struct data {
  layer shape;
  operands<float, float> f32;
  operands<std::int8_t, std::int32_t> int8;
  tensor<float> weight_scales;

  explicit data(layer l);

  // Whether a sample of the outputs agrees with a plain loop.
  [[nodiscard]] bool confirms(precision type, const std::vector<float>& output) const;
};

// The constructor does all the untimed work.
struct contender {
  virtual ~contender() = default;
  virtual void run() = 0;
  // NHWC, and for int8 without the zero point.
  virtual std::vector<float> output() = 0;

  std::size_t workspace_bytes = 0;
  std::string kernel = "-";
};

struct entry {
  std::string name;
  precision type;
  // Null if the contender does not take the layer.
  std::function<std::unique_ptr<contender>(const data&)> make;
};

template <class Contender>
std::unique_ptr<contender> make(const data& values) {
  return std::make_unique<Contender>(values);
}

template <class T>
std::vector<float> real_values(const tensor<T>& output) {
  std::vector<float> values(output.begin(), output.end());
  for (float& value : values) value -= sizeof(T) == 1 ? zero_point : 0;
  return values;
}

// Each file of contenders adds its own as the program starts.
std::vector<entry>& entries();
bool enter(const std::vector<entry>& more);

}  // namespace bench
