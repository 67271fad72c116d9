#include "oracle.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace test {
namespace {

using int64 = std::int64_t;

double largest(const std::vector<double>& values) {
  double most = 0;
  for (const double value : values) most = std::max(most, std::abs(value));
  return most;
}

template <class T>
T of_filter(const std::vector<T>& values, std::size_t filter) {
  return values[values.size() == 1 ? 0 : filter];
}

// The input coordinate that an output reads with a tap, or -1 for none.
int source(const problem& p, const dimension& a, int output, int tap) {
  if (p.transposed) {
    const int spread = output + a.before - tap * a.dilation;
    const bool is_hit = spread >= 0 && spread % a.stride == 0 && spread / a.stride < a.input;
    return is_hit ? spread / a.stride : -1;
  }
  const int at = output * a.stride - a.before + tap * a.dilation;
  const int last = a.input - 1;
  switch (p.pad_mode) {
    case convkit::zeros: break;
    case convkit::reflect: return last - std::abs(last - std::abs(at));
    case convkit::replicate: return std::clamp(at, 0, last);
    case convkit::circular: return (at + a.before * a.input) % a.input;
  }
  return at >= 0 && at <= last ? at : -1;
}

struct reading {
  std::ptrdiff_t tap, input;
};

// For each output along a dimension, the taps that meet an input.
std::vector<std::vector<reading>> readings(const problem& p, const dimension& a) {
  std::vector<std::vector<reading>> all;
  for (int output = 0; output < p.outputs(a); ++output) {
    all.emplace_back();
    for (int tap = 0; tap < a.kernel; ++tap) {
      if (const int at = source(p, a, output, tap); at >= 0) all.back().push_back({tap, at});
    }
  }
  return all;
}

// The taps of one output, and the pixels of the whole batch that they meet.
std::vector<reading> window_of(const problem& p, std::ptrdiff_t image,
                               const std::vector<reading>& slices, const std::vector<reading>& rows,
                               const std::vector<reading>& columns) {
  std::vector<reading> window;
  window.reserve(slices.size() * rows.size() * columns.size());
  for (const reading& z : slices) {
    for (const reading& y : rows) {
      for (const reading& x : columns) {
        window.push_back(
            {(z.tap * p.y.kernel + y.tap) * p.x.kernel + x.tap,
             ((image * p.z.input + z.input) * p.y.input + y.input) * p.x.input + x.input});
      }
    }
  }
  return window;
}

// Each run of `length` values less its zero point.
template <class T>
std::vector<double> centred(std::vector<double> values, const std::vector<T>& zero_points,
                            std::size_t length) {
  for (std::size_t i = 0; i < values.size() && !zero_points.empty(); ++i)
    values[i] -= of_filter(zero_points, i / length);
  return values;
}

double sum_of(const problem& p, const double* inputs, const double* weights,
              const std::vector<reading>& window) {
  const int depth = p.channels / p.groups;
  double sum = 0;
  for (const reading& r : window) {
    const double* const input = inputs + r.input * p.channels;
    const double* const weight = weights + r.tap * depth;
    for (int c = 0; c < depth; ++c) sum += input[c] * weight[c];
  }
  return sum;
}

interval real_output(const subject& s, const problem& p, double sum, double error) {
  const bool is_root = p.activation == function::sqrt;
  const auto at = [&](double x) { return activate(p, is_root ? std::max(x, 0.0) : x); };
  // The extremes lie at the ends, at the kink at zero, or at the minimum of hard swish, SiLU,
  // either GELU or Mish.
  double low = at(sum);
  double high = low;
  for (const double x :
       {sum - error, sum + error, 0.0, -1.5, -1.2784645, -0.7517915, -0.7524614, -1.1924312}) {
    if (x < sum - error || x > sum + error) continue;
    const double value = at(x);
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const double size = std::max(std::abs(low), std::abs(high));
  const double slack = (p.has_clamp() ? 0 : activation_error(p) * size + 3e-7) +
                       (s.output.bytes < 4 ? std::ldexp(size, -s.output.digits) + 0x1p-25 : 0);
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

// Stands for value * 2^(shift - 31).
struct multiplier {
  int64 value;
  int shift;
};

multiplier multiplier_for(double ratio) {
  int shift = 0;
  int64 value = std::llround(std::ldexp(std::frexp(ratio, &shift), 31));
  if (value == int64{1} << 31) {
    value /= 2;
    ++shift;
  }
  return shift < -31 ? multiplier{0, 0} : multiplier{value, std::min(shift, 31)};
}

// TensorFlow Lite's reference arithmetic, with a sum and a left shift that saturate.
double round_twice(double sum, multiplier m) {
  const auto shifted = static_cast<int64>(
      std::clamp<double>(std::ldexp(sum, std::max(m.shift, 0)), INT32_MIN, INT32_MAX));
  const int64 high = (shifted * m.value + (1 << 30)) >> 31;
  return round_ties_away(std::ldexp(static_cast<double>(high), std::min(m.shift, 0)));
}

// Its arithmetic for 64-bit sums, which keeps 15 bits of the multiplier.
double round_once(double sum, multiplier m) {
  const int64 reduced = std::min<int64>((m.value + 0x8000) / 0x10000, 0x7fff);
  const int right = 15 - m.shift;
  if (right <= 0 || std::abs(sum) > 0x1p47)
    return round_ties_up(std::ldexp(sum * static_cast<double>(reduced), -right));
  return static_cast<double>((static_cast<int64>(sum) * reduced + (int64{1} << (right - 1))) >>
                             right);
}

// The stored value of a sum in the quantisation `to`.
double requantized(const subject& s, const sample& v, double sum, std::size_t filter, affine to) {
  multiplier m{};
  if (v.multipliers.empty()) {
    double product = double{v.input_steps.scale} * double{of_filter(v.weight_scales, filter)};
    if (s.input.is_unsigned() && !v.has_int8_weights && v.weight_scales.size() == 1)
      product = static_cast<float>(product);
    m = multiplier_for(product / double{to.scale});
  } else {
    m = {of_filter(v.multipliers, filter), of_filter(v.shifts, filter)};
  }
  const double steps = s.is_16x8() && !v.has_int32_bias ? round_once(sum, m) : round_twice(sum, m);
  return std::clamp(steps + to.zero_point, s.output.lowest(), s.output.highest());
}

// TensorFlow Lite's ADD, before its clamp.
double added(const subject& s, double a, affine of_a, double b, affine of_b, affine to) {
  const double headroom = s.is_16x8() ? 0x1p15 : 0x1p20;
  const double common = 2 * double{std::max(of_a.scale, of_b.scale)};
  const auto aligned = [&](double value, affine from) {
    return round_twice((value - from.zero_point) * headroom,
                       multiplier_for(double{from.scale} / common));
  };
  return round_twice(aligned(a, of_a) + aligned(b, of_b),
                     multiplier_for(common / (headroom * double{to.scale}))) +
         to.zero_point;
}

interval quantized_output(const subject& s, const problem& p, const sample& v, double sum,
                          double residual, std::size_t filter) {
  const affine last = v.output_steps;
  const bool is_direct = p.has_clamp() && !v.has_table() && !v.residual_steps;
  const affine first = is_direct ? last : v.preactivation_steps;
  const double low = std::max<double>(v.low, s.output.lowest());
  const double high = std::min<double>(v.high, s.output.highest());
  double value = requantized(s, v, sum, filter, first);
  if (v.has_table()) {
    const auto entry = static_cast<std::size_t>(value - s.output.lowest());
    value = v.int8_table.empty() ? +v.uint8_table[entry] : +v.int8_table[entry];
  } else if (p.has_clamp()) {
    if (v.residual_steps) value = added(s, value, first, residual, *v.residual_steps, last);
    const auto bound = [&](double extreme) {
      return double{std::round(static_cast<float>(activate(p, extreme)) / last.scale)} +
             last.zero_point;
    };
    value = std::clamp(value, bound(-1e20), bound(1e20));
  } else {
    const double real = activate_finite(p, double{first.scale} * (value - first.zero_point));
    const double steps = real / double{last.scale};
    if (!s.is_16x8()) return nearest(steps, round_ties_away, last.zero_point, low, high);
    // With no table of exact values, 16x8 may land one step away.
    return {std::clamp(std::round(steps) - 1, low, high),
            std::clamp(std::round(steps) + 1, low, high)};
  }
  value = std::clamp(value, low, high);
  return {value, value};
}

double logistic(double x) { return 1 / (1 + std::exp(std::min(-x, 700.0))); }
double soft_relu(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

std::vector<interval> outputs_beside_wild_values(const subject& s, const problem& p,
                                                 const sample& values, double tolerance) {
  sample calm = values;
  sample marks;
  marks.input.assign(values.input.size(), 0);
  marks.weights.assign(values.weights.size(), 1);
  calm.wild.clear();
  for (const std::size_t i : values.wild) {
    calm.input[i] = 0;
    marks.input[i] = 1;
  }
  std::vector<interval> outputs = expected_outputs(s, p, calm, tolerance);
  const std::vector<double> held = exact_sums(s, p, marks);
  const std::vector<double> sums = exact_sums(s, p, values);
  const double error = tolerance * error_scale(p, values);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (held[i] == 0) continue;
    const double sum = sums[i] + (values.residual.empty() ? 0 : values.residual[i]);
    if (std::isfinite(sum)) {
      const interval e = real_output(s, p, sum, error);
      // A half may overflow.
      outputs[i] = {std::min(e.low, s.output.rounded(e.low)),
                    std::max(e.high, s.output.rounded(e.high))};
    } else {
      const double limit = s.output.rounded(activate(p, sum));
      outputs[i] = std::isnan(sum) ? interval{1, 0, true} : interval{limit, limit};
    }
  }
  return outputs;
}

}  // namespace

double activate(const problem& p, double x) {
  const double a = p.a;
  const double b = p.b;
  switch (p.activation) {
    case function::none: return x;
    case function::relu: return std::max(x, 0.0);
    case function::relu6: return std::clamp(x, 0.0, 6.0);
    case function::clamp: return std::clamp(x, a, b);
    case function::leaky_relu: return x < 0 ? a * x : x;
    case function::logistic: return logistic(x);
    case function::tanh: return std::tanh(x);
    case function::soft_relu: return soft_relu(x);
    case function::abs: return std::abs(x);
    case function::square: return x * x;
    case function::sqrt: return std::sqrt(x);
    case function::linear: return a * x + b;
    case function::hard_swish: return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case function::silu: return x * logistic(x);
    case function::gelu: return x * std::erfc(-x / std::sqrt(2.0)) / 2;
    // (1 + tanh(u)) / 2 is logistic(2 * u), which does not cancel.
    case function::gelu_tanh:
      return x * logistic(2 * std::sqrt(2 / std::acos(-1.0)) * (x + 0.044715 * x * x * x));
    case function::elu: return x < 0 ? a * std::expm1(x) : x;
    case function::mish: return x * std::tanh(soft_relu(x));
    case function::hard_sigmoid: return std::clamp(a * x + b, 0.0, 1.0);
  }
  return x;
}

double activation_error(const problem& p) {
  return p.activation == function::gelu || p.activation == function::gelu_tanh ? 1e-5 : 1e-6;
}

std::vector<double> exact_sums(const subject& s, const problem& p, const sample& values) {
  const auto slices = readings(p, p.z);
  const auto rows = readings(p, p.y);
  const auto columns = readings(p, p.x);
  const std::size_t area = rows.size() * columns.size();
  const std::size_t volume = slices.size() * area;
  const auto inputs = centred(values.input, std::vector{values.input_steps.zero_point}, 1);
  const auto weights =
      centred(values.weights, values.weight_zero_points, static_cast<std::size_t>(p.terms()));
  std::vector<double> sums;
  sums.reserve(p.output().count());
  for (std::size_t i = 0; i < static_cast<std::size_t>(p.batch) * volume; ++i) {
    const std::vector<reading> window =
        window_of(p, static_cast<std::ptrdiff_t>(i / volume), slices[i % volume / area],
                  rows[i % area / columns.size()], columns[i % columns.size()]);
    for (int f = 0; f < p.filters; ++f) {
      const double bias = values.bias.empty() ? 0 : values.bias[static_cast<std::size_t>(f)];
      const int first_channel = f / (p.filters / p.groups) * (p.channels / p.groups);
      sums.push_back(bias * (1 << s.bias.fraction) +
                     sum_of(p, inputs.data() + first_channel,
                            weights.data() + std::ptrdiff_t{f} * p.terms(), window));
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
  if (!values.wild.empty()) return outputs_beside_wild_values(s, p, values, tolerance);
  const double error = tolerance * error_scale(p, values) + 0x1p-24 * largest(values.residual);
  std::vector<interval> outputs;
  for (const double sum : exact_sums(s, p, values)) {
    const double residual = values.residual.empty() ? 0 : values.residual[outputs.size()];
    if (s.output.kind == number_kind::real) {
      outputs.push_back(real_output(s, p, sum + residual, error));
    } else if (s.output.kind == number_kind::fixed_point) {
      outputs.push_back(fixed_output(s, p, sum, residual));
    } else if (s.has_quantized_output()) {
      outputs.push_back(quantized_output(s, p, values, sum, residual,
                                         outputs.size() % static_cast<std::size_t>(p.filters)));
    } else {
      const double value = std::clamp<double>(activate(p, sum + residual), INT32_MIN, INT32_MAX);
      outputs.push_back({value, value});
    }
  }
  return outputs;
}

}  // namespace test
