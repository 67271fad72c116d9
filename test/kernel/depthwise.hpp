// The depthwise kernels: the tile, and for small code the rolling kernel, on every count of
// channels up to two chunks and more, with every kind of edge.
#pragma once

#include <convkit/kernel/depthwise/rolling.hpp>

#include "support/report.hpp"
#include "support/stores.hpp"

namespace test {

struct window_facts {
  element_type input, weight, sum;
  isize taps, stride;
  isize outputs, lanes, chunk;  // Of a tile.
  bool has_zero_point, takes_pairs, rolls_lines;
  wide largest_sum;
};

// One axis of the window. Output i's tap k reads coordinate first + i * stride + k * dilation.
struct window_axis {
  isize taps, stride, dilation, outputs;
  isize first, size;

  static window_axis padded(isize taps, isize stride, isize dilation, isize outputs, isize most) {
    const isize span = (outputs - 1) * stride + (taps - 1) * dilation + 1;
    // Reflection needs more inputs than padding.
    const isize before = lesser(roll(0, most), (span - 1) / 3);
    const isize after = lesser(roll(0, most), (span - 1) / 3);
    return {taps, stride, dilation, outputs, -before, span - before - after};
  }

  [[nodiscard]] isize at(isize output, isize tap) const {
    return first + output * stride + tap * dilation;
  }
  [[nodiscard]] bool has(isize at) const { return at >= 0 && at < size; }
  [[nodiscard]] bool is_padded() const { return first < 0 || !has(at(outputs - 1, taps - 1)); }

  [[nodiscard]] isize repeated(isize at, convkit::padding_mode mode) const {
    if (has(at) || mode == convkit::zeros) return at;
    if (mode == convkit::replicate) return at < 0 ? 0 : size - 1;
    if (mode == convkit::reflect) return at < 0 ? -at : 2 * (size - 1) - at;
    return at < 0 ? at + size : at - size;
  }
};

// A random job, and the definition of its sums. Their rows are the outputs of each line in turn.
class depthwise_case {
 public:
  CONVKIT_NOINLINE depthwise_case(const window_facts& facts, isize channels)
      : facts_(facts),
        channels_(channels),
        lanes_(round_up(channels, facts.chunk)),
        pitch_(channels + rolls.pick({0, 0, 3})),
        mode_(facts.taps > 1 && rolls.one_in(3) ? static_cast<convkit::padding_mode>(roll(1, 3))
                                                : convkit::zeros),
        x_(draw_along()),
        skipped_(rolls.one_in(4) ? roll(0, x_.outputs - 1) : 0),
        y_(draw_across()),
        values_(operand_values::within(facts.input, facts.weight, x_.taps * y_.taps,
                                       facts.largest_sum)),
        inputs_(facts.input, (y_.size * x_.size - 1) * pitch_ + channels, values_.inputs),
        weights_(facts.weight, y_.taps * x_.taps * lanes_, values_.weights),
        starts_(facts.sum, lanes_, values_.starts),
        padding_(facts.has_zero_point ? values_.inputs.draw() : 0) {
    for (isize a = 0; a < y_.taps; ++a)
      shifts_[a] = (y_.repeated(y_.at(0, a), mode_) - y_.at(0, a)) * x_.size * pitch_;
  }

  [[nodiscard]] isize first() const { return skipped_; }
  [[nodiscard]] isize count() const { return x_.outputs - skipped_; }
  [[nodiscard]] block_extent extent() const {
    // A store that finishes its sums can leave only its last vector partial.
    return {y_.outputs * count(), channels_, facts_.chunk, y_.outputs == 1,
            channels_ > facts_.chunk - facts_.lanes};
  }

  [[nodiscard]] CONVKIT_NOINLINE wide sum(isize row, isize channel) const {
    wide total = starts_[channel];
    for (isize a = 0; a < y_.taps; ++a) {
      const isize y = y_.repeated(y_.at(row / count(), a), mode_);
      for (isize k = 0; k < x_.taps; ++k) {
        const isize x = x_.repeated(x_.at(skipped_ + row % count(), k), mode_);
        const bool exists = y_.has(y) && x_.has(x);
        total += (exists ? inputs_[(y * x_.size + x) * pitch_ + channel] : padding_) *
                 weights_[(a * x_.taps + k) * lanes_ + channel];
      }
    }
    return total;
  }

  template <class Format>
  [[nodiscard]] depthwise_job<Format> job(isize output_step) const {
    using input = typename Format::input;
    const isize row = x_.size * pitch_;
    const isize spacing = facts_.taps > 1 ? x_.dilation : x_.stride;
    const isize rows_read = y_.taps + (facts_.takes_pairs ? (y_.outputs - 1) * y_.stride : 0);
    const bool repeats_rows = mode_ != convkit::zeros && y_.is_padded();
    depthwise_job<Format> job{};
    job.tensor = inputs_.data<input>();
    job.inputs = {y_.first * row + x_.first * pitch_,
                  spacing * pitch_,
                  x_.first,
                  spacing,
                  x_.size,
                  pitch_,
                  mode_};
    job.weights = weights_.data<typename depthwise_job<Format>::weight>();
    job.weight_step = lanes_;
    job.across = {y_.taps, row, x_.taps * lanes_};
    job.across_inside = repeats_rows ? range{0, rows_read}
                                     : range{-y_.first, lesser(rows_read, y_.size - y_.first)};
    job.across_shifts = repeats_rows ? shifts_ : nullptr;
    job.along = {facts_.taps > 1 ? 1 : x_.taps, x_.dilation * pitch_, lanes_};
    job.dilation = x_.dilation;
    job.has_second_along = has_second_along();
    job.start = starts_.data<typename Format::sum>();
    job.channels = channels_;
    job.last_whole_load =
        displaced(job.tensor, (pitch_ == channels_ ? inputs_.size() : 0) - facts_.chunk);
    facts_.input.store(&job.padding, padding_);
    job.lines = y_.outputs;
    job.line_input_step = row;
    job.line_output_step = count() * output_step;
    return job;
  }

 private:
  [[nodiscard]] window_axis draw_along() const {
    const isize outputs = roll(1, 3 * facts_.outputs + 2);
    const isize dilation = rolls.pick({1, 1, 1, 2});
    const isize taps = facts_.taps > 1 ? facts_.taps : roll(1, 4);
    const isize stride = facts_.taps > 1 ? facts_.stride * dilation : roll(1, 3);
    return window_axis::padded(taps, stride, dilation, outputs,
                               rolls.one_in(4) ? taps * dilation : taps / 2);
  }

  [[nodiscard]] bool has_second_along() const {
    return x_.has(x_.at(0, 1)) && x_.has(x_.at(x_.outputs - 1, 1));
  }

  // Several lines are for the jobs that each kernel's contract allows them.
  [[nodiscard]] window_axis draw_across() const {
    const bool may_have_lines = channels_ >= facts_.chunk && rolls.one_in(2);
    if (may_have_lines && facts_.takes_pairs)
      return window_axis::padded(facts_.taps, facts_.stride, 1, 2, mode_ == convkit::zeros ? 2 : 0);
    if (may_have_lines && facts_.rolls_lines && count() > 1 && has_second_along())
      return window_axis::padded(3, 1, 1, roll(2, 3), 0);
    const isize taps = rolls.one_in(2) ? 3 : roll(1, most_across);
    window_axis y = window_axis::padded(taps, 1, 1, 1, 2);
    if (taps == 3 && mode_ != convkit::reflect) {
      y.first = -roll(0, 1);
      y.size = roll(2, 3) + y.first;
    }
    return y;
  }

  static constexpr isize most_across = 7;

  window_facts facts_;
  isize channels_, lanes_, pitch_;
  convkit::padding_mode mode_;
  window_axis x_;
  isize skipped_;
  window_axis y_;
  operand_values values_;
  buffer inputs_, weights_, starts_;
  std::int32_t padding_;
  isize shifts_[most_across]{};
};

template <class Format>
constexpr element_type lanewise_element() {
  using lanes = lanewise_of<Format>;
  element_type type = weight_element<Format, typename lanes::weight>();
  if constexpr (Format::is_integer) {
    type.store = [](void* to, wide value) {
      *static_cast<typename lanes::weight*>(to) = lanes::encode(static_cast<std::int32_t>(value));
    };
  }
  return type;
}

template <class Format, int Taps, int Stride, bool IsLone = false>
void check_window(const char* type) {
  using tile = depthwise_tile<Format, Taps, Stride, IsLone>;
  using adapter = store_adapter<store_of<Format>>;
  constexpr int vectors = lanewise_of<Format>::vectors;
  constexpr window_facts facts{element_of<typename Format::input>,
                               lanewise_element<Format>(),
                               element_of<typename Format::sum>,
                               Taps,
                               Stride,
                               tile::outputs,
                               Format::lanes,
                               Format::lanes * vectors,
                               Format::has_zero_point,
                               tile::takes_pairs,
                               machine::small_code && Taps == 3 && vectors == 1,
                               adapter::facts.largest_sum};
  report check(type, " depthwise window of ", long{Taps}, " at stride ", long{Stride});
  for (isize round = 0; round < 400; ++round) {
    const depthwise_case c(facts, 1 + round % (2 * facts.chunk + 1));
    const destination to(adapter::facts, c.extent(), c);
    if constexpr (machine::small_code) {
      depthwise_rolling<Format, Taps, Stride, IsLone>{}(
          c.job<Format>(to.step), adapter::aimed_at(to), c.first(), c.count());
    } else {
      tile::kernel(c.job<Format>(to.step), adapter::aimed_at(to), c.first(), c.count());
    }
    check.expect(to.is_right(), c.count(), " outputs, ", to.extent.columns, " channels");
  }
}

// Types differ in their arithmetic and not in their loops, so float and int8 stand for the rest in
// the larger windows.
template <class Format>
void check_depthwise(const char* type) {
  using input = typename Format::input;
  check_window<Format, 1, 1>(type);
  check_window<Format, 3, 1>(type);
  if constexpr (std::is_same_v<input, float> || std::is_same_v<input, std::int8_t>) {
    check_window<Format, 1, 1, true>(type);
    check_window<Format, 3, 2>(type);
    check_window<Format, 5, 1>(type);
    check_window<Format, 5, 2>(type);
    check_window<Format, 7, 1>(type);
  }
}

}  // namespace test
