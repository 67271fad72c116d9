// The calls that `convolution` and `fixed_convolution` share: they check their arguments, and hand
// over to the chosen engine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "pack_call.hpp"
#include "run_call.hpp"

CONVKIT_BEGIN_DETAIL

// `Plan` supplies planned(), needs(), fill(packer, packed) and compute<Residual>(call, parts,
// worker). The sizes, if they are known at compile time, are checked against static buffers.
template <class Plan, class T, class Out, wide PackedBytes = 0, wide WorkspaceBytes = 0>
class calls {
  using packed_target = view_of<packed_weights, PackedBytes>;
  using packed_source = view_of<const_packed_weights, PackedBytes>;
  using scratch_view = view_of<workspace, WorkspaceBytes>;

 public:
  using bias_type = typename number<T>::bias;

  [[nodiscard]] constexpr status validate() const { return planned().verdict(); }
  // The algorithm in use.
  [[nodiscard]] constexpr const char* name() const { return planned().chosen.name; }
  [[nodiscard]] constexpr shape output_shape() const { return output_shape_of(planned().layer); }
  [[nodiscard]] constexpr int output_depth() const {
    return static_cast<int>(planned().layer.z.output);
  }

  // In elements. With pitches, a tensor runs from its first element through its last.
  [[nodiscard]] constexpr std::size_t input_size() const { return planned().needs.input; }
  [[nodiscard]] constexpr std::size_t output_size() const { return planned().needs.output; }
  [[nodiscard]] constexpr std::size_t weights_size() const {
    return size(planned().layer.weight_count());
  }

  [[nodiscard]] constexpr std::size_t packed_bytes() const { return planned().needs.packed; }
  // For all the workers together.
  [[nodiscard]] constexpr std::size_t workspace_bytes() const { return planned().needs.workspace; }
  [[nodiscard]] constexpr std::size_t parts() const { return size(planned().parts()); }

  // An empty bias means none.
  status pack(weights_argument<T> weights, bias_argument<T> bias, packed_target packed) const {
    check_quantization<T, false>();
    return pack_with({weights, bias, access::fields(quantization{})}, packed);
  }

  status pack(weights_argument<T> weights, bias_argument<T> bias, const quantization& scales,
              packed_target packed) const {
    check_quantization<T, true>();
    return pack_with({weights, bias, access::fields(scales)}, packed);
  }

  CONVKIT_INLINE status run(span<const T> input, packed_source packed, span<Out> output,
                            scratch_view scratch) const {
    return run_whole<false>(erase(input, packed, output, scratch));
  }

  // The residual is laid out like the output, and may be exactly the output.
  CONVKIT_INLINE status run(span<const T> input, packed_source packed, span<Out> output,
                            scratch_view scratch, span<const Out> residual) const {
    return run_whole<true>(erase(input, packed, output, scratch, residual));
  }

  // Parts may run in any order, and at once if their workers differ.
  CONVKIT_INLINE status run_part(std::size_t part, std::size_t worker, span<const T> input,
                                 packed_source packed, span<Out> output,
                                 scratch_view scratch) const {
    return run_one<false>(erase(input, packed, output, scratch), part, worker);
  }

  CONVKIT_INLINE status run_part(std::size_t part, std::size_t worker, span<const T> input,
                                 packed_source packed, span<Out> output, scratch_view scratch,
                                 span<const Out> residual) const {
    return run_one<true>(erase(input, packed, output, scratch, residual), part, worker);
  }

  // executor(parts, workers, task) must call task(part, worker) once for each part, never with the
  // same worker twice at a time, and return when all are done.
  template <class Executor>
  status run(Executor&& executor, span<const T> input, packed_source packed, span<Out> output,
             scratch_view scratch) const {
    return run_shared<false>(executor, erase(input, packed, output, scratch));
  }

  template <class Executor>
  status run(Executor&& executor, span<const T> input, packed_source packed, span<Out> output,
             scratch_view scratch, span<const Out> residual) const {
    return run_shared<true>(executor, erase(input, packed, output, scratch, residual));
  }

 private:
  static constexpr std::size_t size(wide count) { return static_cast<std::size_t>(count); }
  [[nodiscard]] CONVKIT_INLINE constexpr const Plan& self() const {
    return static_cast<const Plan&>(*this);
  }
  [[nodiscard]] CONVKIT_INLINE constexpr const plan& planned() const { return self().planned(); }

  CONVKIT_INLINE static run_call erase(span<const T> input, const_packed_weights packed,
                                       span<Out> output, workspace scratch,
                                       span<const Out> residual = {}) {
    return {{input.data(), input.size()},
            packed,
            {output.data(), output.size()},
            scratch,
            {residual.data(), residual.size()}};
  }

  [[nodiscard]] CONVKIT_INLINE status check(const run_call& call) const {
    if (!planned().verdict().ok()) return planned().verdict();
    const status result = check_run(self().needs(), call);
    if (!result.ok() || !planned().chosen.layout.is_in_place) return result;
    return check_in_place(self().needs(), call,
                          weights_size() * sizeof(typename number<T>::weight));
  }

  CONVKIT_COLD status pack_with(const pack_call<T, Out>& call, packed_weights packed) const {
    return call.with_packer(planned(), [&](const auto& source) {
      const status result = call.check_target(planned(), packed);
      return result.ok() ? self().fill(source, packed) : result;
    });
  }

  template <bool Residual>
  CONVKIT_INLINE status run_whole(const run_call& call) const {
    const status result = check(call);
    if (result.ok()) self().template compute<Residual>(call, {0, planned().parts()}, 0);
    return result;
  }

  template <bool Residual>
  CONVKIT_INLINE status run_one(const run_call& call, std::size_t part, std::size_t worker) const {
    const status result = check(call);
    return result.ok() ? compute_part<Residual>(call, part, worker) : result;
  }

  template <bool Residual, class Executor>
  status run_shared(Executor& executor, const run_call& call) const {
    const status result = check(call);
    if (!result.ok()) return result;
    bool strayed = false;
    executor(parts(), size(planned().workers), [&](std::size_t part, std::size_t worker) {
      if (!compute_part<Residual>(call, part, worker).ok())
        __atomic_store_n(&strayed, true, __ATOMIC_RELAXED);
    });
    if (!strayed) return {};
    return {status_code::invalid_argument,
            "the executor named a part or a worker that does not exist"};
  }

  template <bool Residual>
  CONVKIT_INLINE status compute_part(const run_call& call, std::size_t part,
                                     std::size_t worker) const {
    const status result = check_part(planned(), part, worker);
    const auto index = static_cast<isize>(part);
    if (result.ok())
      self().template compute<Residual>(call, {index, index + 1}, static_cast<isize>(worker));
    return result;
  }
};

CONVKIT_END_DETAIL
