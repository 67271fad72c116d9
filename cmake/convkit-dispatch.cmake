# Defines convkit::dispatch, a static library that is built only if something links it. The source
# tree and the installed package both include this file, after convkit-xsimd.cmake.
if(TARGET convkit::dispatch OR NOT CMAKE_CXX_COMPILER_LOADED OR CMAKE_VERSION VERSION_LESS 3.17)
  return()
endif()
cmake_policy(VERSION 3.17...3.25)

function(convkit_define_dispatch)
  set(types_float float,float)
  set(types_half half,half)
  set(types_half_to_float half,float)
  set(types_bfloat16 bfloat16,bfloat16)
  set(types_bfloat16_to_float bfloat16,float)
  set(types_int8 std::int8_t,std::int8_t)
  set(types_int8_to_int32 std::int8_t,std::int32_t)
  set(types_uint8 std::uint8_t,std::uint8_t)
  set(types_uint8_to_int32 std::uint8_t,std::int32_t)
  set(types_int16 std::int16_t,std::int16_t)
  set(known float half half_to_float bfloat16 bfloat16_to_float int8 int8_to_int32 uint8
    uint8_to_int32 int16)

  # The flags of each level of include/convkit/machine/detect.hpp, and the types that gain from it.
  set(gains_0 .)
  get_property(processor GLOBAL PROPERTY CONVKIT_PROCESSOR)
  if(processor STREQUAL "x86_64")
    set(flags_1 -mavx2 -mfma -mf16c)
    set(flags_2 ${flags_1} -mavx512vl -mavx512bw -mavx512dq -mavx512cd -mavx512vnni)
    set(flags_3 ${flags_2} -mavx512bf16)
    set(gains_1 .)
    set(gains_2 .)
    set(gains_3 bfloat16)
  elseif(processor STREQUAL "aarch64_linux")
    set(flags_1 -march=armv8.2-a+dotprod+fp16)
    set(flags_2 -march=armv8.2-a+dotprod+fp16+i8mm+bf16)
    set(gains_1 "int|half$")
    set(gains_2 "int|bfloat16")
  endif()

  add_library(convkit_dispatch STATIC EXCLUDE_FROM_ALL)
  add_library(convkit::dispatch ALIAS convkit_dispatch)
  target_link_libraries(convkit_dispatch PUBLIC convkit::convkit)
  target_compile_options(convkit_dispatch PRIVATE -O2)
  if(MINGW)
    # Link-time optimisation would leave most functions without machine/windows_stack.hpp.
    target_compile_options(convkit_dispatch PRIVATE -fno-lto)
  endif()
  set_target_properties(convkit_dispatch PROPERTIES
    POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)

  if(NOT DEFINED CONVKIT_DISPATCH_TYPES)
    set(CONVKIT_DISPATCH_TYPES ${known})
    set(hint "${CMAKE_CURRENT_BINARY_DIR}/convkit_dispatch_hint.txt")
    add_custom_command(OUTPUT "${hint}" COMMAND "${CMAKE_COMMAND}" -E touch "${hint}" VERBATIM COMMENT
      "convkit::dispatch takes minutes for every number type. List those you use in CONVKIT_DISPATCH_TYPES, such as float")
    target_sources(convkit_dispatch PRIVATE "${hint}")
  endif()

  foreach(name IN LISTS CONVKIT_DISPATCH_TYPES)
    if(NOT name IN_LIST known)
      message(FATAL_ERROR "convkit: CONVKIT_DISPATCH_TYPES has ${name}, which is none of: ${known}")
    endif()
    set(levels "")
    foreach(level RANGE 3)
      if(DEFINED gains_${level} AND name MATCHES "${gains_${level}}")
        list(APPEND levels ${level})
        convkit_dispatch_source(${name}_${level} kernels ${types_${name}} "LEVEL ${level}" ${flags_${level}})
      endif()
    endforeach()
    list(JOIN levels "," levels)
    convkit_dispatch_source(${name} select ${types_${name}} "LEVELS ${levels}")
  endforeach()
endfunction()

# Adds one compilation of a file in dispatch/, with the flags that follow.
function(convkit_dispatch_source name file types definition)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/convkit_dispatch/${name}.cpp")
  file(GENERATE OUTPUT "${source}" CONTENT "#define CONVKIT_TYPES ${types}
#define CONVKIT_${definition}
#include \"${CMAKE_CURRENT_FUNCTION_LIST_DIR}/dispatch/${file}.cpp\"
")
  set_property(SOURCE "${source}" PROPERTY COMPILE_OPTIONS ${ARGN})
  target_sources(convkit_dispatch PRIVATE "${source}")
endfunction()

convkit_define_dispatch()
