/* QEMU's virt machine. */
ENTRY(reset)

SECTIONS {
  . = 0x40200000;
  .text : { KEEP(*(.vectors)) *(.text*) }
  .rodata : { *(.rodata*) }
  .init_array : { KEEP(*(.init_array*)) }
  . = ALIGN(64K);
  .data : { *(.data*) }
  .bss : { bss_start = .; *(.bss*) *(COMMON) bss_end = .; }
  stack_top = ALIGN(16) + 1M;
}
ASSERT(SIZEOF(.init_array) == 0, "the start-up code runs no static constructors")
