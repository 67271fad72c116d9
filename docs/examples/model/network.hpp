// A small interpreter for the model folders that docs/getting-started.md describes. It leaves the
// convolutions to its caller.
#pragma once

#include <convkit/core/layer.hpp>
#include <convkit/core/quantization.hpp>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "csv.hpp"
#include "npy.hpp"

namespace example {

struct convolution_spec {
  convkit::layer layer;
  const tensor& weights;
  const tensor& bias;
  convkit::quantization scales;  // For int8 weights.
};

using operation = std::function<tensor(const tensor& input)>;
using convolution_maker = std::function<operation(const convolution_spec&)>;

class network {
 public:
  network(std::string folder, convolution_maker make);

  [[nodiscard]] const std::vector<csv_row>& operators() const { return operators_; }
  [[nodiscard]] tensor read(const std::string& name) const {
    return read_npy(folder_ + "/" + name + ".npy");
  }

  // Runs one operator. A convolution is planned and packed the first time.
  tensor apply(std::size_t index, const tensor& input, const tensor& second = {});
  // Runs all the operators before the softmax.
  tensor logits(const tensor& input);

 private:
  [[nodiscard]] operation plan_convolution(const csv_row& op, const tensor& input) const;

  std::string folder_;
  convolution_maker make_;
  std::vector<csv_row> operators_;
  std::map<std::size_t, operation> convolutions_;
};

// Entry `index` of a batch.
tensor slice(const tensor& batch, int index);

// Whether int8 values are equal, or floats within tolerance * (1 + |expected|).
bool matches(const tensor& actual, const tensor& expected, double tolerance);

}  // namespace example
