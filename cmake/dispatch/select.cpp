// Picks among the builds of kernels.cpp, whose CONVKIT_LEVELS rise from zero. It is compiled once
// for each pair of CONVKIT_TYPES, so that a program links only the types that it uses.
#include <convkit/dispatch.hpp>
#include <convkit/machine/detect.hpp>

CONVKIT_BEGIN_CORE
namespace detail {

namespace {

template <class T, class Out, int... Levels>
const erased_calls<T>& highest_within(int level) {
  const erased_calls<T>* best = nullptr;
  ((best = Levels <= level ? &calls_built_for<T, Out, Levels>() : best), ...);
  return *best;
}

}  // namespace

template <class T, class Out>
const erased_calls<T>& best_calls() {
  return highest_within<T, Out, CONVKIT_LEVELS>(processor_level());
}

template decltype(best_calls<CONVKIT_TYPES>()) best_calls<CONVKIT_TYPES>();

}  // namespace detail
CONVKIT_END_CORE
