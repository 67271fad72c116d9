// The board where a C library does the start-up: picolibc on RISC-V, and Emscripten.
// NOLINTBEGIN(modernize-deprecated-headers): picolibc comes without their C++ forms.
#include <stdio.h>
#include <stdlib.h>
// NOLINTEND(modernize-deprecated-headers)

#include "board.hpp"

long board::semihost(long operation, const void* argument) {
  if (operation == write_text) return fputs(static_cast<const char*>(argument), stdout);
  ::exit(static_cast<int>(static_cast<const long*>(argument)[1]));
}

int main() {
#ifdef __riscv_vector
  asm volatile("csrs mstatus, %0" : : "r"(1 << 9));  // Turns the vector unit on.
#endif
  return firmware_main();
}
