// The right answers, from a double-precision loop and the C library.
#pragma once

#include <vector>

#include "sample.hpp"

namespace test {

// Every acceptable value of one output.
struct interval {
  double low, high;
  bool may_be_nan = false;
};

double activate(const problem& p, double x);

// The documented relative error of a float activation.
double activation_error(const problem& p);

// The exact sums with their bias, before any rounding or activation.
std::vector<double> exact_sums(const subject& s, const problem& p, const sample& values);

// What the documented float error is relative to.
double error_scale(const problem& p, const sample& values);

// `tolerance` applies to real types, relative to error_scale.
std::vector<interval> expected_outputs(const subject& s, const problem& p, const sample& values,
                                       double tolerance);

}  // namespace test
