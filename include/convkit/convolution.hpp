// A plan for a layer that may be known only at run time.
#pragma once

#include "front/calls.hpp"
#include "policy/automatic.hpp"

CONVKIT_BEGIN_PUBLIC

// Immutable, cheap to copy and usable in constant expressions. It points to no buffer.
// Its calls are in front/calls.hpp.
template <class T, class Policy = automatic, class Out = T>
class convolution : public detail::calls<convolution<T, Policy, Out>, T, Out> {
  static constexpr bool is_well_formed = detail::check_arguments<T, Policy, Out>();
  static_assert(is_well_formed || !is_well_formed);  // Instantiates the check with the class.

 public:
  constexpr explicit convolution(const layer& description, const options& limits = {})
      : decision_(detail::decide<T, Policy, Out>(description, limits)) {}

 private:
  friend detail::calls<convolution, T, Out>;
  using list = typename detail::all_offers<T, Policy, Out>::type;
  using pack_call = detail::pack_call<T, Out>;
  using run_call = detail::run_call<T, Out>;

  [[nodiscard]] constexpr const detail::decision& decided() const { return decision_; }

  void fill(const pack_call& call, packed_weights packed) const { fill(list{}, call, packed); }
  void compute(const run_call& call, detail::range parts, detail::isize worker) const {
    compute(list{}, call, parts, worker);
  }

  template <class... Offers>
  void fill(detail::offers<Offers...> /*all*/, const pack_call& call, packed_weights packed) const {
    static constexpr void (pack_call::* packers[])(const detail::decision&, packed_weights)
        const = {&pack_call::template fill<typename Offers::engine>..., nullptr};
    (call.*packers[decision_.chosen.index])(decision_, packed);
  }

  template <class... Offers>
  void compute(detail::offers<Offers...> /*all*/, const run_call& call, detail::range parts,
               detail::isize worker) const {
    static constexpr void (run_call::* runners[])(const detail::decision&, detail::range,
                                                  detail::isize)
        const = {&run_call::template run<typename Offers::engine>..., nullptr};
    (call.*runners[decision_.chosen.index])(decision_, parts, worker);
  }

  detail::decision decision_;
};

CONVKIT_END_PUBLIC
