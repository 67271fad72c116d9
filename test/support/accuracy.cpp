#include "accuracy.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <stdexcept>

namespace test {
namespace {

using std::size_t;

constexpr size_t block = 32;  // Filters that are summed side by side.

size_t count(int value) { return static_cast<size_t>(value); }

void add_tap(const float* input, const double* weights, size_t channels, double* sums) {
  double totals[block]{};
  for (size_t c = 0; c < channels; ++c) {
#pragma GCC unroll 32
    for (size_t f = 0; f < block; ++f) totals[f] += double{input[c]} * weights[c * block + f];
  }
  for (size_t f = 0; f < block; ++f) sums[f] += totals[f];
}

// Fills in the outputs of one block of filters, whose weights are [tap][channel][filter].
void sum_block(const problem& p, const float* input, const double* weights, size_t first,
               std::vector<double>& outputs) {
  const size_t depth = count(p.channels / p.groups);
  const size_t width = std::min(block, count(p.filters) - first);
  for (int pixel = 0; pixel < p.y.output() * p.x.output(); ++pixel) {
    double sums[block]{};
    for (int tap = 0; tap < p.y.kernel * p.x.kernel; ++tap) {
      const int y = pixel / p.x.output() * p.y.stride - p.y.before + tap / p.x.kernel;
      const int x = pixel % p.x.output() * p.x.stride - p.x.before + tap % p.x.kernel;
      if (y < 0 || y >= p.y.input || x < 0 || x >= p.x.input) continue;
      add_tap(input + count(y * p.x.input + x) * depth, weights + count(tap) * depth * block, depth,
              sums);
    }
    std::copy_n(sums, width, &outputs[count(pixel) * count(p.filters) + first]);
  }
}

std::vector<double> exact_outputs(const problem& p, const std::vector<float>& input,
                                  const std::vector<float>& weights) {
  const size_t terms = count(p.terms());
  std::vector<double> outputs(p.output().count());
  std::vector<double> side_by_side(terms * block);
  for (size_t first = 0; first < count(p.filters); first += block) {
    for (size_t i = 0; i < terms * std::min(block, count(p.filters) - first); ++i)
      side_by_side[i % terms * block + i / terms] = double{weights[first * terms + i]};
    sum_block(p, input.data(), side_by_side.data(), first, outputs);
  }
  return outputs;
}

}  // namespace

std::vector<double> worst_errors(const std::vector<subject>& subjects, const problem& p,
                                 unsigned seed, bool fast_math) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<float> input(p.input().count());
  std::vector<float> weights(p.weight_count());
  for (float& value : input) value = uniform(random);
  for (float& value : weights) value = uniform(random);
  const std::vector<double> exact = exact_outputs(p, input, weights);

  std::vector<double> errors;
  std::vector<float> output(exact.size());
  for (const subject& s : subjects) {
    const auto conv =
        s.make(p.layer(), convkit::options{}.fast_math(fast_math).max_packed(SIZE_MAX));
    std::vector<char> packed(conv->facts().packed_bytes);
    std::vector<char> scratch(conv->facts().workspace_bytes);
    const convkit::packed_weights to{packed.data(), packed.size()};
    convkit::status result = conv->pack({weights.data(), weights.size()}, {}, {}, to);
    if (result.ok()) {
      result = conv->run({{input.data(), input.size()},
                          to,
                          {output.data(), output.size()},
                          {scratch.data(), scratch.size()},
                          {}});
    }
    if (!result.ok()) throw std::runtime_error(s.name + ": " + result.message());
    double worst = 0;
    for (size_t i = 0; i < exact.size(); ++i)
      worst = std::max(worst, std::abs(exact[i] - double{output[i]}));
    errors.push_back(worst / std::sqrt(p.terms()));
  }
  return errors;
}

}  // namespace test
