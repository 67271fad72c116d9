// On 64-bit Windows, GCC spills AVX registers with aligned moves to a stack that it has not aligned
// (GCC bug 54412). This has the assembler make every such move unaligned, which is no slower.
#pragma once

#if defined(_WIN64) && defined(__AVX__) && !defined(__clang__)
#define CONVKIT_UNALIGN(aligned, unaligned) \
  ".macro " #aligned " operands:vararg\n" #unaligned " \\operands\n.endm\n"
// clang-format off
asm(".ifndef .Lconvkit_unaligned\n.set .Lconvkit_unaligned, 1\n"
    CONVKIT_UNALIGN(vmovaps, vmovups)
    CONVKIT_UNALIGN(vmovapd, vmovupd)
    CONVKIT_UNALIGN(vmovdqa, vmovdqu)
    CONVKIT_UNALIGN(vmovdqa32, vmovdqu32)
    CONVKIT_UNALIGN(vmovdqa64, vmovdqu64)
    ".endif");
// clang-format on
#endif
