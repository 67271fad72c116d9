// Asks the processor which instruction sets it has. On Arm that needs an operating system, so only
// convkit::dispatch and models with DISPATCH include this. Their flags are in
// cmake/convkit-dispatch.cmake, and in the model compiler's target/levels.py.
#pragma once

#include "../core/config.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

CONVKIT_BEGIN_CORE
namespace detail {

#if defined(__x86_64__)
// Older compilers' __builtin_cpu_supports lacks it. Unlike the others, it takes microseconds.
inline bool has_f16c() {
  unsigned words[4]{};
  return __get_cpuid(1, &words[0], &words[1], &words[2], &words[3]) != 0 &&
         (words[2] & bit_F16C) != 0;
}

inline bool has_avx2() {
  __builtin_cpu_init();  // For calls from static constructors.
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

#if __GNUC__ >= 11 || \
    (defined(__clang__) && !defined(__apple_build_version__) && __clang_major__ >= 19)
inline bool has_avx_vnni() { return has_avx2() && __builtin_cpu_supports("avxvnni"); }
#endif

inline bool has_avx512() {
  return has_avx2() && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd");
}

inline bool has_avx512_vnni() { return has_avx512() && __builtin_cpu_supports("avx512vnni"); }
#elif defined(__aarch64__) && defined(__linux__)
// Linux's bits, by number, since older C libraries lack their names.
inline bool has_dot_and_half() {
  constexpr unsigned long both = 1UL << 20 | 1UL << 10;  // ASIMDDP and ASIMDHP.
  return (getauxval(AT_HWCAP) & both) == both;
}

inline bool has_matrices() {
  constexpr unsigned long both = 1UL << 13 | 1UL << 14;  // I8MM and BF16.
  return has_dot_and_half() && (getauxval(AT_HWCAP2) & both) == both;
}
#endif

// Of convkit::dispatch. Each has all that those below it have. Zero is the compiler's own target.
inline int processor_level() {
#if defined(__x86_64__)
  if (!has_avx2() || !has_f16c()) return 0;
  return !has_avx512_vnni() ? 1 : __builtin_cpu_supports("avx512bf16") ? 3 : 2;
#elif defined(__aarch64__) && defined(__linux__)
  return has_matrices() ? 2 : has_dot_and_half() ? 1 : 0;
#else
  return 0;
#endif
}

}  // namespace detail
CONVKIT_END_CORE
