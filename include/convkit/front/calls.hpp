// The calls that `convolution` and `fixed_convolution` share: they check their arguments, and hand
// over to the chosen engine. They are inlined, so that a constant decision folds into them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "../policy/packing/pack.hpp"
#include "buffers.hpp"
#include "prepare.hpp"

CONVKIT_BEGIN_DETAIL

template <class T, class Out>
struct pack_call {
  span<const T> weights;
  span<const typename numbers<T, Out>::bias> bias;
  const quantization_fields& scales;

  [[nodiscard]] constexpr packer<T, Out> source(const decision& d) const {
    return {d.layer, weights.data(), bias, scales};
  }

  [[nodiscard]] constexpr status check(const decision& d) const {
    const status buffers =
        first_refusal(d.verdict(), check_buffer(weights, d.layer.weight_count(), about_weights),
                      check_buffer(bias, bias.empty() ? 0 : d.layer.all_filters(), about_bias));
    return buffers.ok() ? source(d).check() : buffers;
  }

  [[nodiscard]] status check(const decision& d, packed_weights packed) const {
    const status result =
        first_refusal(check(d), check_buffer(packed, d.chosen.packed_bytes, about_packed));
    if (!result.ok()) return result;
    const region target{packed.data(), static_cast<std::size_t>(d.chosen.packed_bytes)};
    const auto holds = [&](auto values, wide count) {
      return target.overlaps(region_of(values, count));
    };
    const auto holds_all = [&](auto values) {
      return holds(values, static_cast<wide>(values.size()));
    };
    if (holds(weights, d.layer.weight_count()) ||
        holds(bias, bias.empty() ? 0 : d.layer.all_filters()) || holds_all(scales.scales) ||
        holds_all(scales.multipliers) || holds_all(scales.shifts)) {
      return overlap("the packed weights overlap the weights, bias or scales");
    }
    return {};
  }

  // The zeros are the padding of every section.
  template <class Engine>
  CONVKIT_NOINLINE void fill(const Engine& engine, const decision& d, packed_weights packed) const {
    __builtin_memset(packed.data(), 0, static_cast<std::size_t>(d.chosen.packed_bytes));
    auto* const bytes = static_cast<unsigned char*>(packed.data());
    *bytes = static_cast<unsigned char>(aligned(bytes) - bytes);
    source(d).fill(engine, d.tag, packed_layout<Engine>(engine, d.layer).in(packed.data()));
  }
};

template <class T, class Out>
struct run_call {
  span<const T> input;
  const_packed_weights packed;
  span<Out> output;
  workspace scratch;
  span<const Out> residual;

  [[nodiscard]] CONVKIT_INLINE status check(const decision& d) const {
    const isize residual_extent = residual.empty() ? 0 : d.layer.out.extent;
    const status sizes =
        first_refusal(d.verdict(), check_buffer(input, d.layer.in.extent, about_input),
                      check_buffer(output, d.layer.out.extent, about_output),
                      check_buffer(packed, d.chosen.packed_bytes, about_packed),
                      check_buffer(scratch, d.chosen.workspace_bytes, about_workspace),
                      check_buffer(residual, residual_extent, about_residual));
    if (!sizes.ok()) return sizes;
    if (std::is_same_v<Out, std::int8_t> && !residual.empty()) {
      return unsupported("int8 outputs take no residual, since it would need a scale of its own");
    }

    const region in = region_of(input, d.layer.in.extent);
    const region out = region_of(output, d.layer.out.extent);
    const region extra = region_of(residual, residual_extent);
    const region weights{packed.data(), static_cast<std::size_t>(d.chosen.packed_bytes)};
    const region work{scratch.data(), static_cast<std::size_t>(d.chosen.workspace_bytes)};
    if (out.overlaps(in)) return overlap("the input and the output overlap");
    if (out.overlaps(weights)) return overlap("the output overlaps the packed weights");
    if (out.overlaps(extra) && out.data != extra.data) {
      return overlap("the residual overlaps the output without being the output");
    }
    if (work.overlaps(in) || work.overlaps(out) || work.overlaps(weights) || work.overlaps(extra)) {
      return overlap("the workspace overlaps another buffer");
    }
    if (has_tag(packed.data(), d.tag)) return {};
    return {status_code::not_packed,
            "the packed weights were not packed for this plan, or were misaligned by a move"};
  }

  // Without Residual, the code for one is left out.
  template <bool Residual = true, class Engine>
  CONVKIT_INLINE void run(const Engine& engine, const decision& d, range parts,
                          isize worker) const {
    using format = typename Engine::format;
    using stored = typename format::output;
    const packed_layout layout(engine, d.layer);
    const auto from = layout.in(packed.data());
    const integer_stage stage = format::is_integer ? from.header->stage : integer_stage{};
    requantizer scales{};
    if constexpr (format::requantizes) {
      scales = {from.integers, from.integers + layout.shifts(),
                layout.sizes().table > 0 ? from.table : nullptr};
    }
    typename format::input padding{};
    if constexpr (format::has_zero_point) padding = stage.input_zero_point;
    const auto* const extra = Residual && !residual.empty() ? residual.data() : nullptr;
    const wide slice = d.chosen.schedule.workspace;
    const operands_of<Engine> with{
        reinterpret_cast<const typename format::input*>(input.data()),
        padding,
        from.start,
        from.integers + layout.tap_terms(),
        from.weights,
        {reinterpret_cast<stored*>(output.data()), reinterpret_cast<const stored*>(extra),
         d.layer.activation, stage, scales},
        slice == 0 ? nullptr : aligned(scratch.data()) + slice * worker};
    engine.run(d.view, d.chosen.schedule, with, parts);
  }
};

constexpr status check_part(const decision& d, std::size_t part, std::size_t worker) {
  if (part >= static_cast<std::size_t>(d.parts())) {
    return {status_code::invalid_argument, "the part is not below parts()"};
  }
  if (worker >= static_cast<std::size_t>(d.workers)) {
    return {status_code::invalid_argument, "the worker is not below the options' workers"};
  }
  return {};
}

template <class T, class Out, bool Given>
constexpr void check_quantization() {
  constexpr bool is_needed = numbers<T, Out>::is_quantized;
  static_assert(Given || !is_needed, "convkit: packing int8 weights needs a quantization");
  static_assert(!Given || is_needed, "convkit: only int8 weights take a quantization");
}

// `Plan` supplies decided(), fill(pack_call, packed) and compute(run_call, parts, worker).
// The sizes, if they are known at compile time, are checked against static buffers.
template <class Plan, class T, class Out, wide PackedBytes = 0, wide WorkspaceBytes = 0>
class calls {
  using traits = numbers<T, Out>;
  using packed_target = view_of<packed_weights, PackedBytes>;
  using packed_source = view_of<const_packed_weights, PackedBytes>;
  using scratch_view = view_of<workspace, WorkspaceBytes>;

 public:
  using bias_type = typename traits::bias;

  [[nodiscard]] constexpr status validate() const { return decided().verdict(); }
  // The algorithm in use.
  [[nodiscard]] constexpr const char* name() const { return decided().chosen.name; }
  [[nodiscard]] constexpr shape output_shape() const { return output_shape_of(decided().layer); }

  // In elements. With pitches, a tensor runs from its first element through its last.
  [[nodiscard]] constexpr std::size_t input_size() const { return size(decided().layer.in.extent); }
  [[nodiscard]] constexpr std::size_t output_size() const {
    return size(decided().layer.out.extent);
  }
  [[nodiscard]] constexpr std::size_t weights_size() const {
    return size(decided().layer.weight_count());
  }

  [[nodiscard]] constexpr std::size_t packed_bytes() const {
    return size(decided().chosen.packed_bytes);
  }
  // For all the workers together.
  [[nodiscard]] constexpr std::size_t workspace_bytes() const {
    return size(decided().chosen.workspace_bytes);
  }
  [[nodiscard]] constexpr std::size_t parts() const { return size(decided().parts()); }

  // An empty bias means none.
  status pack(span<const T> weights, span<const bias_type> bias, packed_target packed) const {
    check_quantization<T, Out, false>();
    return pack_with(weights, bias, quantization{}, packed);
  }

  status pack(span<const T> weights, span<const bias_type> bias, const quantization& scales,
              packed_target packed) const {
    check_quantization<T, Out, true>();
    return pack_with(weights, bias, scales, packed);
  }

  // The residual is laid out like the output, and may be exactly the output.
  CONVKIT_INLINE status run(span<const T> input, packed_source packed, span<Out> output,
                            scratch_view scratch, span<const Out> residual = {}) const {
    const run_call<T, Out> call{input, packed, output, scratch, residual};
    const status result = call.check(decided());
    if (result.ok()) plan().compute(call, {0, decided().parts()}, 0);
    return result;
  }

  // Parts may run in any order, and at once if their workers differ.
  CONVKIT_INLINE status run_part(std::size_t part, std::size_t worker, span<const T> input,
                                 packed_source packed, span<Out> output, scratch_view scratch,
                                 span<const Out> residual = {}) const {
    const run_call<T, Out> call{input, packed, output, scratch, residual};
    const status result = call.check(decided());
    return result.ok() ? compute_part(call, part, worker) : result;
  }

  // executor(parts, workers, task) must call task(part, worker) once for each part, never with the
  // same worker twice at a time, and return when all are done.
  template <class Executor>
  status run(Executor&& executor, span<const T> input, packed_source packed, span<Out> output,
             scratch_view scratch, span<const Out> residual = {}) const {
    const run_call<T, Out> call{input, packed, output, scratch, residual};
    const status result = call.check(decided());
    if (!result.ok()) return result;
    bool strayed = false;
    executor(parts(), size(decided().workers), [&](std::size_t part, std::size_t worker) {
      if (!compute_part(call, part, worker).ok())
        __atomic_store_n(&strayed, true, __ATOMIC_RELAXED);
    });
    if (!strayed) return {};
    return {status_code::invalid_argument,
            "the executor named a part or a worker that does not exist"};
  }

 private:
  static constexpr std::size_t size(wide count) { return static_cast<std::size_t>(count); }
  [[nodiscard]] constexpr const Plan& plan() const { return static_cast<const Plan&>(*this); }
  [[nodiscard]] CONVKIT_INLINE constexpr const decision& decided() const {
    return plan().decided();
  }

  status pack_with(span<const T> weights, span<const bias_type> bias, const quantization& scales,
                   packed_weights packed) const {
    const pack_call<T, Out> call{weights, bias, access::fields(scales)};
    const status result = call.check(decided(), packed);
    if (result.ok()) plan().fill(call, packed);
    return result;
  }

  CONVKIT_INLINE status compute_part(const run_call<T, Out>& call, std::size_t part,
                                     std::size_t worker) const {
    const status result = check_part(decided(), part, worker);
    const auto index = static_cast<isize>(part);
    if (result.ok()) plan().compute(call, {index, index + 1}, static_cast<isize>(worker));
    return result;
  }
};

// Stops the build, with one message, for types or a policy that make no sense.
template <class T, class Policy, class Out>
constexpr bool check_arguments() {
  constexpr bool has_types = numbers<T, Out>::supported;
  static_assert(has_types,
                "convkit: the types must be float, half (to half or float), int8_t (to int8_t or "
                "int32_t), qs8 (to qs8 or qs16) or qs16");
  constexpr bool has_offers = all_offers<T, Policy, Out>::type::count > 0;
  static_assert(!has_types || has_offers,
                "convkit: this is not a policy, or not one for this number type");
  return has_types && has_offers;
}

CONVKIT_END_DETAIL
