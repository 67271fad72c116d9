#include "trial.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <convkit/core/half.hpp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <stdexcept>

namespace test {
namespace {

int setting(const char* name, int otherwise) {
  const char* const text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoi(text);
}

// By its bits, which also works under -ffast-math.
bool is_nan(double value) { return convkit::detail::is_nan(static_cast<float>(value)); }

std::string check_facts(const plan_facts& facts, const problem& p, const budget& limits) {
  const tensor output = p.output();
  const convkit::shape shape = facts.output_shape;
  if (shape.batch != output.batch || shape.height != output.height || shape.width != output.width ||
      shape.channels != output.channels || facts.output_depth != output.depth) {
    return "the output shape is wrong";
  }
  if (facts.input_size != p.input().extent() || facts.output_size != output.extent())
    return "a tensor's size is wrong";
  if (facts.weights_size != p.weight_count()) return "the weights' size is wrong";
  if ((limits.plain_sums || limits.weights_in_place) && facts.name.rfind("winograd", 0) == 0)
    return "the options forbid Winograd";
  if (facts.workspace_bytes > limits.max_workspace.value_or(std::size_t{512} << 10))
    return "the workspace is over budget";
  return {};
}

// Runs the parts of a plan for several workers in a random order, in place on any residual.
std::string check_parts(const plan& shared, int workers, const bench& first,
                        const std::string& name, dice& d) {
  const plan_facts facts = shared.facts();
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
    if (!shared.run_part(order[i], static_cast<std::size_t>(d.between(0, workers - 1)), with).ok())
      return "a part was refused";
  }
  if (!scratch.has_clean_margins() || !output.has_clean_margins())
    return "a part wrote outside a buffer";
  return std::memcmp(output.data(), first.output.data(), output.size()) == 0
             ? ""
             : "the parts give other bits than one run";
}

bool is_too_deep_for_winograd(const subject& s, const problem& p) {
  if (s.input.kind == number_kind::real) return false;
  // At stride 2, an engine sums four times the channels.
  const int depth = p.z.kernel * (p.channels / p.groups) * s.wanted.stride * s.wanted.stride;
  return depth > (s.input.is_unsigned() ? 917 : 3640);
}

}  // namespace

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

int rounds() { return setting("CONVKIT_TEST_ROUNDS", 120); }

convkit::options budget::options() const {
  const auto base = convkit::options{}
                        .fast_math(fast_math)
                        .plain_sums(plain_sums)
                        .weights_in_place(weights_in_place)
                        .max_packed(SIZE_MAX);
  return max_workspace ? base.max_workspace(*max_workspace) : base;
}

budget random_budget(dice& d) {
  budget limits;
  limits.fast_math = d.one_in(2);
  if (d.one_in(3)) limits.max_workspace = d.pick<std::size_t>({0, 300, 2000, 9000, 40000});
  limits.plain_sums = d.one_in(12);
  limits.weights_in_place = d.one_in(6);
  return limits;
}

problem suited_to(const subject& s, problem p) {
  if (s.has_raw_output() && p.activation > function::relu) p.activation = function::none;
  return p;
}

problem random_problem_for(dice& d, const subject& s, double work) {
  problem p = suited_to(s, random_problem(d, s.wanted, work));
  const bool is_small = p.terms() <= 2000 && p.input().count() <= 20000;
  if (p.transposed && s.is("winograd") && s.wanted.stride == 1 && is_small && d.one_in(2)) {
    // A strided layer whose phases have the tile's kernel, or one tap less.
    for (dimension* const a : {&p.y, &p.x}) {
      a->stride = d.pick({1, 2, 2, 3});
      a->kernel = a->kernel * a->stride - d.between(0, a->stride - 1);
    }
  }
  return p;
}

bool may_refuse(const subject& s, const problem& p, const budget& limits, convkit::status refusal) {
  const bool is_strided = p.z.stride * p.y.stride * p.x.stride > 1;
  switch (refusal.code()) {
    case convkit::status_code::unsupported:
      return !s.is_public || (s.is("winograd") && (limits.plain_sums || limits.weights_in_place ||
                                                   p.z.kernel > 8 || (p.transposed && is_strided)));
    case convkit::status_code::accumulator_overflow:
      return s.is("winograd") && is_too_deep_for_winograd(s, p);
    case convkit::status_code::over_budget:
      return limits.max_workspace && (!s.is("automatic") || limits.weights_in_place);
    default: return false;
  }
}

double tolerance_of(const subject& s, const problem& p, const std::string& algorithm,
                    const budget& limits) {
  int tile[2] = {1, 1};
  int kernel[2] = {1, 1};
  const bool is_winograd = algorithm.rfind("winograd", 0) == 0;
  std::sscanf(algorithm.c_str(), "winograd<%d,%d,%d,%d", &tile[0], &tile[1], &kernel[0],
              &kernel[1]);
  const bool is_half = s.output.kind == number_kind::real && s.output.digits == 11;
  if (has_native_half() && limits.fast_math && is_half &&
      (!is_winograd || algorithm == "winograd in half")) {
    return 0x1p-11 * (2 + 1.5 * std::sqrt(p.terms()));
  }
  const int points = (tile[0] + kernel[0] - 1) * (tile[1] + kernel[1] - 1);
  const double bound =
      is_winograd && (limits.fast_math || (points == 64 && tile[0] > 1)) ? 5e-5 : 1e-5;
  const int depth = p.channels / p.groups;
  return bound * std::sqrt(std::max(depth / 512.0, 1.0));
}

verdict trial(const subject& s, const problem& p, const sample& values, const budget& limits,
              dice& d, const std::optional<image_size>& packed_at) {
  const convkit::layer first = packed_at ? p.layer_at(*packed_at) : p.layer();
  const auto planned = [&](const convkit::options& options) {
    auto conv = s.make(first, options);
    return packed_at ? conv->resized(p.size()) : std::move(conv);
  };
  const auto packer = s.make(first, limits.options());
  if (packed_at && !packer->facts().verdict.ok()) return {packer->facts().verdict, ""};
  const auto conv = planned(limits.options());
  const plan_facts facts = conv->facts();
  if (!facts.verdict.ok()) {
    const bool is_empty =
        facts.packed_bytes + facts.workspace_bytes + facts.parts + facts.output_shape.size() == 0;
    return {facts.verdict, is_empty ? "" : "a refused plan has sizes"};
  }
  const auto faulty = [&](const std::string& fault) {
    if (fault.empty()) return verdict{};
    const std::string manner = std::string(packed_at ? ", resized" : "") +
                               (limits.weights_in_place ? ", weights in place" : "");
    return verdict{{}, s.name + " (" + facts.name + manner + ") on " + p.describe() + ": " + fault};
  };
  if (const std::string fault = check_facts(facts, p, limits); !fault.empty()) return faulty(fault);
  if (facts.packed_bytes != packer->facts().packed_bytes) return faulty("the packed size changed");

  const bool at_end = !d.one_in(3);
  const bench b(s, p, values, facts, at_end, d.pick<std::size_t>({0, 0, 0, 4, 7, 62}));
  const convkit::status packing =
      packer->pack(b.weights(), b.bias(), values.quantization(), b.packed_target());
  if (!packing.ok()) return {packing, b.packed.is_untouched() ? "" : "a refused pack wrote"};
  b.seal(limits.weights_in_place);
  const convkit::status running = conv->run(b.buffers());
  if (!running.ok()) return faulty(running.message());
  if (!b.packed.has_clean_margins() || !b.scratch.has_clean_margins() ||
      !b.output.has_clean_margins() || !b.has_clean_gaps()) {
    return faulty("it wrote outside a buffer");
  }
  const std::string fault =
      compare(b.outputs(), expected_outputs(s, p, values, tolerance_of(s, p, facts.name, limits)));
  if (!fault.empty()) return faulty(fault);
  const int workers = d.pick({1, 2, 3, 5, 16});
  return faulty(
      check_parts(*planned(limits.options().workers(workers)), workers, b, facts.name, d));
}

std::vector<double> outputs_of(const subject& s, const problem& p, const sample& values,
                               const convkit::layer& layer, const budget& limits) {
  const auto conv = s.make(layer, limits.options());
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

std::vector<subject> subjects_for(const problem& p, const std::string& prefix) {
  std::vector<subject> takers;
  for (const subject& s : all_subjects()) {
    if (s.is_public && s.wanted.are_met_by(p) && s.name.rfind(prefix, 0) == 0) takers.push_back(s);
  }
  if (takers.empty()) throw std::logic_error("no subject takes " + p.describe());
  dice d(p.describe());
  while (static_cast<int>(takers.size()) > setting("CONVKIT_TEST_SUBJECTS", INT_MAX))
    takers.erase(takers.begin() + d.between(0, static_cast<int>(takers.size()) - 1));
  return takers;
}

std::string failure_of(const subject& s, const problem& p, const budget& limits,
                       const std::optional<image_size>& packed_at) {
  dice d(s.name + p.describe());
  const problem suited = suited_to(s, p);
  const verdict v = trial(s, suited, random_sample(d, s, suited), limits, d, packed_at);
  return v.refusal.ok() ? v.fault
                        : s.name + " refused " + p.describe() + ": " + v.refusal.message();
}

}  // namespace test
