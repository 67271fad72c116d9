// The right answers, from a double-precision loop and the C library.
#pragma once

#include <cstdint>
#include <vector>

#include "subject.hpp"

namespace test {

struct affine {
  float scale = 1;
  int zero_point = 0;
};

// The values of one run: tensors in NHWC order and weights in OHWI, whatever the problem's layouts.
struct sample {
  std::vector<double> input, weights, bias, residual;
  // For int8. With multipliers and shifts, the weight scales are not used.
  affine input_steps, output_steps, preactivation_steps;
  std::vector<float> weight_scales;
  std::vector<std::int32_t> multipliers, shifts;
  int low = -128, high = 127;

  [[nodiscard]] convkit::quantization quantization() const;
};

// Every acceptable value of one output.
struct interval {
  double low, high;
  bool may_be_nan = false;
};

double activate(const problem& p, double x);

// The exact sums with their bias, before any rounding or activation.
std::vector<double> exact_sums(const subject& s, const problem& p, const sample& values);

// What the documented float error is relative to.
double error_scale(const problem& p, const sample& values);

// `tolerance` applies to real types, relative to error_scale.
std::vector<interval> expected_outputs(const subject& s, const problem& p, const sample& values,
                                       double tolerance);

}  // namespace test
