# Images for QEMU's boards. CONVKIT_CORE is m0plus, m4, m55 or a76; CONVKIT_CLANG compiles a
# Cortex-M image with clang, against GCC's headers and libraries.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CONVKIT_CORE CONVKIT_CLANG)

set(core_flags_m0plus -mcpu=cortex-m0plus -mthumb)
set(core_flags_m4 -mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard)
set(core_flags_m55 -mcpu=cortex-m55 -mthumb -mfloat-abi=hard)
set(core_flags_a76 -mcpu=cortex-a76 -fno-pie -fno-stack-protector -fno-asynchronous-unwind-tables)
set(core_flags ${core_flags_${CONVKIT_CORE}})
set(flags ${core_flags} -fno-exceptions -fno-rtti -ffunction-sections -fdata-sections)

if(CONVKIT_CORE STREQUAL a76)
  set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
  set(CMAKE_EXE_LINKER_FLAGS_INIT "-nostdlib -static -no-pie -Wl,--build-id=none")
  set(qemu qemu-system-aarch64 -M virt -cpu cortex-a76 -m 128M)
else()
  set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
  set(CMAKE_EXE_LINKER_FLAGS_INIT -nostartfiles)
  set(board_m0plus mps2-an385)  # A Cortex-M3, which runs all of the M0+'s instructions.
  set(board_m4 mps2-an386)
  set(board_m55 mps3-an547)
  set(qemu qemu-system-arm -M ${board_${CONVKIT_CORE}} -icount shift=7,align=off,sleep=off)
endif()
set(CMAKE_CROSSCOMPILING_EMULATOR ${qemu} -display none -monitor none -serial none -nic none
  -semihosting-config enable=on,target=native -kernel)

if(CONVKIT_CLANG)
  execute_process(COMMAND arm-none-eabi-g++ ${core_flags} -E -v -x c++ /dev/null
    OUTPUT_QUIET ERROR_VARIABLE report)
  string(REGEX MATCHALL "\n /[^ \n]*(c\\+\\+/[^ \n]*|arm-none-eabi/include)" folders "${report}")
  list(TRANSFORM folders REPLACE "^\n (.*c\\+\\+)" "-isystem \\1")
  list(TRANSFORM folders REPLACE "^\n " "-idirafter ")
  list(APPEND flags --target=arm-none-eabi -fshort-enums -nostdlibinc ${folders})
  set(CMAKE_CXX_COMPILER clang++-19)
  list(JOIN core_flags " " link_flags)
  set(CMAKE_CXX_LINK_EXECUTABLE
    "arm-none-eabi-g++ ${link_flags} <LINK_FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES>")
endif()
list(JOIN flags " " CMAKE_CXX_FLAGS_INIT)
