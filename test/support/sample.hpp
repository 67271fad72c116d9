// The values that one run is given.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "subject.hpp"

namespace test {

struct affine {
  float scale = 1;
  int zero_point = 0;
};

// Tensors are in NHWC order and weights in OHWI, whatever the problem's layouts.
struct sample {
  std::vector<double> input, weights, bias, residual;
  // The inputs that may widen the error bound only of outputs whose windows hold them.
  std::vector<std::size_t> wild;

  // The rest is for quantised types. These two choose the second of the types that `pack` takes.
  bool has_int8_weights = false;  // Beside uint8 inputs.
  bool has_int32_bias = false;    // Beside int16 inputs.
  affine input_steps, output_steps, preactivation_steps;
  std::optional<affine> residual_steps;
  std::vector<float> weight_scales;  // Not used beside multipliers and shifts.
  std::vector<std::int32_t> weight_zero_points, multipliers, shifts;
  std::vector<std::int8_t> int8_table;
  std::vector<std::uint8_t> uint8_table;
  int low = INT32_MIN, high = INT32_MAX;  // Set both, or neither.

  [[nodiscard]] bool has_table() const { return !int8_table.empty() || !uint8_table.empty(); }
  [[nodiscard]] number_type weight_type(const subject& s) const {
    return s.is_16x8() || has_int8_weights ? type_of<std::int8_t>() : s.input;
  }
  [[nodiscard]] number_type bias_type(const subject& s) const {
    return has_int32_bias ? type_of<std::int32_t>() : s.bias;
  }
  // It borrows the sample's arrays.
  [[nodiscard]] convkit::quantization quantization() const;
};

// Values that fill the types' ranges, with scales that keep most integer outputs unsaturated.
sample random_sample(dice& d, const subject& s, const problem& p);

// Gives the sample a residual, in place of any table. A quantised output needs a clamp for it.
void add_residual(dice& d, const subject& s, const problem& p, sample& values);

// Puts NaNs, infinities or huge values into a real sample, whose other inputs may become sparse or
// change their scale. The problem's activation must be a clamp.
void add_wild_values(dice& d, const subject& s, const problem& p, sample& values);

// The same value throughout the input, and another throughout the weights, with unit scales.
sample uniform_sample(const problem& p, double input, double weight);

}  // namespace test
