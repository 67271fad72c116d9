// What the hosted examples share: random tensors, and a way to stop on a refusal.
#pragma once

#include <algorithm>
#include <cmath>
#include <convkit/core/status.hpp>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

namespace example {

inline void check(convkit::status result) {
  if (result.ok()) return;
  std::fprintf(stderr, "convkit: %s\n", result.message());
  std::exit(1);
}

inline std::vector<float> random_floats(std::size_t count, float largest = 1) {
  std::minstd_rand random(static_cast<unsigned>(count));
  std::uniform_real_distribution<float> uniform(-largest, largest);
  std::vector<float> values(count);
  for (float& value : values) value = uniform(random);
  return values;
}

inline bool agree(const std::vector<float>& a, const std::vector<float>& b, float tolerance) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [&](float x, float y) { return std::abs(x - y) <= tolerance; });
}

// A plan with its packed weights and workspace on the heap.
template <class Plan>
struct loaded {
  Plan plan;
  std::vector<char> packed, scratch;

  loaded(const Plan& conv, const std::vector<float>& weights, const std::vector<float>& bias)
      : plan(conv), packed(conv.packed_bytes()), scratch(conv.workspace_bytes()) {
    check(plan.pack(weights, bias, {packed.data(), packed.size()}));
  }

  void run(const std::vector<float>& input, std::vector<float>& output) {
    output.resize(plan.output_size());
    check(
        plan.run(input, {packed.data(), packed.size()}, output, {scratch.data(), scratch.size()}));
  }
};

}  // namespace example
