// The sweep on this machine, in nanoseconds.
#include <iostream>

#include "../shared/timing.hpp"
#include "sweep.hpp"

namespace {

struct timer {
  static constexpr long most_multiplies = 30'000'000;
  static constexpr long most_elements = 400'000;
  static constexpr int turns = 3;

  static long cost(bool (*call)()) {
    const int runs = 1 + static_cast<int>(5e-5 / bench::seconds_per_run(call, 1));
    double best = 1;
    for (int i = 0; i < 4; ++i) best = std::min(best, bench::seconds_per_run(call, runs));
    return static_cast<long>(best * 1e9);
  }

  template <class... Parts>
  static void print(Parts... parts) {
    (std::cout << ... << parts);
  }
};

}  // namespace

int main() { sweep::run<timer>(3000); }
