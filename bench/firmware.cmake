# The images for boards and WebAssembly, and the command that runs one.
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "\n" emulator)
file(GENERATE OUTPUT emulator.txt CONTENT "${emulator}\n")

bench_program(gate gate/firmware.cpp)

if(CONVKIT_NETWORK)
  bench_program(count count/firmware.cpp)
  target_link_libraries(bench_count PRIVATE network)

  # The model and what it takes from the C library, for their size alone.
  add_executable(bench_model_alone EXCLUDE_FROM_ALL $<TARGET_OBJECTS:network>)
  target_link_options(bench_model_alone PRIVATE -nostartfiles
    LINKER:--gc-sections,-z,noexecstack,-e,network_input,-u,network_output
    LINKER:-u,network_run,-u,network_reset,-u,network_step)
  add_dependencies(bench_count bench_model_alone)
  if(CONVKIT_CORE MATCHES "m4|m0plus")
    target_link_options(bench_count PRIVATE LINKER:--defsym=flash_bytes=4M)
  endif()
endif()

if(NOT CONVKIT_CORE MATCHES "m4|m55")
  return()
endif()

if(CONVKIT_CORE STREQUAL m4 AND NOT CONVKIT_CLANG)
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  add_executable(m4cycles_prices shared/m4cycles/test_prices.cpp)
  target_link_libraries(m4cycles_prices PRIVATE board)
  add_test(NAME m4cycles_prices COMMAND ${Python3_EXECUTABLE} -B
    ${CMAKE_CURRENT_SOURCE_DIR}/shared/m4cycles/m4cycles.py --timeout 20 $<TARGET_FILE:m4cycles_prices>)
  set_property(TEST m4cycles_prices PROPERTY ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/cmake/compiler)
endif()

bench_program(sweep sweep/firmware.cpp)

file(STRINGS data/layers.csv layers REGEX "^tiny,")
list(TRANSFORM layers REPLACE "^tiny,([^,]*),(.*)" "CONVKIT_LAYER(\"\\1\", \\2)")
list(JOIN layers "\n" layers)
file(GENERATE OUTPUT tiny_layers.inc CONTENT "${layers}\n")
bench_program(tiny tiny/firmware.cpp)
target_include_directories(bench_tiny PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# The flash has no room for all the types at once.
add_custom_target(bench_variants)
foreach(type float int8_t uint8_t int16_t)
  bench_program(variants_${type} variants/firmware.cpp)
  target_compile_definitions(bench_variants_${type} PRIVATE CONVKIT_NUMBER=${type})
  add_dependencies(bench_variants bench_variants_${type})
endforeach()
