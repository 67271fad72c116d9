# Images for QEMU's RISC-V virt machine, with picolibc. CONVKIT_CORE is rv32, a microcontroller
# built by GCC, or rv64 or rvv, built by clang without and with 128-bit vectors.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CONVKIT_CORE)

# Debian has no C++ library for bare-metal RISC-V. Only headers are needed, so others' serve.
set(flags -fno-exceptions -fno-rtti -ffunction-sections -fdata-sections)
if(CONVKIT_CORE STREQUAL rv32)
  set(CMAKE_CXX_COMPILER riscv64-unknown-elf-g++)
  set(abi -march=rv32imac -mabi=ilp32)
  file(GLOB headers /usr/include/newlib/c++/*)
  list(APPEND flags ${abi} --specs=picolibc.specs -isystem ${headers} -isystem ${headers}/arm-none-eabi)
  set(qemu qemu-system-riscv32)
else()
  set(CMAKE_CXX_COMPILER clang++-19)
  set(abi -march=rv64imafdc -mabi=lp64d)
  set(core_flags_rv64 -march=rv64gc)
  set(core_flags_rvv -march=rv64gcv -mrvv-vector-bits=128)
  # QEMU 7.2 aborts on a conversion that clang's own vectoriser emits. These must follow -O2.
  add_compile_options(-fno-vectorize -fno-slp-vectorize)
  list(APPEND flags --target=riscv64-linux-gnu ${core_flags_${CONVKIT_CORE}} -mcmodel=medany -fno-pie -DNDEBUG)
  set(qemu qemu-system-riscv64 -cpu rv64,v=true,vlen=128,vext_spec=v1.0)
endif()
list(JOIN flags " " CMAKE_CXX_FLAGS_INIT)

set(link riscv64-unknown-elf-gcc ${abi} --specs=picolibc.specs --oslib=semihost --crt0=semihost
  -Wl,--defsym=__flash=0x80000000,--defsym=__flash_size=16M
  -Wl,--defsym=__ram=0x81000000,--defsym=__ram_size=16M,--defsym=__stack_size=64K)
list(JOIN link " " link)
set(CMAKE_CXX_LINK_EXECUTABLE "${link} <LINK_FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES>")
set(CMAKE_CROSSCOMPILING_EMULATOR ${qemu} -M virt -bios none -icount shift=0 -display none
  -monitor none -serial none -nic none -semihosting-config enable=on,target=native -kernel)
