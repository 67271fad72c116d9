// The choices about inlining that depend on the target or on the plan. core/inlining.hpp has the
// rest.
#pragma once

#include <type_traits>

#include "target.hpp"

// For what packs weights or cuts a layer into phases, whose speed matters less than a Cortex-M's
// flash. Elsewhere it is not cold, since its callers would then be compiled for size too.
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define CONVKIT_COLD_IN_FIRMWARE CONVKIT_COLD
#else
#define CONVKIT_COLD_IN_FIRMWARE CONVKIT_NOINLINE
#endif

// NOINLINE, for a kernel that clang, or GCC at -Og, would otherwise unroll to kilobytes of a
// Cortex-M's flash.
#if !defined(__ARM_ARCH_PROFILE) || __ARM_ARCH_PROFILE != 'M' || !defined(__OPTIMIZE__) || \
    defined(__OPTIMIZE_SIZE__)
#define CONVKIT_COMPACT CONVKIT_NOINLINE
#elif defined(__clang__)
#define CONVKIT_COMPACT CONVKIT_NOINLINE __attribute__((minsize))
#else
#define CONVKIT_COMPACT CONVKIT_NOINLINE __attribute__((optimize("O2")))
#endif

CONVKIT_BEGIN_DETAIL

// Whether a kernel should do without its shortcuts, on a machine with small code at -Os.
#ifdef __OPTIMIZE_SIZE__
constexpr bool wants_least_code = machine::small_code;
#else
constexpr bool wants_least_code = false;
#endif

// An integer as a float. For Helium, GCC 12 may make the conversion conditional, as `vcvtne`, which
// its assembler then refuses. Alone in a function, it has no condition.
#if defined(CONVKIT_HELIUM) && !defined(__clang__)
CONVKIT_NOINLINE constexpr float lone_conversion(int value) { return static_cast<float>(value); }

CONVKIT_INLINE constexpr float as_float(int value) {
  return __builtin_constant_p(value) ? static_cast<float>(value) : lone_conversion(value);
}
#endif
template <class T>
CONVKIT_INLINE constexpr float as_float(T value) {
  return static_cast<float>(value);
}

// One copy of a function that is always inlined, with the same parameters.
template <auto Function>
struct shared_copy;
template <class Result, class... Parameters, Result (*Function)(Parameters...)>
struct shared_copy<Function> {
  CONVKIT_NOINLINE static Result call(Parameters... arguments) { return Function(arguments...); }
};

// Calls such a function: inlined here, or else in the copy that all other callers share.
template <bool Here, auto Function, class... Arguments>
CONVKIT_INLINE auto call_inlined_if(const Arguments&... arguments) {
  if constexpr (Here) {
    return Function(arguments...);
  } else {
    return shared_copy<Function>::call(arguments...);
  }
}

// An argument of a function that is not inlined. A caller whose sizes fold passes a copy, so that
// its own stays out of memory, where it would not.
template <class T, bool Folds>
using passed = std::conditional_t<Folds, T, const T&>;

CONVKIT_END_DETAIL
