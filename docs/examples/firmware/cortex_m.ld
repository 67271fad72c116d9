/* QEMU's mps2-an386 and mps3-an547. --defsym, before this script, can pick their larger memories. */
MEMORY {
  boot (r) : ORIGIN = 0, LENGTH = 32
  flash (rx) : ORIGIN = DEFINED(flash_origin) ? flash_origin : 32,
               LENGTH = DEFINED(flash_bytes) ? flash_bytes : 512K - 32
  ram (rw) : ORIGIN = DEFINED(ram_origin) ? ram_origin : 0x21000000,
             LENGTH = DEFINED(ram_bytes) ? ram_bytes : 4M
}
ENTRY(reset)

SECTIONS {
  .vectors : { KEEP(*(.vectors)) } > boot
  .text : { *(.text*) } > flash
  .rodata : { *(.rodata*) } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash
  .init_array : { KEEP(*(.init_array*)) } > flash
  .data : { *(.data*) } > ram
  .bss : { bss_start = .; *(.bss*) *(COMMON) bss_end = .; } > ram
  stack_top = ORIGIN(ram) + LENGTH(ram);
}
ASSERT(SIZEOF(.init_array) == 0, "the start-up code runs no static constructors")
