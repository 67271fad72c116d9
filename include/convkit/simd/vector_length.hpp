// A RISC-V build for one length of vector is wrong, with no trap, on a core with another.
#pragma once

#include "../core/status.hpp"
#include "target.hpp"

CONVKIT_BEGIN_DETAIL

#ifdef __riscv_v_fixed_vlen
inline bool has_built_vector_length() {
  unsigned long bytes = 0;
  asm("csrr %0, vlenb" : "=r"(bytes));
  return 8 * bytes == __riscv_v_fixed_vlen;
}
#endif

// Every call that writes asks this first. It passes in a constant expression.
CONVKIT_INLINE constexpr status check_vector_length() {
#ifdef __riscv_v_fixed_vlen
  if (!__builtin_is_constant_evaluated() && !has_built_vector_length())
    return {status_code::unsupported,
            "this core's vectors are not of the length that -mrvv-vector-bits gave the build"};
#endif
  return {};
}

CONVKIT_END_DETAIL
