// The version, the namespace that spells it, and the compiler attributes that convkit relies on.
#pragma once

#include "inlining.hpp"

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

// Unrolls the next loop in full. Its trip count must be a constant.
#define CONVKIT_UNROLL CONVKIT_UNROLL_BY(64)
#define CONVKIT_NO_UNROLL CONVKIT_UNROLL_BY(1)
#define CONVKIT_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define CONVKIT_UNROLL_BY(count) CONVKIT_PRAGMA(unroll count)
#else
#define CONVKIT_UNROLL_BY(count) CONVKIT_PRAGMA(GCC unroll count)
#endif
