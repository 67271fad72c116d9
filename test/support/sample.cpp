#include "sample.hpp"

#include <algorithm>
#include <cmath>

namespace test {
namespace {

// 128 for uint8, and otherwise zero.
int middle_of(const number_type& type) { return type.is_unsigned() ? 128 : 0; }

// Integers lie within `reach` of the middle of their range.
std::vector<double> random_values(dice& d, const number_type& type, std::size_t count,
                                  double reach) {
  const double lowest = type.lowest();
  const double highest = type.highest();
  std::vector<double> values(count);
  for (double& value : values) {
    value = type.kind == number_kind::real
                ? type.rounded(d.real())
                : std::clamp(std::floor(d.real() * reach) + middle_of(type), lowest, highest);
  }
  return values;
}

double half_range(const number_type& type) { return (type.highest() - type.lowest() + 1) / 2; }

// `scale` is that of 8 bits, so that both widths span the same real values.
affine random_steps(dice& d, const subject& s, float scale) {
  if (s.is_16x8()) return {scale / 256, 0};
  return {scale,
          middle_of(s.input) + d.pick({0, -128, 127, d.between(-128, 127), d.between(-20, 20)})};
}

void add_weight_zero_points(dice& d, const number_type& type, const problem& p, sample& v) {
  if (type.is_unsigned() ? d.one_in(8) : !d.one_in(4)) return;
  const int reach = d.pick({3, 20, 200});
  for (int f = d.one_in(2) ? 1 : p.filters; f > 0; --f) {
    v.weight_zero_points.push_back(middle_of(type) +
                                   std::clamp(d.between(-reach, reach), -128, 127));
  }
}

// Moves the values to within a sixteenth of the range of one end.
void crowd(dice& d, const number_type& type, std::vector<double>& values) {
  const double end = d.one_in(2) ? type.lowest() : type.highest();
  for (double& value : values) value = end - std::copysign(std::floor(std::abs(value) / 8), end);
}

// Now and then, takes 16x8 sums beyond 32 bits. Returns about the largest sum if so, or else zero.
double enlarge_sums(dice& d, const subject& s, const problem& p, sample& v) {
  double largest = 0;
  if (d.one_in(6)) {
    crowd(d, s.input, v.input);
    crowd(d, v.weight_type(s), v.weights);
    largest = 0x1p22 * p.terms();
  }
  if (d.one_in(6)) {
    const double reach = v.has_int32_bias ? 0x1p31 : d.pick({0x1p31, 0x1p38, 0x1p46, 0x1p63});
    v.bias = random_values(d, v.bias_type(s), v.bias.size(), 1.5 * reach);
    largest += reach;
  }
  return largest;
}

void add_scales(dice& d, const problem& p, double largest_sum, sample& v) {
  const double usual =
      largest_sum > 0 ? std::max(1e4 / largest_sum, 0x1p-30) : 0.01 / std::sqrt(p.terms());
  const double boost = d.pick({1.0, 1.0, 1.0, 1.0, 1.0, 3e2, 1e9, 1e-9});
  const bool in_integers = d.one_in(4);
  // TensorFlow Lite defines no sum past 2^47. With a normalised multiplier, they all saturate.
  const int least = largest_sum > 0x1p47 ? 1 << 30 : 0;
  for (int f = d.one_in(3) ? 1 : p.filters; f > 0; --f) {
    const double ratio = usual * std::exp2(d.real()) * (d.one_in(3) ? boost : 1);
    v.weight_scales.push_back(static_cast<float>(ratio * 1.5));
    if (!in_integers) continue;
    // Round multipliers make ties common.
    v.multipliers.push_back(d.pick({1 << 30, 1 << 30, INT32_MAX, 0, d.between(least, INT32_MAX)}));
    v.shifts.push_back(std::clamp(std::ilogb(ratio) + 1, -31, 31));
  }
}

void add_table(dice& d, const number_type& type, sample& v) {
  for (const double value : random_values(d, type, 256, 128)) {
    if (type.is_unsigned()) {
      v.uint8_table.push_back(static_cast<std::uint8_t>(value));
    } else {
      v.int8_table.push_back(static_cast<std::int8_t>(value));
    }
  }
}

void add_quantization(dice& d, const subject& s, const problem& p, sample& v) {
  v.input_steps = random_steps(d, s, 0.02F);
  v.output_steps = random_steps(d, s, d.pick({0.03F, 0.0625F}));
  v.preactivation_steps = d.one_in(2) ? v.output_steps : random_steps(d, s, 0.05F);
  if (d.one_in(4)) {
    v.low = d.between(static_cast<int>(s.input.lowest()), middle_of(s.input));
    v.high = d.between(v.low, static_cast<int>(s.input.highest()));
  }
  if (!s.is_16x8()) add_weight_zero_points(d, v.weight_type(s), p, v);
  add_scales(d, p, s.is_16x8() ? enlarge_sums(d, s, p, v) : 0, v);
  if (s.output.bytes == 1 && d.one_in(8)) add_table(d, s.output, v);
}

}  // namespace

convkit::quantization sample::quantization() const {
  auto q = convkit::quantization{}
               .input(input_steps.scale, input_steps.zero_point)
               .output(output_steps.scale, output_steps.zero_point);
  if (preactivation_steps.scale != output_steps.scale ||
      preactivation_steps.zero_point != output_steps.zero_point) {
    q = q.preactivation(preactivation_steps.scale, preactivation_steps.zero_point);
  }
  if (residual_steps) q = q.residual(residual_steps->scale, residual_steps->zero_point);
  if (low != INT32_MIN) q = q.output_range(low, high);
  if (weight_zero_points.size() == 1) q = q.weight_zero_points(weight_zero_points[0]);
  if (weight_zero_points.size() > 1) q = q.weight_zero_points(weight_zero_points);
  if (!int8_table.empty()) q = q.table(int8_table);
  if (!uint8_table.empty()) q = q.table(uint8_table);
  return multipliers.empty() ? q.weights(weight_scales) : q.multipliers(multipliers, shifts);
}

sample random_sample(dice& d, const subject& s, const problem& p) {
  sample v;
  v.has_int8_weights = s.input.is_unsigned() && d.one_in(3);
  v.has_int32_bias = s.is_16x8() && d.one_in(2);
  const double full = half_range(s.input);
  const bool is_fixed = s.input.kind == number_kind::fixed_point;
  const double modest = std::max(2.0, 2 * (1 << s.input.fraction) / std::sqrt(p.terms()));
  v.input = random_values(d, s.input, p.input().count(), full);
  v.weights = random_values(d, v.weight_type(s), p.weight_count(),
                            is_fixed && !d.one_in(4) ? modest : half_range(v.weight_type(s)));
  if (!d.one_in(4)) {
    v.bias = random_values(d, v.bias_type(s), static_cast<std::size_t>(p.filters),
                           is_fixed ? full : 160 * full);
  }
  if (s.input.kind == number_kind::integer) add_quantization(d, s, p, v);
  if ((!s.has_quantized_output() || p.has_clamp()) && d.one_in(4)) add_residual(d, s, p, v);
  return v;
}

void add_residual(dice& d, const subject& s, const problem& p, sample& values) {
  values.residual = random_values(d, s.output, p.output().count(), 1.2 * half_range(s.output));
  if (!s.has_quantized_output()) return;
  values.residual_steps =
      random_steps(d, s, d.pick({1e-12F, 0.0007F, 0.013F, 0.03F, 0.0625F, 0.11F, 4e4F}));
  values.int8_table.clear();
  values.uint8_table.clear();
}

void add_wild_values(dice& d, const subject& s, const problem& p, sample& values) {
  const bool is_half = s.input.digits == 11;
  const bool is_one_pixel = !d.one_in(3);
  const double scale = is_half ? 0x1p-6 : is_one_pixel ? d.pick({1.0, 1.0, 0x1p-80, 0x1p40}) : 1;
  const int kept = d.pick({1, 1, 2, 10, INT32_MAX});
  for (double& x : values.input) x = d.one_in(kept) ? s.input.rounded(x * scale) : 0;
  for (auto* others : {&values.bias, &values.residual}) {
    for (double& x : *others) x = s.input.rounded(x * scale);
  }
  for (double& w : values.weights) w = d.one_in(16) ? 0 : w;

  double size = scale * (is_half ? 1e6 : d.pick({1e6, 1e6, 1e7, 1e20}));
  if (!assumes_finite_math()) size = d.pick<double>({size, size, INFINITY, NAN});
  const auto some_of = [&](int count, int most) {
    const int first = d.between(0, count - 1);
    return std::pair{first, std::min(first + d.between(1, most), count)};
  };
  const auto [top, bottom] = some_of(p.batch * p.z.input * p.y.input, is_one_pixel ? 1 : 6);
  const auto [left, right] = some_of(p.x.input, is_one_pixel ? 1 : 6);
  const auto [first, last] = some_of(p.channels, d.pick({1, p.channels}));
  const int negatives = d.pick({1, 2, INT32_MAX});
  for (int y = top; y < bottom; ++y) {
    for (int x = left; x < right; ++x) {
      for (int c = first; c < last; ++c) {
        values.wild.push_back(static_cast<std::size_t>((y * p.x.input + x) * p.channels + c));
        values.input[values.wild.back()] = s.input.rounded(d.one_in(negatives) ? -size : size);
      }
    }
  }
}

sample uniform_sample(const problem& p, double input, double weight) {
  sample v;
  v.input.assign(p.input().count(), input);
  v.weights.assign(p.weight_count(), weight);
  v.weight_scales = {1};
  return v;
}

}  // namespace test
