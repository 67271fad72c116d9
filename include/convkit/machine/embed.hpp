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

// NOLINTBEGIN(bugprone-macro-parentheses): the name is declared.
#define CONVKIT_FILE_BYTES(name, path) ".balign 128\n" #name ":\n.incbin " path
#define CONVKIT_DECLARE_BYTES(name) \
  extern "C" __attribute__((visibility("hidden"))) const unsigned char name[] asm(#name)

// These define `name` as the aligned bytes of a file. The path is quoted for the assembler.
#define CONVKIT_EMBED(name, path)                                \
  asm(CONVKIT_CONSTANTS(#name, CONVKIT_FILE_BYTES(name, path))); \
  CONVKIT_DECLARE_BYTES(name)
#define CONVKIT_EMBED_IN(elf_section, name, path)                                             \
  asm(".pushsection " elf_section ",\"a\"\n" CONVKIT_FILE_BYTES(name, path) "\n.popsection"); \
  CONVKIT_DECLARE_BYTES(name)
// NOLINTEND(bugprone-macro-parentheses)
