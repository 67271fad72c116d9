// Asks the processor which of convkit::dispatch's builds it can run. On Arm that needs an operating
// system, so only that target includes this. cmake/convkit-dispatch.cmake has each level's flags.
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
// Older compilers' __builtin_cpu_supports lacks it.
inline bool has_f16c() {
  unsigned words[4]{};
  return __get_cpuid(1, &words[0], &words[1], &words[2], &words[3]) != 0 &&
         (words[2] & bit_F16C) != 0;
}
#endif

// Each level has all that those below it have. Zero is the compiler's own target.
inline int processor_level() {
#if defined(__x86_64__)
  __builtin_cpu_init();  // For plans that static constructors make.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !has_f16c()) return 0;
  const bool has_vnni = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd") &&
                        __builtin_cpu_supports("avx512vnni");
  return !has_vnni ? 1 : __builtin_cpu_supports("avx512bf16") ? 3 : 2;
#elif defined(__aarch64__) && defined(__linux__)
  // Linux's bits, by number, since older C libraries lack their names.
  constexpr unsigned long dot_and_half = 1UL << 20 | 1UL << 10;  // ASIMDDP and ASIMDHP.
  constexpr unsigned long matrices = 1UL << 13 | 1UL << 14;      // I8MM and BF16.
  if ((getauxval(AT_HWCAP) & dot_and_half) != dot_and_half) return 0;
  return (getauxval(AT_HWCAP2) & matrices) == matrices ? 2 : 1;
#else
  return 0;
#endif
}

}  // namespace detail
CONVKIT_END_CORE
