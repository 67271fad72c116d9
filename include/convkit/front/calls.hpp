// The calls that plans share. They have no target code, so that `any_convolution` has them too.
#pragma once

#include <cstddef>

#include "../core/call.hpp"

CONVKIT_BEGIN_CORE
namespace detail {

// Sizes and packing. `Plan` supplies facts() and pack_with(arguments, packed). A size that is known
// at compile time is checked against static buffers.
template <class Plan, class T, wide PackedBytes = 0>
class pack_calls {
  using packed_target = view_of<packed_weights, PackedBytes>;

 public:
  using bias_type = typename number<T>::bias;

  [[nodiscard]] constexpr status validate() const { return self().facts().verdict; }
  // The algorithm in use.
  [[nodiscard]] constexpr const char* name() const { return self().facts().name; }
  [[nodiscard]] constexpr shape output_shape() const { return self().facts().output; }
  [[nodiscard]] constexpr int output_depth() const { return self().facts().output_depth; }

  // In elements. With pitches, a tensor runs from its first element through its last.
  [[nodiscard]] constexpr std::size_t input_size() const { return self().facts().needs.input; }
  [[nodiscard]] constexpr std::size_t output_size() const { return self().facts().needs.output; }
  [[nodiscard]] constexpr std::size_t weights_size() const { return self().facts().weights; }

  [[nodiscard]] constexpr std::size_t packed_bytes() const { return self().facts().needs.packed; }
  // For all the workers together.
  [[nodiscard]] constexpr std::size_t workspace_bytes() const {
    return self().facts().needs.workspace;
  }

  // An empty bias means none.
  status pack(weights_argument<T> weights, bias_argument<T> bias, packed_target packed) const {
    check_quantization<T, false>();
    return self().pack_with({weights, bias, access::fields(quantization{})}, packed);
  }

  status pack(weights_argument<T> weights, bias_argument<T> bias, const quantization& scales,
              packed_target packed) const {
    check_quantization<T, true>();
    return self().pack_with({weights, bias, access::fields(scales)}, packed);
  }

 protected:
  [[nodiscard]] CONVKIT_INLINE constexpr const Plan& self() const {
    return static_cast<const Plan&>(*this);
  }
};

// Calls compute(parts, worker), if the plan has them.
template <class Compute>
CONVKIT_INLINE status with_part(const plan_facts& facts, std::size_t part, std::size_t worker,
                                const Compute& compute) {
  if (part >= facts.parts) return {status_code::invalid_argument, "the part is not below parts()"};
  if (worker >= facts.workers)
    return {status_code::invalid_argument, "the worker is not below the options' workers"};
  const auto index = static_cast<isize>(part);
  compute(range{index, index + 1}, static_cast<isize>(worker));
  return {};
}

// The same for each of the parts that an executor names.
template <class Executor, class Compute>
CONVKIT_INLINE status share_parts(Executor& executor, const plan_facts& facts, Compute compute) {
  bool strayed = false;
  executor(std::size_t{facts.parts}, std::size_t{facts.workers},
           [&](std::size_t part, std::size_t worker) {
             if (!with_part(facts, part, worker, compute).ok())
               __atomic_store_n(&strayed, true, __ATOMIC_RELAXED);
           });
  if (!strayed) return {};
  return {status_code::invalid_argument,
          "the executor named a part or a worker that does not exist"};
}

// Adds the calls that run a whole layer. `Plan` also supplies check(call), and compute<Residual>(
// call, parts, worker).
template <class Plan, class T, class Out, wide PackedBytes = 0, wide WorkspaceBytes = 0>
class run_calls : public pack_calls<Plan, T, PackedBytes> {
  using packed_source = view_of<const_packed_weights, PackedBytes>;
  using scratch_view = view_of<workspace, WorkspaceBytes>;
  using pack_calls<Plan, T, PackedBytes>::self;

 public:
  [[nodiscard]] constexpr std::size_t parts() const { return self().facts().parts; }

  CONVKIT_INLINE status run(span<const T> input, packed_source packed, span<Out> output,
                            scratch_view scratch) const {
    return run_whole<false>(run_call::of(input, packed, output, scratch));
  }

  // The residual is laid out like the output, and may be exactly the output.
  CONVKIT_INLINE status run(span<const T> input, packed_source packed, span<Out> output,
                            scratch_view scratch, span<const Out> residual) const {
    return run_whole<true>(run_call::of(input, packed, output, scratch, residual));
  }

  // Parts may run in any order, and at once if their workers differ.
  CONVKIT_INLINE status run_part(std::size_t part, std::size_t worker, span<const T> input,
                                 packed_source packed, span<Out> output,
                                 scratch_view scratch) const {
    return run_one<false>(run_call::of(input, packed, output, scratch), part, worker);
  }

  CONVKIT_INLINE status run_part(std::size_t part, std::size_t worker, span<const T> input,
                                 packed_source packed, span<Out> output, scratch_view scratch,
                                 span<const Out> residual) const {
    return run_one<true>(run_call::of(input, packed, output, scratch, residual), part, worker);
  }

  // executor(parts, workers, task) must call task(part, worker) once for each part, never with the
  // same worker twice at a time, and return when all are done.
  template <class Executor>
  status run(Executor&& executor, span<const T> input, packed_source packed, span<Out> output,
             scratch_view scratch) const {
    return run_shared<false>(executor, run_call::of(input, packed, output, scratch));
  }

  template <class Executor>
  status run(Executor&& executor, span<const T> input, packed_source packed, span<Out> output,
             scratch_view scratch, span<const Out> residual) const {
    return run_shared<true>(executor, run_call::of(input, packed, output, scratch, residual));
  }

 private:
  template <bool Residual>
  CONVKIT_INLINE status run_whole(const run_call& call) const {
    const status result = self().check(call);
    if (result.ok()) self().template compute<Residual>(call, {0, static_cast<isize>(parts())}, 0);
    return result;
  }

  template <bool Residual>
  CONVKIT_INLINE status run_one(const run_call& call, std::size_t part, std::size_t worker) const {
    const status result = self().check(call);
    if (!result.ok()) return result;
    return with_part(self().facts(), part, worker,
                     [&](range parts, isize own) CONVKIT_INLINE_LAMBDA {
                       self().template compute<Residual>(call, parts, own);
                     });
  }

  template <bool Residual, class Executor>
  status run_shared(Executor& executor, const run_call& call) const {
    const status result = self().check(call);
    if (!result.ok()) return result;
    return share_parts(executor, self().facts(), [&](range parts, isize worker) {
      self().template compute<Residual>(call, parts, worker);
    });
  }
};

}  // namespace detail
CONVKIT_END_CORE
