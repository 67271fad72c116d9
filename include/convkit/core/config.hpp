// The version, the namespace that spells it, and the compiler attributes that convkit relies on.
#pragma once

#define CONVKIT_VERSION_MAJOR 0
#define CONVKIT_VERSION_MINOR 2
#define CONVKIT_VERSION_PATCH 0

// A vendored copy may rename either namespace.
#ifndef CONVKIT_NAMESPACE
#define CONVKIT_NAMESPACE convkit
#endif
#ifndef CONVKIT_VERSION_NAMESPACE
#define CONVKIT_VERSION_NAMESPACE v0_2_0
#endif

// clang-format off
#define CONVKIT_BEGIN_CORE namespace CONVKIT_NAMESPACE { inline namespace CONVKIT_VERSION_NAMESPACE {
#define CONVKIT_END_CORE }}
// clang-format on

// Marks every function in core/. Translation units built for different processors share these
// names, so no out-of-line copy may exist for the linker to choose.
#define CONVKIT_SHARED __attribute__((always_inline)) inline

// The same guarantee for a function that is not inlined: each translation unit has its own.
#define CONVKIT_LOCAL [[maybe_unused]] static

// The same for a larger function, which a build for size may call.
#ifdef __OPTIMIZE_SIZE__
#define CONVKIT_BULKY CONVKIT_LOCAL
#else
#define CONVKIT_BULKY CONVKIT_SHARED
#endif

// Inlining keeps tiles in registers and folds a fixed layer's sizes. It would only bloat the
// stack frames of an unoptimised build.
#ifdef __OPTIMIZE__
#define CONVKIT_INLINE_LAMBDA __attribute__((always_inline))
#else
#define CONVKIT_INLINE_LAMBDA
#endif
#define CONVKIT_INLINE CONVKIT_INLINE_LAMBDA inline
#define CONVKIT_NOINLINE __attribute__((noinline))
// Inlines all that it calls, so that a fixed layer's sizes fold.
#define CONVKIT_FOLDED __attribute__((flatten))
// For planning and checking, which are compiled once and for size.
#ifdef __clang__
#define CONVKIT_COLD __attribute__((cold, noinline, minsize))
#else
#define CONVKIT_COLD __attribute__((cold, noinline))
#endif

// Unrolls the next loop in full. Its trip count must be a constant.
#define CONVKIT_UNROLL CONVKIT_UNROLL_BY(64)
#define CONVKIT_NO_UNROLL CONVKIT_UNROLL_BY(1)
#define CONVKIT_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define CONVKIT_UNROLL_BY(count) CONVKIT_PRAGMA(unroll count)
#else
#define CONVKIT_UNROLL_BY(count) CONVKIT_PRAGMA(GCC unroll count)
#endif
