// The buffers of one run.
#pragma once

#include <cstddef>
#include <vector>

#include "guarded.hpp"
#include "sample.hpp"

namespace test {

// A sample in guarded memory of exactly the stated sizes. Gaps hold poison.
class bench {
 public:
  // Without `misalignment`, every buffer touches a guard page at one end.
  bench(const subject& s, const problem& p, const sample& values, const plan_facts& facts,
        bool at_end = true, std::size_t misalignment = 0);

  [[nodiscard]] array weights() const { return weights_view_; }
  [[nodiscard]] array bias() const { return bias_view_; }
  // Poisons what `pack` only borrowed, and makes what a run reads read-only.
  void seal(bool keeps_weights) const;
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
  array weights_view_, bias_view_;
};

}  // namespace test
