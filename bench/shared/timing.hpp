// Times some tasks against each other.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace bench {

using task = std::function<void()>;

inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline double seconds_per_run(const task& run, int runs) {
  const double start = now();
  for (int i = 0; i < runs; ++i) run();
  return (now() - start) / runs;
}

// The tasks take turns, so that all see the same noise, and each warms the caches first.
inline std::vector<double> best_seconds(const std::vector<task>& tasks, double seconds) {
  std::vector<double> best(tasks.size(), 1e9);
  const double deadline = now() + seconds;
  for (int round = 0; round < 5 || now() < deadline; ++round) {
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      const int runs = 1 + static_cast<int>(2e-4 / std::max(seconds_per_run(tasks[i], 1), 1e-7));
      for (int sample = 0; sample < 3; ++sample)
        best[i] = std::min(best[i], seconds_per_run(tasks[i], runs));
    }
  }
  return best;
}

}  // namespace bench
