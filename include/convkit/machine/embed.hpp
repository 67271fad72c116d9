// Puts a file among a program's constants, in each platform's section for them.
#pragma once

#if defined(__APPLE__)
#define CONVKIT_CONSTANTS(name, contents) ".const\n" contents "\n.text"
#elif defined(_WIN32)
#define CONVKIT_CONSTANTS(name, contents) ".section .rdata,\"dr\"\n" contents "\n.text"
#elif defined(__wasm__)
#define CONVKIT_CONSTANTS(name, contents) \
  ".section .rodata." name ",\"\",@\n" contents "\n.size " name ", . - " name "\n.text"
#else
#define CONVKIT_CONSTANTS(name, contents) ".pushsection .rodata\n" contents "\n.popsection"
#endif

// Defines `name` as the aligned bytes of a file. The path is quoted for the assembler.
// NOLINTBEGIN(bugprone-macro-parentheses): the name is declared.
#define CONVKIT_EMBED(name, path)                                          \
  asm(CONVKIT_CONSTANTS(#name, ".balign 128\n" #name ":\n.incbin " path)); \
  extern "C" __attribute__((visibility("hidden"))) const unsigned char name[] asm(#name)
// NOLINTEND(bugprone-macro-parentheses)
