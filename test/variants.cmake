# A variant is a set of flags, and what is tested with them.
#
#   FLAGS            for everything that instantiates the library
#   CPU              that QEMU emulates
#   KERNELS          the types whose kernels are tested directly, with those flags alone
#   GEMM             the types of which only the matrix kernels differ from an earlier variant's
#   PLANS            the types whose engines are each tested once, or `every` for all subjects
#   OPTIMISED_PLANS  builds those few with the same flags, which takes five times as long as -O0
#   LARGE            also runs the tests that are tagged as large
#   CLANG            the parts, `kernels` or `plans`, that clang compiles in a build by GCC
macro(convkit_variant name)
  cmake_parse_arguments(${name} "OPTIMISED_PLANS;LARGE" CPU "FLAGS;KERNELS;GEMM;PLANS;CLANG"
    ${ARGN})
endmacro()

set(all_types float half bfloat16 int8 uint8 int16 fixed16)

convkit_variant(default KERNELS ${all_types} PLANS every LARGE)

convkit_variant(fuzzed PLANS every)
convkit_variant(sanitized KERNELS ${all_types} PLANS float half int8 int16 LARGE)
convkit_variant(small_memory FLAGS -DCONVKIT_MACHINE=microcontroller -DCONVKIT_SCALAR=1
  -DCONVKIT_PLAIN_HALFWORDS KERNELS ${all_types} PLANS every)

convkit_variant(scalar FLAGS -DCONVKIT_SCALAR=1 -O1 KERNELS ${all_types} PLANS float int8)
convkit_variant(sse2_size FLAGS -Os KERNELS float int8 uint8 int16 fixed16 PLANS uint8)
convkit_variant(avx2 FLAGS -march=x86-64-v3 KERNELS float bfloat16 int16 PLANS bfloat16 int16)
convkit_variant(avx2_fast_math FLAGS -march=x86-64-v3 -ffast-math
  KERNELS half int8 fixed16 PLANS float int8 OPTIMISED_PLANS LARGE)

convkit_variant(a53 FLAGS -mcpu=cortex-a53 -DCONVKIT_MACHINE=cortex_a53 CPU cortex-a53
  KERNELS ${all_types} PLANS float int8 fixed16 CLANG plans)
convkit_variant(n1 FLAGS -mcpu=neoverse-n1 CPU neoverse-n1
  KERNELS half int8 GEMM float uint8 int16 PLANS half uint8 int16)
convkit_variant(n1_clang FLAGS -mcpu=neoverse-n1 CPU neoverse-n1
  KERNELS float int8 int16 GEMM half CLANG kernels)
convkit_variant(a55 FLAGS -mcpu=cortex-a55 -DCONVKIT_MACHINE=cortex_a55 CPU cortex-a76
  GEMM uint8)
convkit_variant(v2 FLAGS -march=armv8.6-a+fp16 -DCONVKIT_MACHINE=neoverse_v2
  CPU max,sve=off,sme=off,pauth=off
  GEMM bfloat16 int8 uint8 int16 PLANS bfloat16 int8 int16 CLANG plans)

convkit_variant(neon CPU cortex-a15 KERNELS ${all_types} PLANS float int8)
