// Prints the worst float error of each algorithm of `automatic`, in the units of docs/numbers.md,
// and fails if one breaks its bound. The argument is the outputs for each figure; 1e8 by default.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>

#include "../../test/support/accuracy.hpp"

namespace {

using namespace test;

// Besides the ends, these are where tiles sum their longest lone runs.
constexpr int depths[] = {1, 32, 80, 128, 512};

struct kernel_shape {
  int height, width, stride;
};

problem problem_of(kernel_shape k, int channels) {
  problem p;
  p.channels = channels;
  p.filters = 128;
  p.y = {119 * k.stride + k.height, k.height, k.stride};
  p.x = {119 * k.stride + k.width, k.width, k.stride};
  return p;
}

// The tiles, and for the kernels with the most terms the plain sum too.
std::vector<subject> takers(const problem& p, bool fast_math) {
  std::vector<subject> found;
  for (const subject& s : float_subjects()) {
    const auto takes = [&](bool fast) {
      return s.make(p.layer(), convkit::options{}.fast_math(fast))->facts().verdict.ok();
    };
    const bool is_tile = !s.is_public && s.name.find("winograd") != std::string::npos;
    const bool is_wanted = is_tile || s.name.rfind("float direct", 0) == 0;
    if (is_wanted && takes(fast_math) && !(fast_math && takes(false))) found.push_back(s);
  }
  return found;
}

bool print_rows(kernel_shape k, bool fast_math, double outputs) {
  const std::vector<subject> subjects = takers(problem_of(k, 1), fast_math);
  if (subjects.empty()) return true;
  std::vector<std::map<int, double>> worst(subjects.size());
  for (const int channels : depths) {
    const problem p = problem_of(k, channels);
    const auto each = static_cast<double>(p.output().count());
    for (unsigned seed = 1; (seed - 1) * each < outputs; ++seed) {
      const std::vector<double> errors = worst_errors(subjects, p, seed, fast_math);
      for (std::size_t i = 0; i < errors.size(); ++i)
        worst[i][channels] = std::max(worst[i][channels], errors[i]);
    }
  }
  bool holds = true;
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    const plan_facts facts =
        subjects[i].make(problem_of(k, 1).layer(), convkit::options{}.fast_math())->facts();
    std::printf("| %dx%d | `%s`%s |", k.height, k.width, facts.name.c_str(),
                fast_math ? ", with `fast_math`" : "");
    for (const auto& [channels, error] : worst[i]) {
      std::printf(" %.1f |", 1e6 * error);
      holds = holds && error <= (fast_math ? 5e-5 : 1e-5);
    }
    std::puts("");
  }
  std::fflush(stdout);
  return holds;
}

}  // namespace

int main(int argc, char** argv) {
  const double outputs = argc > 1 ? std::stod(argv[1]) : 1e8;
  bool holds = true;
  for (const kernel_shape k : {kernel_shape{3, 3, 1},
                               {5, 5, 1},
                               {1, 3, 1},
                               {3, 1, 1},
                               {1, 5, 1},
                               {5, 1, 1},
                               {1, 7, 1},
                               {7, 1, 1},
                               {3, 3, 2},
                               {5, 5, 2},
                               {7, 7, 2}}) {
    for (const bool fast_math : {false, true}) holds = print_rows(k, fast_math, outputs) && holds;
  }
  return holds ? 0 : 1;
}
