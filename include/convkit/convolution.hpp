// A plan for a layer that may be known only at run time.
#pragma once

#include <cstdint>

#include "front/calls.hpp"
#include "front/engine_table.hpp"
#include "policy/automatic.hpp"

CONVKIT_BEGIN_DETAIL
template <class T, class Out>
struct eraser;  // Of convkit::dispatch.
CONVKIT_END_DETAIL

CONVKIT_BEGIN_PUBLIC

// Immutable and usable in constant expressions. It points to no buffer. Its other calls are in
// front/calls.hpp.
template <class T, class Policy = automatic, class Out = T>
class convolution : public detail::run_calls<convolution<T, Policy, Out>, T, Out> {
  static constexpr bool is_well_formed = detail::check_arguments<T, Policy, Out>();
  static_assert(is_well_formed || !is_well_formed);  // Instantiates the check with the class.

 public:
  constexpr explicit convolution(const layer& description, const options& limits = {})
      : convolution(detail::access::fields(description), detail::access::fields(limits), 0) {}

  // A plan for another size of input, which runs on this one's packed weights.
  [[nodiscard]] constexpr convolution resized(std::int64_t batch, std::int64_t depth,
                                              std::int64_t height, std::int64_t width) const {
    if (!plan_.verdict().ok()) return *this;
    detail::layer_fields next = description_;
    next.batch = batch;
    next.z.input = depth;
    next.y.input = height;
    next.x.input = width;
    return {next, limits_, plan_.chosen.format_id};
  }
  // It keeps the depth.
  [[nodiscard]] constexpr convolution resized(std::int64_t batch, std::int64_t height,
                                              std::int64_t width) const {
    return resized(batch, description_.z.input, height, width);
  }

 private:
  friend detail::pack_calls<convolution, T>;
  friend detail::run_calls<convolution, T, Out>;
  friend detail::eraser<T, Out>;

  using engine_table = detail::engine_table<T, Policy, Out>;

  constexpr convolution(const detail::layer_fields& description,
                        const detail::option_fields& limits, std::uint32_t format_id)
      : plan_(detail::whole_planner::make<T, Policy, Out>(description, limits, format_id)),
        description_(description),
        limits_(limits) {}

  [[nodiscard]] constexpr const detail::plan_facts& facts() const { return plan_.facts; }

  status pack_with(const detail::pack_arguments<T>& given, packed_weights packed) const {
    return engine_table::pack(plan_, given, packed);
  }

  [[nodiscard]] status check(const detail::run_call& call) const {
    return detail::check_call(plan_, plan_.facts.needs, call, detail::weight_bytes_of<T>);
  }

  template <bool Residual>
  void compute(const detail::run_call& call, detail::range parts, detail::isize worker) const {
    engine_table::run(plan_, plan_.view, call, parts, worker);
  }

  detail::plan plan_;
  detail::layer_fields description_;
  detail::option_fields limits_;
};

CONVKIT_END_PUBLIC
