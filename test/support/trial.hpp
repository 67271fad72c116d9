// Runs one subject on one problem, in guarded buffers, and holds it to every contract.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "guarded.hpp"
#include "oracle.hpp"

namespace test {

struct budget {
  std::optional<std::size_t> max_workspace;
  bool fast_math = false;

  // Lets the weights grow, as they may by default everywhere but on a microcontroller.
  [[nodiscard]] convkit::options options() const;
};

budget random_budget(dice& d);

// Values that fill the types' ranges, with scales that keep most integer outputs unsaturated.
sample random_sample(dice& d, const subject& s, const problem& p);

// Moves the problem to what the subject's output type can do.
problem suited_to(const subject& s, problem p);

// A sample in guarded memory of exactly the stated sizes. Gaps hold poison.
class bench {
 public:
  // Without `misalignment`, every buffer touches a guard page at one end.
  bench(const subject& s, const problem& p, const sample& values, const plan_facts& facts,
        bool at_end = true, std::size_t misalignment = 0);

  [[nodiscard]] array weights() const {
    return {weights_.data(), weights_.size() / s_.input.bytes};
  }
  [[nodiscard]] array bias() const { return {bias_.data(), bias_.size() / s_.bias.bytes}; }
  [[nodiscard]] convkit::packed_weights packed_target() const {
    return {packed.data(), packed.size()};
  }
  [[nodiscard]] run_buffers buffers() const;
  // In NHWC order.
  [[nodiscard]] std::vector<double> outputs() const;
  [[nodiscard]] bool has_clean_gaps() const;

  guarded input, residual, packed, output, scratch;

 private:
  const subject& s_;
  tensor output_shape_;
  guarded weights_, bias_;
};

struct verdict {
  convkit::status refusal;
  std::string fault;  // Empty if every contract held.
};

// The documented bound on the float error of a plan.
double tolerance_of(const subject& s, const problem& p, const std::string& algorithm,
                    const budget& limits);

verdict trial(const subject& s, const problem& p, const sample& values, const budget& limits,
              dice& d);

// The outputs of one run, in NHWC order. Throws if anything is refused.
std::vector<double> outputs_of(const subject& s, const problem& p, const sample& values,
                               const convkit::layer& layer);
std::vector<double> outputs_of(const subject& s, const problem& p, const sample& values);

// The same value throughout the input, and another throughout the weights, with unit scales.
sample uniform_sample(const problem& p, double input, double weight);

// The public policies that take the problem, of the types whose names start with `prefix`.
std::vector<subject> subjects_for(const problem& p, const std::string& prefix = "");

// The fault, or the refusal, of a trial on random values. Empty if it passed.
std::string failure_of(const subject& s, const problem& p, const budget& limits = {});

}  // namespace test
