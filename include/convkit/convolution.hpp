// A plan for a layer that may be known only at run time.
#pragma once

#include <cstdint>

#include "front/calls.hpp"
#include "front/dispatch.hpp"
#include "policy/automatic.hpp"

CONVKIT_BEGIN_PUBLIC

// Immutable and usable in constant expressions. It points to no buffer. Its other calls are in
// front/calls.hpp.
template <class T, class Policy = automatic, class Out = T>
class convolution : public detail::calls<convolution<T, Policy, Out>, T, Out> {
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
  friend detail::calls<convolution, T, Out>;
  using dispatcher = detail::dispatcher<typename detail::all_algorithms<T, Policy, Out>::type>;

  constexpr convolution(const detail::layer_fields& description,
                        const detail::option_fields& limits, std::uint32_t format_id)
      : plan_(detail::make_plan<T, Policy, Out>(description, limits, format_id)),
        description_(description),
        limits_(limits) {}

  [[nodiscard]] constexpr const detail::plan& planned() const { return plan_; }
  [[nodiscard]] constexpr const detail::run_needs& needs() const { return plan_.needs; }

  template <class Packer>
  status fill(const Packer& source, packed_weights packed) const {
    return dispatcher::pack(source, plan_, packed);
  }
  template <bool Residual>
  void compute(const detail::run_call& call, detail::range parts, detail::isize worker) const {
    dispatcher::run(plan_, call, parts, worker);
  }

  detail::plan plan_;
  detail::layer_fields description_;
  detail::option_fields limits_;
};

CONVKIT_END_PUBLIC
