#include "trial.hpp"

#include <algorithm>
#include <cmath>
#include <convkit/core/half.hpp>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <stdexcept>

namespace test {
namespace {

std::vector<double> random_values(dice& d, const number_type& type, std::size_t count,
                                  double reach) {
  std::vector<double> values(count);
  for (double& value : values) {
    value = type.kind == number_kind::real
                ? type.rounded(d.real())
                : std::clamp(std::floor(d.real() * reach), -type.highest() - 1, type.highest());
  }
  return values;
}

void add_quantization(dice& d, const problem& p, sample& v) {
  const auto steps = [&](float scale) {
    return affine{scale, d.pick({0, -128, 127, d.between(-128, 127), d.between(-20, 20)})};
  };
  v.input_steps = steps(0.02F);
  v.output_steps = steps(d.pick({0.03F, 0.0625F}));
  v.preactivation_steps = d.one_in(2) ? v.output_steps : steps(0.05F);
  if (d.one_in(4)) {
    v.low = d.between(-128, 0);
    v.high = d.between(v.low, 127);
  }
  const double usual = 0.01 / std::sqrt(p.terms());
  const double boost = d.pick({1.0, 1.0, 1.0, 1.0, 1.0, 3e2, 1e9, 1e-9});
  const bool in_integers = d.one_in(4);
  for (int f = d.one_in(3) ? 1 : p.filters; f > 0; --f) {
    const double ratio = usual * std::exp2(d.real()) * (d.one_in(3) ? boost : 1);
    v.weight_scales.push_back(static_cast<float>(ratio * 1.5));
    if (!in_integers) continue;
    // Round multipliers make ties common.
    v.multipliers.push_back(d.pick({1 << 30, 1 << 30, INT32_MAX, 0, d.between(0, INT32_MAX)}));
    v.shifts.push_back(std::clamp(std::ilogb(ratio) + 1, -31, 31));
  }
}

template <class Position>
void scatter(const std::vector<double>& values, const number_type& type, const guarded& to,
             Position position) {
  for (std::size_t i = 0; i < values.size(); ++i)
    type.store(to.data() + position(i) * type.bytes, values[i]);
}

// By its bits, which also works under -ffast-math.
bool is_nan(double value) { return convkit::detail::is_nan(static_cast<float>(value)); }

std::string compare(const std::vector<double>& actual, const std::vector<interval>& expected) {
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const interval e = expected[i];
    if (is_nan(actual[i]) ? e.may_be_nan : actual[i] >= e.low && actual[i] <= e.high) continue;
    char text[160];
    std::snprintf(text, sizeof text, "output %zu is %.9g, not in [%.9g, %.9g]", i, actual[i], e.low,
                  e.high);
    return text;
  }
  return {};
}

std::string check_facts(const plan_facts& facts, const problem& p, const budget& limits) {
  const tensor output = p.output();
  const convkit::shape shape = facts.output_shape;
  if (shape.batch != output.batch || shape.height != output.height || shape.width != output.width ||
      shape.channels != output.channels) {
    return "the output shape is wrong";
  }
  if (facts.input_size != p.input().extent() || facts.output_size != output.extent())
    return "a tensor's size is wrong";
  if (facts.workspace_bytes > limits.max_workspace.value_or(std::size_t{512} << 10))
    return "the workspace is over budget";
  return {};
}

// Runs the parts of a plan for several workers in a random order, in place on any residual.
std::string check_parts(const subject& s, const problem& p, const budget& limits,
                        const bench& first, const std::string& name, dice& d) {
  const int workers = d.between(1, 5);
  const auto shared = s.make(p.layer(), limits.options().workers(workers));
  const plan_facts facts = shared->facts();
  if (facts.name != name) return "the workers changed the algorithm";
  const guarded output(first.output.size(), {false});
  const guarded scratch(facts.workspace_bytes, {d.one_in(2), d.pick<std::size_t>({0, 0, 5})});
  run_buffers with = first.buffers();
  with.output.data = output.data();
  with.scratch = {scratch.data(), scratch.size()};
  if (with.residual.size > 0) {
    std::memcpy(output.data(), with.residual.data, output.size());
    with.residual = with.output;
  }
  std::vector<std::size_t> order(facts.parts);
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = 0; i < order.size(); ++i) {
    std::swap(
        order[i],
        order[i + static_cast<std::size_t>(d.between(0, static_cast<int>(order.size() - i) - 1))]);
    if (i < 4) scratch.fill(i % 2 == 0 ? guarded::poison : 0x55);
    if (!shared->run_part(order[i], static_cast<std::size_t>(d.between(0, workers - 1)), with).ok())
      return "a part was refused";
  }
  if (!scratch.has_clean_margins() || !output.has_clean_margins())
    return "a part wrote outside a buffer";
  return std::memcmp(output.data(), first.output.data(), output.size()) == 0
             ? ""
             : "the parts give other bits than one run";
}

}  // namespace

convkit::options budget::options() const {
  const auto base = convkit::options{}.fast_math(fast_math).max_packed(SIZE_MAX);
  return max_workspace ? base.max_workspace(*max_workspace) : base;
}

budget random_budget(dice& d) {
  budget limits;
  limits.fast_math = d.one_in(2);
  if (d.one_in(3)) limits.max_workspace = d.pick<std::size_t>({0, 300, 2000, 9000, 40000});
  return limits;
}

problem suited_to(const subject& s, problem p) {
  const bool is_raw = s.output.kind == number_kind::integer && s.output.bytes == 4;
  if (is_raw && p.activation > function::relu) p.activation = function::none;
  return p;
}

sample random_sample(dice& d, const subject& s, const problem& p) {
  const double full = s.input.highest() + 1;
  const bool is_fixed = s.input.kind == number_kind::fixed_point;
  const double modest = std::max(2.0, 2 * (1 << s.input.fraction) / std::sqrt(p.terms()));
  sample v;
  v.input = random_values(d, s.input, p.input().count(), full);
  v.weights = random_values(d, s.input, p.weight_count(), is_fixed && !d.one_in(4) ? modest : full);
  if (!d.one_in(4))
    v.bias = random_values(d, s.bias, static_cast<std::size_t>(p.filters), is_fixed ? full : 20000);
  const bool is_int8 = s.input.kind == number_kind::integer;
  const bool takes_residual = !is_int8 || s.output.bytes != 1;
  if (takes_residual && d.one_in(4)) {
    v.residual = random_values(d, s.output, p.output().count(), s.output.highest() * 1.2);
  }
  if (is_int8) add_quantization(d, p, v);
  return v;
}

bench::bench(const subject& s, const problem& p, const sample& values, const plan_facts& facts,
             bool at_end, std::size_t misalignment)
    : input(p.input().extent() * s.input.bytes,
            {at_end, misalignment / s.input.bytes * s.input.bytes}),
      residual(values.residual.empty() ? 0 : p.output().extent() * s.output.bytes, {at_end}),
      packed(facts.packed_bytes, {at_end, misalignment}),
      output(p.output().extent() * s.output.bytes,
             {at_end, misalignment / s.output.bytes * s.output.bytes}),
      scratch(facts.workspace_bytes, {at_end, misalignment}),
      s_(s),
      output_shape_(p.output()),
      weights_(values.weights.size() * s.input.bytes, {at_end}),
      bias_(values.bias.size() * s.bias.bytes, {at_end}) {
  const tensor input_shape = p.input();
  scatter(values.input, s.input, input, [&](std::size_t i) { return input_shape.position(i); });
  scatter(values.residual, s.output, residual,
          [&](std::size_t i) { return output_shape_.position(i); });
  scatter(values.weights, s.input, weights_, [&](std::size_t i) { return p.weight_position(i); });
  scatter(values.bias, s.bias, bias_, [](std::size_t i) { return i; });
  input.freeze();
}

run_buffers bench::buffers() const {
  return {{input.data(), input.size() / s_.input.bytes},
          packed_target(),
          {output.data(), output.size() / s_.output.bytes},
          {scratch.size() == 0 ? nullptr : scratch.data(), scratch.size()},
          {residual.data(), residual.size() / s_.output.bytes}};
}

std::vector<double> bench::outputs() const {
  std::vector<double> values(output_shape_.count());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = s_.output.load(output.data() + output_shape_.position(i) * s_.output.bytes);
  }
  return values;
}

bool bench::has_clean_gaps() const {
  if (output_shape_.extent() == output_shape_.count()) return true;
  std::vector<unsigned char> rest(output.data(), output.data() + output.size());
  for (std::size_t i = 0; i < output_shape_.count(); ++i) {
    std::memset(&rest[output_shape_.position(i) * s_.output.bytes], guarded::poison,
                s_.output.bytes);
  }
  return std::all_of(rest.begin(), rest.end(),
                     [](unsigned char byte) { return byte == guarded::poison; });
}

double tolerance_of(const subject& s, const problem& p, const std::string& algorithm,
                    const budget& limits) {
  int tile[2] = {1, 1};
  const bool is_winograd = algorithm.rfind("winograd", 0) == 0;
  std::sscanf(algorithm.c_str(), "winograd<%d,%d", &tile[0], &tile[1]);
  if (has_native_half() && limits.fast_math && s.output.bytes == 2 && !is_winograd) {
    return 0x1p-11 * (2 + 1.5 * std::sqrt(p.terms()));
  }
  const int points = (tile[0] + p.y.kernel - 1) * (tile[1] + p.x.kernel - 1);
  const double bound =
      is_winograd && (limits.fast_math || (points == 64 && tile[0] > 1)) ? 5e-5 : 1e-5;
  const int depth = p.channels / p.groups;
  return bound * std::sqrt(std::max(depth / 512.0, 1.0));
}

verdict trial(const subject& s, const problem& p, const sample& values, const budget& limits,
              dice& d) {
  const auto conv = s.make(p.layer(), limits.options());
  const plan_facts facts = conv->facts();
  if (!facts.verdict.ok()) {
    const bool is_empty =
        facts.packed_bytes + facts.workspace_bytes + facts.parts + facts.output_shape.size() == 0;
    return {facts.verdict, is_empty ? "" : "a refused plan has sizes"};
  }
  const auto faulty = [&](const std::string& fault) {
    return verdict{
        {},
        fault.empty() ? fault : s.name + " (" + facts.name + ") on " + p.describe() + ": " + fault};
  };
  if (const std::string fault = check_facts(facts, p, limits); !fault.empty()) return faulty(fault);

  const bool at_end = !d.one_in(3);
  const bench b(s, p, values, facts, at_end, d.pick<std::size_t>({0, 0, 0, 4, 7, 62}));
  const convkit::status packing =
      conv->pack(b.weights(), b.bias(), values.quantization(), b.packed_target());
  if (!packing.ok()) return {packing, b.packed.is_untouched() ? "" : "a refused pack wrote"};
  b.packed.freeze();
  const convkit::status running = conv->run(b.buffers());
  if (!running.ok()) return faulty(running.message());
  if (!b.packed.has_clean_margins() || !b.scratch.has_clean_margins() ||
      !b.output.has_clean_margins() || !b.has_clean_gaps()) {
    return faulty("it wrote outside a buffer");
  }
  const std::string fault =
      compare(b.outputs(), expected_outputs(s, p, values, tolerance_of(s, p, facts.name, limits)));
  return faulty(fault.empty() ? check_parts(s, p, limits, b, facts.name, d) : fault);
}

std::vector<double> outputs_of(const subject& s, const problem& p, const sample& values,
                               const convkit::layer& layer) {
  const auto conv = s.make(layer, budget{}.options());
  const bench b(s, p, values, conv->facts());
  convkit::status result =
      conv->pack(b.weights(), b.bias(), values.quantization(), b.packed_target());
  if (result.ok()) result = conv->run(b.buffers());
  if (!result.ok()) throw std::runtime_error(s.name + ": " + result.message());
  return b.outputs();
}

std::vector<double> outputs_of(const subject& s, const problem& p, const sample& values) {
  return outputs_of(s, p, values, p.layer());
}

sample uniform_sample(const problem& p, double input, double weight) {
  sample v;
  v.input.assign(p.input().count(), input);
  v.weights.assign(p.weight_count(), weight);
  v.weight_scales = {1};
  return v;
}

std::vector<subject> subjects_for(const problem& p, const std::string& prefix) {
  std::vector<subject> takers;
  for (const subject& s : all_subjects()) {
    if (s.is_public && s.wanted.are_met_by(p) && s.name.rfind(prefix, 0) == 0) takers.push_back(s);
  }
  if (takers.empty()) throw std::logic_error("no subject takes " + p.describe());
  return takers;
}

std::string failure_of(const subject& s, const problem& p, const budget& limits) {
  dice d(s.name + p.describe());
  const problem suited = suited_to(s, p);
  const verdict v = trial(s, suited, random_sample(d, s, suited), limits, d);
  return v.refusal.ok() ? v.fault
                        : s.name + " refused " + p.describe() + ": " + v.refusal.message();
}

}  // namespace test
