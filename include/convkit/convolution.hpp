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
    int index = decision_.chosen.index;
    ((index-- == 0 ? call.fill(Offers::engine::for_planning(), decision_, packed) : void()), ...);
  }

  template <class... Offers>
  void compute(detail::offers<Offers...> /*all*/, const run_call& call, detail::range parts,
               detail::isize worker) const {
    int index = decision_.chosen.index;
    ((index-- == 0 ? compute_with(runnable<typename Offers::engine>, call, parts, worker) : void()),
     ...);
  }

  template <class Engine>
  static constexpr typename Engine::loops runnable = Engine::for_running();

  template <class Loops>
  CONVKIT_NOINLINE void compute_with(const Loops& engine, const run_call& call, detail::range parts,
                                     detail::isize worker) const {
    call.run(engine, decision_, parts, worker);
  }

  detail::decision decision_;
};

CONVKIT_END_PUBLIC
