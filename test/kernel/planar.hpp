// The planar kernel: lines of every length up to two tiles, at each stride, with padded ends.
#pragma once

#include <convkit/kernel/planar/row.hpp>

#include "support/report.hpp"
#include "support/stores.hpp"

namespace test {

// A random job, and the definition of its sums.
class planar_case {
 public:
  CONVKIT_NOINLINE planar_case(const element_type& input, const element_type& weight,
                               wide largest_sum, isize filters, isize outputs)
      : filters_(filters),
        taps_(roll(1, 3)),
        stride_(roll(1, 4)),
        dilation_(roll(1, 2)),
        first_(-roll(0, 2)),
        size_(greater(first_ + (outputs - 1) * stride_ + (taps_ - 1) * dilation_ + roll(-1, 3), 1)),
        pixel_step_(rolls.one_in(5) ? 2 : 1),
        across_{roll(1, 2), size_ * pixel_step_, taps_ * filters},
        channels_{roll(1, 2), across_.count * across_.input_step,
                  across_.count * across_.weight_step},
        values_(operand_values::within(input, weight, taps_ * across_.count * channels_.count,
                                       largest_sum)),
        inputs_(input, channels_.count * channels_.input_step - pixel_step_ + 1, values_.inputs),
        weights_(weight, channels_.count * channels_.weight_step, values_.weights),
        starts_(element_of<float>, filters, values_.starts) {}

  [[nodiscard]] CONVKIT_NOINLINE wide sum(isize filter, isize output) const {
    wide total = starts_[filter];
    for (isize line = 0; line < channels_.count * across_.count; ++line) {
      for (isize k = 0; k < taps_; ++k) {
        const isize x = first_ + output * stride_ + k * dilation_;
        if (x < 0 || x >= size_) continue;
        total += inputs_[(line * size_ + x) * pixel_step_] *
                 weights_[(line * taps_ + k) * filters_ + filter];
      }
    }
    return total;
  }

  template <class Input, class Weight>
  [[nodiscard]] planar_job<Input, Weight> job() const {
    return {
        inputs_.data<Input>(),   pixel_step_, first_,   stride_, dilation_, size_,
        weights_.data<Weight>(), taps_,       filters_, across_, channels_, starts_.data<float>()};
  }

 private:
  isize filters_, taps_, stride_, dilation_, first_, size_, pixel_step_;
  tap_loop across_, channels_;
  operand_values values_;
  buffer inputs_, weights_, starts_;
};

template <class Format, int Filters>
void check_planar_row(const char* type) {
  using input = typename Format::input;
  using weight = typename loop_of<Format>::weight;
  using row = planar_row<Format, weight, Filters>;
  using adapter = store_adapter<store_of<Format>>;
  report check(type, " planar row of ", long{Filters}, " filters");
  for (isize round = 0; round < 300; ++round) {
    const isize outputs = 1 + round % ((2 * row::vectors + 2) * Format::lanes);
    const isize filters = roll(1, Filters);
    const planar_case c(element_of<input>, weight_element<Format, weight>(),
                        adapter::facts.largest_sum, Filters, outputs);
    const destination to(adapter::facts, {filters, outputs, Format::lanes}, c);
    row::run(c.job<input, weight>(), adapter::aimed_at(to), outputs, filters);
    check.expect(to.is_right(), outputs, " outputs, ", filters, " filters");
  }
}

template <class Format>
void check_planar(const char* type) {
  check_planar_row<Format, 4>(type);
  if constexpr (std::is_same_v<typename Format::input, float>) check_planar_row<Format, 1>(type);
}

}  // namespace test
