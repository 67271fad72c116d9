// The calls that `streaming_convolution` and `fixed_streaming_convolution` share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "calls.hpp"
#include "history.hpp"
#include "run_call.hpp"

CONVKIT_BEGIN_DETAIL

// Checks one call of a stream, whose input is whole steps and which writes `written` elements.
template <bool IsShort>
CONVKIT_INLINE status check_step(const plan& p, run_needs needs, run_call call, region state,
                                 isize written, std::size_t weight_bytes) {
  // `check_run` takes no empty tensor, so these stand in.
  std::uint64_t nothing[2]{};
  needs.input = greater(call.input.size(), 1);
  needs.output = static_cast<std::size_t>(greater(written, 1));
  if (call.input.size() == 0) call.input = {&nothing[0], 1};
  if (written == 0) {
    call.output = {&nothing[1], 1};
    call.residual = {};
    needs.is_quantized = false;
  }
  const status result = check_call<IsShort>(p, needs, call, weight_bytes);
  if (!result.ok()) return result;
  const auto meets = [&](const void* data, std::size_t bytes) CONVKIT_INLINE_LAMBDA {
    return bytes != 0 && collide(state.data, state.bytes, data, bytes);
  };
  const std::size_t output_bytes = needs.output * needs.output_element;
  const bool overlaps = meets(call.input.data(), needs.input * needs.input_element) ||
                        meets(call.output.data(), output_bytes) ||
                        meets(call.packed.data(), needs.packed) ||
                        meets(call.scratch.data(), needs.workspace) ||
                        meets(call.residual.data(), call.residual.size() == 0 ? 0 : output_bytes) ||
                        (p.chosen.layout.is_in_place &&
                         meets(weights_in_place(call), p.facts.weights * weight_bytes));
  return overlaps ? overlap("the state overlaps another buffer") : status{};
}

// The parts that a layer within the plan's envelope may have.
CONVKIT_INLINE range parts_within(const plan& p, const resolved_layer& g) {
  const isize count = p.layer.is_transposed ? static_cast<isize>(phases(g).counts().product()) : 1;
  return {0, count * p.chosen.layout.slices.count * p.chosen.parts_each};
}

// `Plan` also supplies planned(), needs(), time(), state_asks(), and step<Residual>(call, state,
// ends), which is `any_step` with its own engine.
template <class Plan, class T, class Out, wide PackedBytes = 0, wide WorkspaceBytes = 0,
          wide StateBytes = 0>
class stream_calls : public pack_calls<Plan, T, PackedBytes> {
  using packed_source = view_of<const_packed_weights, PackedBytes>;
  using scratch_view = view_of<workspace, WorkspaceBytes>;
  using state_view = view_of<stream_state, StateBytes>;
  using pack_calls<Plan, T, PackedBytes>::self;

 public:
  [[nodiscard]] constexpr std::size_t state_bytes() const { return self().state_asks().bytes; }

  // Starts a signal.
  status reset(state_view state) const {
    const status result =
        first_refusal(self().facts().verdict, check_vector_length(),
                      check_buffer(state, static_cast<wide>(state_bytes()), about_state));
    if (!result.ok()) return result;
    const std::uintptr_t end =
        reinterpret_cast<std::uintptr_t>(state.data()) + sizeof(stream_header);
    const auto offset =
        static_cast<std::uint32_t>(sizeof(stream_header) + -end % history_alignment);
    write_header(state, {self().time().start(), 0, offset, 0}, self().state_asks().tag);
    return {};
  }

  // How many steps a push of so many would write. Zero if the state or the count would be refused.
  [[nodiscard]] std::size_t steps_for(state_view state, std::size_t steps) const {
    const timeline& t = self().time();
    stream_header header{};
    if (!open(state, header).ok() || steps > static_cast<std::size_t>(t.most_in)) return 0;
    return static_cast<std::size_t>(t.due(t.fed(header.at, static_cast<isize>(steps))));
  }

  // The same for `finish`.
  [[nodiscard]] std::size_t steps_left(state_view state) const {
    stream_header header{};
    return open(state, header).ok() ? static_cast<std::size_t>(self().time().due_at_end(header.at))
                                    : 0;
  }

  CONVKIT_INLINE progress push(span<const T> input, packed_source packed, span<Out> output,
                               state_view state, scratch_view scratch) const {
    return self().template step<false>(run_call::of(input, packed, output, scratch), state, false);
  }

  // The residual is laid out like the steps that the call writes, and may be exactly the output.
  CONVKIT_INLINE progress push(span<const T> input, packed_source packed, span<Out> output,
                               state_view state, scratch_view scratch,
                               span<const Out> residual) const {
    return self().template step<true>(run_call::of(input, packed, output, scratch, residual), state,
                                      false);
  }

  // Ends the signal, and writes the outputs that were waiting for its end.
  CONVKIT_INLINE progress finish(packed_source packed, span<Out> output, state_view state,
                                 scratch_view scratch) const {
    return self().template step<false>(run_call::of<T>({}, packed, output, scratch), state, true);
  }

  CONVKIT_INLINE progress finish(packed_source packed, span<Out> output, state_view state,
                                 scratch_view scratch, span<const Out> residual) const {
    return self().template step<true>(run_call::of<T>({}, packed, output, scratch, residual), state,
                                      true);
  }

 protected:
  CONVKIT_INLINE status open(stream_state state, stream_header& header) const {
    if (!self().facts().verdict.ok()) return self().facts().verdict;
    if (const status fit = check_vector_length(); !fit.ok()) return fit;
    return read_header(state, self().state_asks(), sizeof(T), header);
  }

  // Any push or finish. run(layer, call) runs the plan's engine.
  template <class Run>
  CONVKIT_INLINE progress any_step(const run_call& call, stream_state state, bool ends,
                                   Run run) const {
    const timeline& t = self().time();
    stream_header header{};
    const status opened = open(state, header);
    if (!opened.ok()) return opened;
    if (call.input.size() > static_cast<std::size_t>(t.most_in * t.in.pitch))
      return status{status_code::invalid_argument, "the input has more steps than the layer's"};
    const auto size = static_cast<isize>(call.input.size());
    const isize steps = quotient(size + t.in.pitch - 1, t.in.pitch);
    if (size < t.in.size_of(steps))
      return status{status_code::invalid_argument, "the input is not a whole number of steps"};
    if (ends && self().planned().layer.pad_mode == reflect && !t.can_reflect(header.at))
      return invalid_layer("the signal is too short for its padding to reflect it");
    const stream_position at = t.fed(header.at, steps);
    return take(call, state, header,
                {steps, t.held(header.at), ends ? t.due_at_end(at) : t.due(at), at.next, ends},
                run);
  }

  struct step_counts {
    isize steps, held, outputs;
    std::int32_t next;  // Once the steps are in.
    bool ends;
  };

  template <bool IsSteady = false, class Run>
  CONVKIT_INLINE progress take(run_call call, stream_state state, stream_header header,
                               step_counts counts, Run run) const {
    const plan& p = self().planned();
    const timeline& t = self().time();
    const status result =
        check_step<IsSteady>(p, self().needs(), call, {state.data(), state_bytes()},
                             t.out.size_of(counts.outputs), weight_bytes_of<T>);
    if (!result.ok()) return result;

    header.at = {t.fed(header.at, counts.steps).seen, counts.next};
    history<T> past(t, state, header);
    const auto* const input = static_cast<const T*>(call.input.data());
    // The `early` outputs read the state, to which all but the `skipped` steps are appended.
    const isize skipped =
        t.reads_in_place && counts.steps > 2 * t.history ? counts.steps - t.history : 0;
    const isize early = skipped == 0
                            ? counts.outputs
                            : lesser(t.starting_before(header.at, counts.steps), counts.outputs);
    if (t.history > 0) {
      if (counts.steps > 0) past.append(input, counts.steps - skipped);
      call.input = {past.last(counts.held), 0};
    }
    // The first and the last outputs may come in a burst that is larger than the schedule's.
    for (isize done = 0; done < counts.outputs;) {
      const bool is_early = done < early;
      const isize count = lesser(t.steady_out, (is_early ? early : counts.outputs) - done);
      stream_position at = t.emitted(header.at, done);
      if (is_early) {
        at.next += static_cast<std::int32_t>(skipped);
      } else {
        call.input = {input, 0};
      }
      resolved_layer g = p.layer;
      t.aim(g, at, counts.steps + (is_early ? counts.held - skipped : 0), count);
      p.view_for(g);
      g.out.origin += done * t.out.pitch;
      run(g, call);
      done += count;
    }
    header.at = t.emitted(header.at, counts.outputs);
    if (t.history > 0)
      header.head = static_cast<std::int32_t>(skipped > 0 ? past.replace(input, counts.steps)
                                                          : past.advance(counts.steps));
    const std::uint32_t tag = self().state_asks().tag;
    write_header(state, header, tag);
    if (counts.ends)
      store_word(static_cast<char*>(state.data()) + offsetof(stream_header, seal),
                 ~header.seal_for(tag));
    return {{}, static_cast<std::size_t>(counts.outputs)};
  }
};

CONVKIT_END_DETAIL
