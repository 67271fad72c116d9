// Names the machine: the user's CONVKIT_MACHINE, or a default from the compiler's target.
#pragma once

#include "machines.hpp"

// CONVKIT_TAG_MACHINE is what the choice adds to the target's namespace.
#if defined(CONVKIT_MACHINE)
#define CONVKIT_PREFIX(name) _##name
#define CONVKIT_SUFFIX_OF(name) CONVKIT_PREFIX(name)
#define CONVKIT_CHOSEN_MACHINE CONVKIT_MACHINE
#define CONVKIT_TAG_MACHINE CONVKIT_SUFFIX_OF(CONVKIT_MACHINE)
#else
#define CONVKIT_TAG_MACHINE
#if (defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M') || \
    (!defined(__unix__) && (defined(__XTENSA__) || (defined(__riscv) && __riscv_xlen == 32)))
#define CONVKIT_CHOSEN_MACHINE microcontroller
#elif defined(__x86_64__) || defined(__i386__)
#define CONVKIT_CHOSEN_MACHINE x86
#else
#define CONVKIT_CHOSEN_MACHINE application
#endif
#endif
