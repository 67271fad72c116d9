// The kernels of convkit::dispatch. It is compiled once for each pair of CONVKIT_TYPES, and with
// the flags of each CONVKIT_LEVEL.
#include <convkit/convolution.hpp>
#include <convkit/dispatch.hpp>
#include <new>

CONVKIT_BEGIN_DETAIL

template <class T, class Out>
struct eraser {
  using plan_type = convolution<T, automatic, Out>;
  static_assert(sizeof(plan_type) <= sizeof(plan_storage) &&
                alignof(plan_type) <= alignof(plan_storage));

  static const plan_type& in(const plan_storage& storage) {
    return *std::launder(reinterpret_cast<const plan_type*>(storage.bytes));
  }

  static plan_facts put(plan_storage& to, const plan_type& made) {
    return (new (to.bytes) plan_type(made))->facts();
  }

  static plan_facts make(plan_storage& to, const layer& description, const options& limits) {
    return put(to, plan_type{description, limits});
  }

  static plan_facts resize(plan_storage& p, wide batch, const wide* depth, wide height,
                           wide width) {
    return put(p, in(p).resized(batch, depth != nullptr ? *depth : in(p).description_.z.input,
                                height, width));
  }

  static status pack(const plan_storage& p, const pack_arguments<T>& given, packed_weights to) {
    return in(p).pack_with(given, to);
  }

  static status check(const plan_storage& p, const run_call& call) { return in(p).check(call); }

  static void compute(const plan_storage& p, const run_call& call, range parts, isize worker) {
    in(p).template compute<true>(call, parts, worker);
  }

  static constexpr erased_calls<T> calls{backend(), make, resize, pack, check, compute};
};

CONVKIT_END_DETAIL

CONVKIT_BEGIN_CORE
namespace detail {

template <class T, class Out, int Level>
const erased_calls<T>& calls_built_for() {
  return eraser<T, Out>::calls;
}

template decltype(best_calls<CONVKIT_TYPES>()) calls_built_for<CONVKIT_TYPES, CONVKIT_LEVEL>();

}  // namespace detail
CONVKIT_END_CORE
