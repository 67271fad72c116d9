// The matrix kernel: every register tile of a loop, on every length of run up to nine steps. Where
// the target has a line kernel in assembly, that takes its share.
#pragma once

#include <convkit/engine/multiply.hpp>

#include "support/report.hpp"
#include "support/stores.hpp"

namespace test {

struct loop_facts {
  element_type input, weight, sum;
  isize lanes, depth, ways, input_offset;
  bool takes_zero_points;
  bool is_gathered;  // Then rows are single runs that follow each other.
  wide largest_sum;
};

// A random job, and the definition of its sums.
class gemm_case {
 public:
  CONVKIT_NOINLINE gemm_case(const loop_facts& facts, isize rows, isize vectors, isize length)
      : facts_(facts),
        length_(length),
        width_(vectors * facts.lanes / facts.ways),
        columns_(rolls.one_in(2) ? width_ : width_ - roll(0, facts.lanes / facts.ways - 1)),
        inner_(draw_taps(length, round_up(length, facts.depth) * width_)),
        outer_(draw_taps(inner_.count * inner_.input_step, inner_.count * inner_.weight_step)),
        row_step_(facts.is_gathered ? length : roll(1, length + 3)),
        values_(operand_values::within(facts.input, facts.weight,
                                       outer_.count * inner_.count * length, facts.largest_sum)),
        inputs_(facts.input, input_at(rows - 1, outer_.count - 1, inner_.count - 1, length),
                values_.inputs),
        weights_(facts.weight, outer_.count * outer_.weight_step, values_.weights, weight_slack),
        starts_(facts.sum, vectors * facts.lanes, values_.starts),
        zero_points_(element_of<std::int8_t>, vectors * facts.lanes, {-128, 127}),
        has_zero_points_(facts.takes_zero_points && rolls.one_in(3)),
        input_zero_point_(values_.inputs.draw()) {
    for (isize run = 0; run < outer_.count * inner_.count; ++run) {
      for (isize k = length; k % facts.depth != 0; ++k) {
        for (isize f = 0; f < width_; ++f) weights_.set(weight_at(run, k, f), 0);
      }
    }
  }

  [[nodiscard]] isize columns() const { return columns_; }
  [[nodiscard]] const buffer& inputs() const { return inputs_; }

  [[nodiscard]] CONVKIT_NOINLINE wide sum(isize row, isize filter) const {
    const wide zero_point = has_zero_points_ ? zero_points_[filter] : 0;
    wide total = starts_[filter];
    for (isize run = 0; run < outer_.count * inner_.count; ++run) {
      const isize first = input_at(row, run / inner_.count, run % inner_.count, 0);
      for (isize k = 0; k < length_; ++k) {
        const wide x = inputs_[first + k];
        total += (x + facts_.input_offset) * weights_[weight_at(run, k, filter)] -
                 (x - input_zero_point_) * zero_point;
      }
    }
    return total;
  }

  template <class Loop>
  [[nodiscard]] gemm_job<Loop> job(const buffer& inputs, bool is_alone) const {
    gemm_job<Loop> job{inputs.data<typename Loop::input>(),
                       row_step_,
                       weights_.data<typename Loop::weight>(),
                       starts_.data<typename Loop::sum>(),
                       length_,
                       outer_,
                       inner_,
                       rolls.pick({0, 8192}),
                       is_alone,
                       {}};
    if constexpr (Loop::takes_zero_points) {
      if (has_zero_points_) job.zero_points = {zero_points_.data<std::int8_t>(), input_zero_point_};
    }
    return job;
  }

 private:
  [[nodiscard]] tap_loop draw_taps(isize inputs, isize weights) const {
    if (facts_.is_gathered) return {1, inputs, weights};
    return {rolls.pick({1, 1, 1, 2, 2, 3}), inputs + roll(0, 2), weights};
  }
  [[nodiscard]] isize input_at(isize row, isize i, isize j, isize k) const {
    return row * row_step_ + i * outer_.input_step + j * inner_.input_step + k;
  }
  [[nodiscard]] isize weight_at(isize run, isize k, isize filter) const {
    const isize in_step = k & (facts_.depth - 1);
    return run * inner_.weight_step + (k - in_step) * width_ + filter * facts_.depth + in_step;
  }

  loop_facts facts_;
  isize length_, width_, columns_;
  tap_loop inner_, outer_;
  isize row_step_;
  operand_values values_;
  buffer inputs_, weights_, starts_, zero_points_;
  bool has_zero_points_;
  std::int32_t input_zero_point_;
};

template <class Input, class Loop, class Store>
constexpr loop_facts facts_of_loop(const element_type& weight) {
  return {element_of<Input>,
          weight,
          element_of<typename Loop::sum>,
          vec<typename Loop::sum>::lanes,
          Loop::depth,
          Loop::ways,
          Loop::input_offset,
          Loop::takes_zero_points,
          !std::is_same_v<Input, typename Loop::input>,
          store_adapter<Store>::facts.largest_sum};
}

// Lines of one tile of each height, and then of several.
inline isize rows_for(isize height, isize tallest) {
  return height <= tallest ? height : roll(tallest + 1, 3 * tallest + 1);
}

template <class Loop, class Store>
void check_loop(report check, const element_type& weight) {
  const loop_facts facts = facts_of_loop<typename Loop::input, Loop, Store>(weight);
  const isize grain = Loop::ways > 1 ? Loop::depth : 1;
  const isize longest = clamped(9 * Loop::depth, 18, 72);
  for (int vectors = 1; vectors <= Loop::max_vectors; ++vectors) {
    for (isize height = 1; height <= Loop::max_rows(vectors) + 2; ++height) {
      for (isize length = 0; length <= longest; length += grain) {
        const isize rows = rows_for(height, Loop::max_rows(vectors));
        const gemm_case c(facts, rows, vectors, length);
        const destination to(store_adapter<Store>::facts, {rows, c.columns(), facts.lanes}, c);
        multiply_line(c.job<Loop>(c.inputs(), rows == 1 && rolls.one_in(2)),
                      store_adapter<Store>::aimed_at(to), rows);
        check.expect(to.is_right(), rows, " rows, ", c.columns(), " columns, length ", length);
      }
    }
  }
}

// im2col's loop, where that takes inputs which were widened in place. Only its widest tiles.
template <class Format, class Widener>
void check_gathered_loop(report check) {
  using input = typename Format::input;
  using loop = job_loop<Format, typename Widener::type>;
  using store = store_of<Format>;
  constexpr int vectors = loop::max_vectors;
  const loop_facts facts =
      facts_of_loop<input, loop, store>(weight_element<Format, typename loop::weight>());
  for (isize height = 1; height <= loop::max_rows(vectors) + 4; ++height) {
    for (isize length = loop::depth; length <= 36 * loop::depth; length += loop::depth) {
      const isize rows = rows_for(height, loop::max_rows(vectors));
      const gemm_case c(facts, rows, vectors, length);
      const isize elements = round_up(rows * length, facts.lanes);
      const isize spare = Widener::spare_rows * length;
      const buffer workspace(element_of<typename loop::input>, elements, spare);
      input* const narrow = workspace.data<input>() + elements + spare;
      for (isize i = 0; i < rows * length; ++i) narrow[i] = c.inputs().data<input>()[i];
      Widener::widen(narrow, workspace.data<typename loop::input>(), rows, length);
      const destination to(store_adapter<store>::facts, {rows, c.columns(), facts.lanes}, c);
      multiply_line<known_tiles<vectors, vectors>>(c.job<loop>(workspace, false),
                                                   store_adapter<store>::aimed_at(to), rows);
      check.expect(to.is_right(), rows, " rows, ", c.columns(), " columns, length ", length);
    }
  }
}

template <class Format, class Loop>
void check_loop_of(report check) {
  check_loop<job_loop<Format, Loop>, store_of<Format>>(
      check, weight_element<Format, typename Loop::weight>());
}

template <class Format>
void check_gemm(const char* type) {
  using input = typename Format::input;
  using narrow = typename narrow_loop<input, typename Format::weight, typename Format::sum>::type;
  using row = typename row_loop<input, typename Format::weight, typename Format::sum>::type;
  using widener = gathered_loop<input, typename Format::weight, typename Format::sum>;
  check_loop_of<Format, loop_of<Format>>(report(type, " matrix tiles"));
  if constexpr (!std::is_void_v<narrow>)
    check_loop_of<Format, narrow>(report(type, " narrow matrix tiles"));
  if constexpr (!std::is_void_v<row>) check_loop_of<Format, row>(report(type, " matrix rows"));
  if constexpr (!std::is_same_v<input, typename widener::type::input>)
    check_gathered_loop<Format, widener>(report(type, " gathered matrix tiles"));
  if constexpr (std::is_same_v<input, std::int8_t>) {
    if constexpr (machine::small_code && Format::lanes == 1 && Format::requantizes)
      check_loop_of<Format, unrolled_loop<input, 3>>(report(type, " unrolled matrix tiles"));
    using points = inner_loop<std::int16_t, std::int16_t, std::int32_t>;
    element_type weight = element_of<typename points::weight>;
    weight.lowest = -(weight.highest = 9 * 255);  // The largest that the transform makes.
    check_loop<points, clamp_store<std::int32_t, std::int32_t>>(
        report(type, " matrix tiles of Winograd's points"), weight);
  }
}

}  // namespace test
