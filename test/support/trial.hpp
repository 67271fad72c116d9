// Runs one subject on one problem, in guarded buffers, and holds it to every contract.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "bench.hpp"
#include "oracle.hpp"

namespace test {

// How many random layers each subject gets. CONVKIT_TEST_ROUNDS makes the search longer or shorter.
int rounds();

struct budget {
  std::optional<std::size_t> max_workspace;
  bool fast_math = false, plain_sums = false, weights_in_place = false;

  // Lets the weights grow, as they may by default everywhere but on a microcontroller.
  [[nodiscard]] convkit::options options() const;
};

budget random_budget(dice& d);

// Moves the problem to what the subject's output type can do.
problem suited_to(const subject& s, problem p);

// A random problem that the subject should take, or for Winograd may take.
problem random_problem_for(dice& d, const subject& s, double work);

// Whether the manual lets the subject refuse a valid problem in this way.
bool may_refuse(const subject& s, const problem& p, const budget& limits, convkit::status refusal);

struct verdict {
  convkit::status refusal;
  std::string fault;  // Empty if every contract held.
};

// The first output that is outside its interval. Empty if there is none.
std::string compare(const std::vector<double>& actual, const std::vector<interval>& expected);

// The documented bound on the float error of a plan.
double tolerance_of(const subject& s, const problem& p, const std::string& algorithm,
                    const budget& limits);

// With `packed_at`, a plan for that size packs the weights, and is then resized to the problem.
verdict trial(const subject& s, const problem& p, const sample& values, const budget& limits,
              dice& d, const std::optional<image_size>& packed_at = {});

// The outputs of one run, in NHWC order. Throws if anything is refused.
std::vector<double> outputs_of(const subject& s, const problem& p, const sample& values,
                               const convkit::layer& layer, const budget& limits = {});
std::vector<double> outputs_of(const subject& s, const problem& p, const sample& values);

// The public policies that take the problem, of the types whose names start with `prefix`.
// CONVKIT_TEST_SUBJECTS keeps only so many of them, which the problem picks.
std::vector<subject> subjects_for(const problem& p, const std::string& prefix = "");

// The fault, or the refusal, of a trial on random values. Empty if it passed.
std::string failure_of(const subject& s, const problem& p, const budget& limits = {},
                       const std::optional<image_size>& packed_at = {});

}  // namespace test
