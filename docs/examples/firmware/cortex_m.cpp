// Start-up for the Cortex-M boards of QEMU, which load .data in place.
#include "board.hpp"

extern "C" {
extern char bss_start[], bss_end[], stack_top[];
void reset();
}

long board::semihost(long operation, const void* argument) {
  long result = 0;
  asm volatile("mov r0, %1\n mov r1, %2\n bkpt #0xab\n mov %0, r0"
               : "=r"(result)
               : "r"(operation), "r"(argument)
               : "r0", "r1", "memory");
  return result;
}

namespace {

void fault() {
  board::print("fault\n");
  board::exit(100);
}

// Apart from `reset`, so that no floating-point instruction comes before the unit is on.
__attribute__((noinline)) void start() {
  __builtin_memset(bss_start, 0, static_cast<unsigned>(bss_end - bss_start));
  board::exit(firmware_main());
}

struct vector_table {
  char* stack;
  void (*handlers[6])();
};

__attribute__((section(".vectors"), used))
const vector_table vectors{stack_top, {reset, fault, fault, fault, fault, fault}};

}  // namespace

void reset() {
  auto* const coprocessor_access = reinterpret_cast<volatile std::uint32_t*>(0xe000ed88);
  *coprocessor_access = *coprocessor_access | 0xfU << 20;
#ifndef __ARM_FEATURE_UNALIGNED
  // The board's core is more lenient than a Cortex-M0+, unless it is told to trap.
  auto* const control = reinterpret_cast<volatile std::uint32_t*>(0xe000ed14);
  *control = *control | 8U;
#endif
  asm volatile("dsb\n isb" : : : "memory");
  start();
}
