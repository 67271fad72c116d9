// A fixed convolution that computes one band of its output. Only the band's place and height are
// not constants.
#pragma once

#include "../front/band_plan.hpp"
#include "../front/fixed_packing.hpp"
#include "../front/stream_calls.hpp"
#include "../policy/automatic.hpp"
#include "crew.hpp"

CONVKIT_BEGIN_OPERATORS

// The call's tensors are exactly the band's, or empty if they are not in memory.
CONVKIT_NOINLINE inline status check_band(const run_needs& whole, const run_call& given,
                                          bool has_residual) {
  if (has_residual && given.residual.size() == 0)
    return {status_code::short_buffer, about_residual.if_short};
  run_needs needs = whole;
  needs.input = greater(given.input.size(), 1);
  needs.output = given.output.size();
  return check_run(needs, given);
}

template <class Fixed, class T>
class fixed_band_calls : public pack_calls<fixed_band_calls<Fixed, T>, T, Fixed::needs.packed>,
                         public fixed_packing<Fixed, T, T> {
  friend pack_calls<fixed_band_calls, T, Fixed::needs.packed>;

 public:
  // The residual, if there is one, has the output's shape.
  template <class... Residual>
  CONVKIT_INLINE status run(const band& turn, resident<T> input, const_packed_weights packed,
                            workspace scratch, Residual... residual) const {
    return in_turns(
        [](const run_call& given, range rows, range read) CONVKIT_INLINE_LAMBDA {
          compute<(sizeof...(Residual) > 0)>(given, rows, read);
          return status{};
        },
        turn, input, packed, scratch, residual...);
  }

  // Only a band with enough work is shared.
  template <class... Residual>
  CONVKIT_INLINE status run(crew workers, const band& turn, resident<T> input,
                            const_packed_weights packed, workspace scratch,
                            Residual... residual) const {
    constexpr const plan& p = Fixed::value;
    constexpr float row_cycles = p.chosen.scheduled.cycles / times(bands.whole.output);
    if (times(turn.rows.size(), row_cycles) < machine::least_shared_cycles) workers = {};
    return in_turns(
        [&](const run_call& given, range rows, range read) {
          return share_parts(workers, p.facts, [&](range parts, isize worker) {
            compute<(sizeof...(Residual) > 0)>(given, rows, read, share_of_band{parts, worker});
          });
        },
        turn, input, packed, scratch, residual...);
  }

 private:
  static constexpr banding bands = banding::of(Fixed::request.layer);

  struct share_of_band {
    range parts;
    isize worker;
  };

  // Calls use(call, rows, inputs) for as many rows at a time as the engine takes.
  template <class Use, class... Residual>
  CONVKIT_INLINE static status in_turns(Use use, const band& turn, resident<T> input,
                                        const_packed_weights packed, workspace scratch,
                                        Residual... residual) {
    for (isize first = turn.rows.first;; first += bands.tallest) {
      const bool is_last =
          bands.tallest == bands.whole.output || turn.rows.last - first <= bands.tallest;
      const range rows{first, is_last ? turn.rows.last : first + bands.tallest};
      const range read = bands.inputs_of(rows);
      const isize written = rows.size() * bands.output_row;
      const span<T> output{turn.target<T>().data() + (first - turn.rows.first) * bands.output_row,
                           static_cast<std::size_t>(written)};
      const run_call given = run_call::of(
          input.part(read.first * bands.input_row, read.size() * bands.input_row), packed, output,
          scratch, residual.part(first * bands.output_row, written)...);
      status result = check_band(Fixed::needs, given, sizeof...(Residual) > 0);
      if (result.ok()) result = use(given, rows, read);
      if (is_last || !result.ok()) return result;
    }
  }

  // In two rounds, as in `fixed_plan::compute`.
  template <bool Residual, class... Share>
  [[gnu::flatten]] static void compute(const run_call& given, range rows, range read,
                                       Share... mine) {
    compute_folded<Residual>(given, rows, read, mine...);
  }

  template <bool Residual, class... Share>
  [[gnu::flatten]] static void compute_folded(const run_call& given, range rows, range read,
                                              Share... mine) {
    if (rows.size() < 1 || rows.size() > bands.tallest) __builtin_unreachable();
    constexpr const plan& p = Fixed::value;
    // Flattening it here would keep the geometry in memory at -Os, and then nothing would fold.
    constexpr bool flattens = p.chosen.scheduled.view == reshaping::flattened;
    constexpr bool is_one_line = flattens && p.view.y.output < p.layer.y.output;
    resolved_layer g = is_one_line ? p.view : p.layer;
    if constexpr (is_one_line) {
      g.x.input = g.x.output = g.x.stored.last = rows.size() * p.layer.x.output;
    } else {
      bands.aim(g, rows, read);
      if (!flattens) p.view_for(g);
    }
    share_of_band work{parts_within(p, g), 0};
    ((work = {within(work.parts, mine.parts), mine.worker}), ...);
    if (sizeof...(Share) == 0 || work.parts.size() > 0)
      Fixed::template run<Residual, false>(g, given, work.parts, work.worker);
  }
};

template <class T, const layer& Layer, class Policy = automatic, class Out = T,
          const options& Options = default_options>
using band_convolution =
    fixed_band_calls<fixed_plan_of<band_planner, T, Layer, Policy, Out, Options>, T>;

CONVKIT_END_OPERATORS
