// Asks the processor which of convkit::dispatch's builds it can run. On Arm that needs an operating
// system, so only that target includes this. cmake/convkit-dispatch.cmake has each level's flags.
#pragma once

#include "../core/config.hpp"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

CONVKIT_BEGIN_CORE
namespace detail {

// Each level has all that those below it have. Zero is the compiler's own target.
inline int processor_level() {
#if defined(__x86_64__)
  __builtin_cpu_init();  // For plans that static constructors make.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
  const bool has_vnni = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd") &&
                        __builtin_cpu_supports("avx512vnni");
  return !has_vnni ? 1 : __builtin_cpu_supports("avx512bf16") ? 3 : 2;
#elif defined(__aarch64__) && defined(__linux__)
  constexpr unsigned long dot_and_half = HWCAP_ASIMDDP | HWCAP_ASIMDHP;
  constexpr unsigned long matrices = HWCAP2_I8MM | HWCAP2_BF16;
  if ((getauxval(AT_HWCAP) & dot_and_half) != dot_and_half) return 0;
  return (getauxval(AT_HWCAP2) & matrices) == matrices ? 2 : 1;
#else
  return 0;
#endif
}

}  // namespace detail
CONVKIT_END_CORE
