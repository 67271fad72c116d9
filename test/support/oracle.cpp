#include "oracle.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace test {
namespace {

using int64 = std::int64_t;

bool is_clamp(const problem& p) { return p.activation <= function::clamp; }

double largest(const std::vector<double>& values) {
  double most = 0;
  for (const double value : values) most = std::max(most, std::abs(value));
  return most;
}

template <class T>
T of_filter(const std::vector<T>& values, std::size_t filter) {
  return values[values.size() == 1 ? 0 : filter];
}

double sum_at(const problem& p, const sample& values, int n, int y, int x, int filter) {
  const int depth = p.channels / p.groups;
  const double* weight = values.weights.data() + std::ptrdiff_t{filter} * p.terms();
  double sum = 0;
  for (int ky = 0; ky < p.y.kernel; ++ky) {
    for (int kx = 0; kx < p.x.kernel; ++kx, weight += depth) {
      const int row = y * p.y.stride - p.y.before + ky * p.y.dilation;
      const int column = x * p.x.stride - p.x.before + kx * p.x.dilation;
      if (row < 0 || row >= p.y.input || column < 0 || column >= p.x.input) continue;
      const int first = ((n * p.y.input + row) * p.x.input + column) * p.channels +
                        filter / (p.filters / p.groups) * depth;
      const double* input = values.input.data() + first;
      for (int c = 0; c < depth; ++c) sum += (input[c] - values.input_steps.zero_point) * weight[c];
    }
  }
  return sum;
}

interval real_output(const subject& s, const problem& p, double sum, double error) {
  const bool is_root = p.activation == function::sqrt;
  const auto at = [&](double x) { return activate(p, is_root ? std::max(x, 0.0) : x); };
  // The extremes lie at the ends, at the kink at zero, or at the minimum of hard swish or SiLU.
  double low = at(sum);
  double high = low;
  for (const double x : {sum - error, sum + error, 0.0, -1.5, -1.2784645}) {
    low = std::min(low, at(std::clamp(x, sum - error, sum + error)));
    high = std::max(high, at(std::clamp(x, sum - error, sum + error)));
  }
  const double size = std::max(std::abs(low), std::abs(high));
  const double slack =
      (is_clamp(p) ? 0 : 1e-6 * size + 3e-7) + (s.output.bytes == 2 ? size * 0x1p-11 + 0x1p-25 : 0);
  if (is_root && sum + error < 0) return {1, 0, true};
  return {low - slack, high + slack, is_root && sum - error < 0};
}

// Either neighbour will do for a value that is all but a tie, unless it is exactly one.
interval nearest(double value, double (*round)(double), double offset, double low, double high) {
  const double doubt = value * 2 == std::floor(value * 2) ? 0 : 1e-7;
  return {std::clamp(round(value - doubt) + offset, low, high),
          std::clamp(round(value + doubt) + offset, low, high)};
}

double round_ties_up(double x) { return std::floor(x + 0.5); }
double round_ties_away(double x) { return std::round(x); }

// Integers have no NaN, so the root of a negative number is zero.
double activate_finite(const problem& p, double x) {
  return p.activation == function::sqrt && x < 0 ? 0 : activate(p, x);
}

interval fixed_output(const subject& s, const problem& p, double sum, double residual) {
  const double one = std::ldexp(1, s.output.fraction);
  const double high = s.output.highest();
  const double rounded = round_ties_up(std::ldexp(sum, s.output.fraction - 2 * s.input.fraction));
  const double before = std::clamp(rounded + residual, -high - 1, high);
  return nearest(activate_finite(p, before / one) * one, round_ties_up, 0, -high - 1, high);
}

// TensorFlow Lite's reference arithmetic, with a left shift that saturates.
int64 requantize(int64 sum, int64 multiplier, int shift) {
  const int64 shifted =
      std::clamp<int64>(sum * (int64{1} << std::max(shift, 0)), INT32_MIN, INT32_MAX);
  const int64 high = (shifted * multiplier + (1 << 30)) >> 31;
  const int right = std::max(-shift, 0);
  return (high < 0 ? -1 : 1) * ((std::abs(high) + (int64{1} << right >> 1)) >> right);
}

int64 requantize_by(int64 sum, double ratio) {
  int shift = 0;
  int64 multiplier = std::llround(std::ldexp(std::frexp(ratio, &shift), 31));
  if (multiplier == int64{1} << 31) {
    multiplier /= 2;
    ++shift;
  }
  return shift < -31 ? 0 : requantize(sum, multiplier, std::min(shift, 31));
}

interval int8_output(const problem& p, const sample& v, double sum, std::size_t filter) {
  const affine first = is_clamp(p) ? v.output_steps : v.preactivation_steps;
  const auto whole = static_cast<int64>(sum);
  const int64 scaled =
      v.multipliers.empty()
          ? requantize_by(whole, double{v.input_steps.scale} *
                                     double{of_filter(v.weight_scales, filter)} /
                                     double{first.scale})
          : requantize(whole, of_filter(v.multipliers, filter), of_filter(v.shifts, filter));
  const double value = std::clamp(static_cast<double>(scaled) + first.zero_point, -128.0, 127.0);
  if (!is_clamp(p)) {
    const double real = activate_finite(p, double{first.scale} * (value - first.zero_point));
    return nearest(real / double{v.output_steps.scale}, round_ties_away, v.output_steps.zero_point,
                   v.low, v.high);
  }
  const auto bound = [&](double extreme) {
    return double{std::round(static_cast<float>(activate(p, extreme)) / first.scale)} +
           first.zero_point;
  };
  const double result =
      std::clamp<double>(std::clamp(value, bound(-1e20), bound(1e20)), v.low, v.high);
  return {result, result};
}

}  // namespace

convkit::quantization sample::quantization() const {
  const auto q = convkit::quantization{}
                     .input(input_steps.scale, input_steps.zero_point)
                     .output(output_steps.scale, output_steps.zero_point)
                     .preactivation(preactivation_steps.scale, preactivation_steps.zero_point)
                     .output_range(low, high);
  return multipliers.empty() ? q.weights(weight_scales) : q.multipliers(multipliers, shifts);
}

double activate(const problem& p, double x) {
  const double a = p.a;
  const double b = p.b;
  switch (p.activation) {
    case function::none: return x;
    case function::relu: return std::max(x, 0.0);
    case function::relu6: return std::clamp(x, 0.0, 6.0);
    case function::clamp: return std::clamp(x, a, b);
    case function::leaky_relu: return x < 0 ? a * x : x;
    case function::logistic: return 1 / (1 + std::exp(std::min(-x, 700.0)));
    case function::tanh: return std::tanh(x);
    case function::soft_relu: return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    case function::abs: return std::abs(x);
    case function::square: return x * x;
    case function::sqrt: return std::sqrt(x);
    case function::linear: return a * x + b;
    case function::hard_swish: return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case function::silu: return x / (1 + std::exp(std::min(-x, 700.0)));
  }
  return x;
}

std::vector<double> exact_sums(const subject& s, const problem& p, const sample& values) {
  const tensor output = p.output();
  std::vector<double> sums;
  sums.reserve(output.count());
  for (int pixel = 0; pixel < output.batch * output.height * output.width; ++pixel) {
    for (int f = 0; f < p.filters; ++f) {
      const double bias = values.bias.empty() ? 0 : values.bias[static_cast<std::size_t>(f)];
      sums.push_back(bias * (1 << s.bias.fraction) +
                     sum_at(p, values, pixel / output.width / output.height,
                            pixel / output.width % output.height, pixel % output.width, f));
    }
  }
  return sums;
}

double error_scale(const problem& p, const sample& values) {
  return largest(values.input) * largest(values.weights) * std::sqrt(p.terms()) +
         largest(values.bias);
}

std::vector<interval> expected_outputs(const subject& s, const problem& p, const sample& values,
                                       double tolerance) {
  const double error = tolerance * error_scale(p, values) + 0x1p-24 * largest(values.residual);
  std::vector<interval> outputs;
  for (const double sum : exact_sums(s, p, values)) {
    const double residual = values.residual.empty() ? 0 : values.residual[outputs.size()];
    if (s.output.kind == number_kind::real) {
      outputs.push_back(real_output(s, p, sum + residual, error));
    } else if (s.output.kind == number_kind::fixed_point) {
      outputs.push_back(fixed_output(s, p, sum, residual));
    } else if (s.output.bytes == 1) {
      outputs.push_back(
          int8_output(p, values, sum, outputs.size() % static_cast<std::size_t>(p.filters)));
    } else {
      const double value = std::clamp<double>(activate(p, sum + residual), INT32_MIN, INT32_MAX);
      outputs.push_back({value, value});
    }
  }
  return outputs;
}

}  // namespace test
