// The worst float error over millions of outputs, which the oracle would be too slow for.
#pragma once

#include <vector>

#include "subject.hpp"

namespace test {

// For each float subject, its worst error in units of the manual's scale. The input and then the
// weights are drawn from std::mt19937(seed), uniformly in [-1, 1). The problem is dense and NHWC.
std::vector<double> worst_errors(const std::vector<subject>& subjects, const problem& p,
                                 unsigned seed, bool fast_math = false);

}  // namespace test
