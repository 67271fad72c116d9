// Where a function's code goes, from the most inlined to the least:
//   ALWAYS_INLINE     in every build      the functions of core/
//   INLINE            when optimising     kernels and engines, to keep tiles in registers and to
//                                         fold a fixed layer's sizes
//   INLINE_FOR_SPEED  except at -Os       the larger functions of core/
//   NOINLINE          never               a kernel that its callers share
//   COLD              never, and small    planning and checking
// simd/inlining.hpp adds what depends on the target.
//
// Files built for different processors share the names in core/, so the linker must have no copy
// to choose. A function there that is not always inlined is `static`.
#pragma once

#define CONVKIT_ALWAYS_INLINE __attribute__((always_inline)) inline

// Inlining would only bloat the stack frames of an unoptimised build.
#ifdef __OPTIMIZE__
#define CONVKIT_INLINE_LAMBDA __attribute__((always_inline))
#else
#define CONVKIT_INLINE_LAMBDA
#endif
#define CONVKIT_INLINE CONVKIT_INLINE_LAMBDA inline

#ifdef __OPTIMIZE_SIZE__
#define CONVKIT_INLINE_FOR_SPEED [[maybe_unused]] static
#else
#define CONVKIT_INLINE_FOR_SPEED CONVKIT_ALWAYS_INLINE
#endif

#define CONVKIT_NOINLINE __attribute__((noinline))

#ifdef __clang__
#define CONVKIT_COLD __attribute__((cold, noinline, minsize))
#else
#define CONVKIT_COLD __attribute__((cold, noinline))
#endif
