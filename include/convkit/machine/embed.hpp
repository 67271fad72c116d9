// Puts a file among a program's constants, in each platform's section for them.
#pragma once

// Defines `name` as the aligned bytes of a file. The path is quoted for the assembler.
#if defined(__APPLE__)
#define CONVKIT_CONSTANTS_SECTION ".const"
#elif defined(_WIN32)
#define CONVKIT_CONSTANTS_SECTION ".section .rdata,\"dr\""
#else
#define CONVKIT_CONSTANTS_SECTION ".section .rodata"
#endif
// NOLINTBEGIN(bugprone-macro-parentheses): the name is declared.
#define CONVKIT_EMBED(name, path)                                                      \
  asm(CONVKIT_CONSTANTS_SECTION "\n.balign 128\n" #name ":\n.incbin " path "\n.text"); \
  extern "C" __attribute__((visibility("hidden"))) const unsigned char name[] asm(#name)
// NOLINTEND(bugprone-macro-parentheses)
