// Start-up for QEMU's AArch64 virt machine, at EL1 and without a C library.
#include <cstddef>

#include "board.hpp"

// An identity map makes RAM normal memory, where unaligned loads are allowed.
asm(R"(
  .section .vectors, "ax"
  .global reset
reset:
  ldr x0, =stack_top
  mov sp, x0
  mov x0, #(3 << 20)
  msr cpacr_el1, x0
  adr x0, exceptions
  msr vbar_el1, x0
  mov x0, #0xff00
  msr mair_el1, x0
  ldr x0, =0x80803520
  msr tcr_el1, x0
  adr x0, identity_map
  msr ttbr0_el1, x0
  isb
  mrs x0, sctlr_el1
  mov x1, #0x1005
  orr x0, x0, x1
  msr sctlr_el1, x0
  isb
  b start
  .ltorg
  .balign 4096
identity_map:
  .quad 0x401, 0x40000705, 0, 0
  .balign 2048
exceptions:
  .rept 16
  b fault
  .balign 128
  .endr
  .text
)");

long board::semihost(long operation, const void* argument) {
  long result = 0;
  asm volatile("mov x0, %1\n mov x1, %2\n hlt #0xf000\n mov %0, x0"
               : "=r"(result)
               : "r"(operation), "r"(argument)
               : "x0", "x1", "memory");
  return result;
}

extern "C" {

extern char bss_start[], bss_end[];

// Volatile, or the compiler would turn these loops into calls to themselves.
void* memset(void* to, int byte, std::size_t count) {
  while (count-- > 0) static_cast<volatile char*>(to)[count] = static_cast<char>(byte);
  return to;
}

void* memcpy(void* to, const void* from, std::size_t count) {
  while (count-- > 0)
    static_cast<volatile char*>(to)[count] = static_cast<const char*>(from)[count];
  return to;
}

void fault() {
  board::print("fault\n");
  board::exit(100);
}

void start() {
  memset(bss_start, 0, static_cast<std::size_t>(bss_end - bss_start));
  board::exit(firmware_main());
}
}
