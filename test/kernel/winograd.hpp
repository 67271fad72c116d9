// Winograd's transforms: with plain products between them, they must give a plain convolution.
#pragma once

#include <convkit/kernel/winograd/transforms.hpp>

#include "support/report.hpp"
#include "support/stores.hpp"

namespace test {

struct tile_size {
  isize outputs, taps, points;

  [[nodiscard]] range needed(isize known) const {
    return known < points ? points_needed(known) : range{0, points};
  }
};

template <int Outputs, int Taps>
struct tile_of {
  static constexpr int tile = Outputs, points = Outputs + Taps - 1;
  static constexpr tile_size size{Outputs, Taps, points};
};

// One tile of a depthwise layer, and the definition of one row of its sums.
class winograd_case {
 public:
  CONVKIT_NOINLINE winograd_case(const element_type& input, const element_type& sum, tile_size y,
                                 tile_size x, isize channels, isize lanes)
      : y_(y),
        x_(x),
        channels_(channels),
        lanes_(round_up(channels, lanes)),
        is_real_(input.is_real),
        lines_(draw_inside(y.points)),
        points_(draw_inside(x.points)),
        row_(roll(0, y.outputs - 1)),
        inputs_(
            input, lines_.size() * points_.size() * channels,
            is_real_ ? values{-largest_input, largest_input} : values{input.lowest, input.highest}),
        padding_(input, channels, is_real_ ? values{0, 0} : values{input.lowest, input.highest}),
        weights_(element_of<std::int32_t>, y.taps * x.taps * channels,
                 is_real_ ? values{-largest_weight, largest_weight} : values{-255, 255}),
        starts_(sum, lanes_, {-50, 50}) {}

  [[nodiscard]] isize row() const { return row_; }
  [[nodiscard]] isize lanes() const { return lanes_; }
  [[nodiscard]] const buffer& starts() const { return starts_; }
  [[nodiscard]] double tolerance() const {
    return is_real_ ? 1e-5 * static_cast<double>(largest_input * largest_weight * y_.taps * x_.taps)
                    : 0;
  }

  [[nodiscard]] CONVKIT_NOINLINE wide sum(isize output, isize channel) const {
    wide total = starts_[channel];
    for (isize tap = 0; tap < y_.taps * x_.taps; ++tap) {
      const isize y = row_ + tap / x_.taps;
      const isize x = output + tap % x_.taps;
      const isize pixel = (y - lines_.first) * points_.size() + x - points_.first;
      total += weights_[tap * channels_ + channel] * (lines_.contains(y) && points_.contains(x)
                                                          ? inputs_[pixel * channels_ + channel]
                                                          : padding_[channel]);
    }
    return total;
  }

  // Multiplies some points by their transformed weights. Those of integers are four times as large.
  template <class Operand, class Sum>
  CONVKIT_NOINLINE void multiply(const Operand* points, Sum* products, range ys, range xs) const {
    for (isize point = 0; point < y_.points * x_.points; ++point) {
      if (!ys.contains(point / x_.points) || !xs.contains(point % x_.points)) continue;
      double factors[most_taps];
      for (isize tap = 0; tap < y_.taps * x_.taps; ++tap) {
        factors[tap] = factor(y_, point / x_.points, tap / x_.taps) *
                       factor(x_, point % x_.points, tap % x_.taps) * (is_real_ ? 1 : 4);
      }
      for (isize c = 0, at = point * lanes_; c < channels_; ++c, ++at) {
        double weight = 0;
        for (isize tap = 0; tap < y_.taps * x_.taps; ++tap)
          weight += factors[tap] * static_cast<double>(weights_[tap * channels_ + c]);
        products[at] = static_cast<Sum>(static_cast<double>(points[at]) * weight);
      }
    }
  }

  template <class Input>
  [[nodiscard]] input_patch<Input> patch() const {
    const isize line = points_.size() * channels_;
    return {inputs_.data<Input>(),
            -lines_.first * line - points_.first * channels_,
            channels_,
            line,
            points_,
            lines_,
            padding_.data<Input>(),
            &no_shifts};
  }

 private:
  // So that the sums are exact in bfloat16.
  static constexpr isize largest_input = 7, largest_weight = 3, most_taps = 9;

  CONVKIT_NOINLINE static double factor(tile_size side, isize point, isize tap) {
    return weight_factor(static_cast<int>(side.points), static_cast<int>(point),
                         static_cast<int>(tap), static_cast<int>(side.taps));
  }

  static range draw_inside(isize points) {
    if (rolls.one_in(2)) return {0, points};
    const isize first = roll(0, points / 2);
    return {first, roll(first + 1, points)};
  }

  tile_size y_, x_;
  isize channels_, lanes_;
  bool is_real_;
  range lines_, points_;
  isize row_;
  buffer inputs_, padding_, weights_, starts_;
};

template <class Format>
CONVKIT_NOINLINE void check_passes(report check, const transforms<Format>& passes, tile_size y,
                                   tile_size x) {
  using sum = typename Format::sum;
  using input = typename Format::input;
  using operand = typename transforms<Format>::operand;
  using adapter = store_adapter<store_of<Format>>;
  for (isize round = 0; round < 40; ++round) {
    const isize channels = 1 + round % (2 * Format::lanes + 1);
    const winograd_case c(element_of<input>, element_of<sum>, y, x, channels, Format::lanes);
    const isize lanes = c.lanes();
    const isize line = x.points * lanes;
    const buffer point_memory(element_of<operand>, y.points * line, {0, 0});
    const buffer product_memory(element_of<sum>, y.points * line, {0, 0});
    auto* const points = point_memory.data<operand>();
    auto* const products = product_memory.data<sum>();

    const isize outputs = rolls.one_in(2) ? x.outputs : roll(1, x.outputs);
    const bool trims = trims_edges<sum> && rolls.one_in(2);
    const isize known_x = trims ? outputs + x.taps - 1 : x.points;
    const isize known_y = trims ? roll(c.row() + 1, y.outputs) + y.taps - 1 : y.points;

    (channels < Format::lanes ? passes.read_narrow : passes.read)(
        c.patch<input>(), {points, lanes, line, y.points, known_x}, channels);
    if (y.points > 1) passes.spread({points, line, lanes, x.points, known_y}, channels);
    c.multiply(points, products, y.needed(known_y), x.needed(known_x));
    if (y.points > 1)
      passes.reduce({products, line, lanes, x.points}, {products, line, lanes, x.points}, channels);
    const destination to(adapter::facts, {outputs, channels, Format::lanes}, c);
    passes.emit({products + c.row() * line, lanes, line, 1}, c.starts().data<sum>(),
                adapter::aimed_at(to), outputs);
    check.expect(to.is_right(c.tolerance()) && point_memory.has_clean_margins() &&
                     product_memory.has_clean_margins(),
                 outputs, " outputs, ", channels, " channels");
  }
}

template <class Format, class X, class Y = X>
void check_tile(const char* type) {
  check_passes(report(type, " Winograd transforms of ", long{Y::points}, " by ", long{X::points}),
               transforms_for<Format, Y, X>(), Y::size, X::size);
}

// In float, each count of points.
template <class Format>
void check_winograd(const char* type) {
  check_tile<Format, tile_of<Format::is_integer ? 2 : 4, 3>>(type);
  if constexpr (std::is_same_v<typename Format::input, float>) {
    check_tile<Format, tile_of<2, 2>>(type);
    check_tile<Format, tile_of<2, 3>>(type);
    check_tile<Format, tile_of<3, 3>>(type);
    check_tile<Format, tile_of<5, 3>>(type);
    check_tile<Format, tile_of<6, 3>>(type);
    check_tile<Format, tile_of<3, 7>, tile_of<1, 1>>(type);
    check_tile<Format, tile_of<4, 7>, tile_of<1, 1>>(type);
  }
}

}  // namespace test
