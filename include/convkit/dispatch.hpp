// A plan for the best instruction set that the processor has. It needs the CMake target
// convkit::dispatch, which holds the kernels, so this header compiles none.
#pragma once

#include <cstdint>

#include "core/options.hpp"
#include "front/calls.hpp"

CONVKIT_BEGIN_CORE
namespace detail {

// Room for a `convolution` of any target.
struct plan_storage {
  alignas(8) unsigned char bytes[2048];
};

// One target's `convolution`, behind pointers.
template <class T>
struct erased_calls {
  const char* backend;
  plan_facts (*make)(plan_storage& to, const layer&, const options&);
  // A null depth keeps the old one.
  plan_facts (*resize)(plan_storage&, wide batch, const wide* depth, wide height, wide width);
  status (*pack)(const plan_storage&, const pack_arguments<T>&, packed_weights);
  status (*check)(const plan_storage&, const run_call&);
  void (*compute)(const plan_storage&, const run_call&, range parts, isize worker);
};

// The calls that were built for one of machine/detect.hpp's levels, and the best that can run here.
template <class T, class Out, int Level>
const erased_calls<T>& calls_built_for();
template <class T, class Out>
const erased_calls<T>& best_calls();

}  // namespace detail

// It has the calls of `convolution`, and like it is immutable and points to no buffer.
template <class T, class Out = T>
class any_convolution : public detail::run_calls<any_convolution<T, Out>, T, Out> {
  static_assert(detail::is_supported<T, Out> &&
                    detail::number<T>::kind != detail::meaning::fixed_point,
                "convkit: any_convolution takes the types of convolution, except fixed point");

 public:
  explicit any_convolution(const layer& description, const options& limits = {})
      : calls_(&detail::best_calls<T, Out>()), facts_(calls_->make(plan_, description, limits)) {}

  // What was picked, as `convkit::backend()` spells it.
  [[nodiscard]] const char* backend() const { return calls_->backend; }

  [[nodiscard]] any_convolution resized(std::int64_t batch, std::int64_t depth, std::int64_t height,
                                        std::int64_t width) const {
    any_convolution next = *this;
    next.facts_ = calls_->resize(next.plan_, batch, &depth, height, width);
    return next;
  }

  [[nodiscard]] any_convolution resized(std::int64_t batch, std::int64_t height,
                                        std::int64_t width) const {
    any_convolution next = *this;
    next.facts_ = calls_->resize(next.plan_, batch, nullptr, height, width);
    return next;
  }

 private:
  friend detail::pack_calls<any_convolution, T>;
  friend detail::run_calls<any_convolution, T, Out>;

  [[nodiscard]] const detail::plan_facts& facts() const { return facts_; }

  status pack_with(const detail::pack_arguments<T>& given, packed_weights packed) const {
    return calls_->pack(plan_, given, packed);
  }

  [[nodiscard]] status check(const detail::run_call& call) const {
    return calls_->check(plan_, call);
  }

  template <bool Residual>
  void compute(const detail::run_call& call, detail::range parts, detail::isize worker) const {
    calls_->compute(plan_, call, parts, worker);
  }

  detail::plan_storage plan_;
  const detail::erased_calls<T>* calls_;
  detail::plan_facts facts_;
};

CONVKIT_END_CORE
