# Each variant gets a program that tests its kernels, and one that tests its plans. Of the second,
# only the subjects, which instantiate the library, are compiled for each variant.
include(variants.cmake)
add_subdirectory(kernel)

list(APPEND CMAKE_MODULE_PATH ${Catch2_DIR} ${catch2_SOURCE_DIR}/contrib)
include(Catch)

if(TARGET Catch2::Catch2WithMain AND NOT CMAKE_CROSSCOMPILING)
  add_library(catch_main INTERFACE)
  target_link_libraries(catch_main INTERFACE Catch2::Catch2WithMain)
else()
  add_library(catch_main OBJECT support/main.cpp)
  target_link_libraries(catch_main PUBLIC Catch2::Catch2)
  target_compile_options(catch_main PRIVATE -O0)
endif()

add_library(oracle STATIC support/oracle.cpp support/problem.cpp support/random_problem.cpp)
add_library(checker OBJECT support/bench.cpp support/sample.cpp support/subject.cpp
  support/trial.cpp fuzz/draw.cpp)
target_link_libraries(checker PUBLIC oracle)
add_library(erased_tests OBJECT activation_test.cpp buffer_test.cpp choice_test.cpp fuzz_test.cpp
  integer_test.cpp layer_test.cpp onnx_test.cpp options_test.cpp padding_test.cpp
  quantized_test.cpp random_test.cpp regression_test.cpp resized_test.cpp stream_test.cpp
  transposed_test.cpp volume_test.cpp wild_test.cpp)
target_compile_definitions(erased_tests PRIVATE CONVKIT_ONNX_DATA="${CONVKIT_ONNX_DATA}")
target_link_libraries(erased_tests PUBLIC Catch2::Catch2)
target_compile_options(erased_tests PRIVATE -O0)
# Parsing the headers is most of what these files cost.
set_target_properties(oracle checker erased_tests PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# Sets `name` to one source that includes the files, which then share their parsing and templates.
# Unlike a unity build's, it can have options of its own.
function(convkit_join name)
  list(TRANSFORM ARGN REPLACE ".+" "#include \"${CMAKE_CURRENT_SOURCE_DIR}/\\0\"\n")
  list(JOIN ARGN "" includes)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "${includes}")
  set(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp PARENT_SCOPE)
endfunction()

# A Catch program, which runs the tests that match any of the FILTERS.
function(convkit_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" CPU "SOURCES;FILTERS")
  add_executable(${name}_tests ${arg_SOURCES})
  target_link_libraries(${name}_tests PRIVATE catch_main)
  if(CONVKIT_VARIANTS STREQUAL default)
    catch_discover_tests(${name}_tests TEST_PREFIX "${name}: "
      PROPERTIES SKIP_REGULAR_EXPRESSION "skipped:")
  else()
    # All in one process, so that an emulator translates each kernel once.
    list(JOIN arg_FILTERS , filter)
    add_test(NAME ${name} COMMAND ${name}_tests ${filter})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT QEMU_CPU=${arg_CPU})
  endif()
endfunction()

function(convkit_compile_as target variant part)
  target_compile_options(${target} PRIVATE ${${variant}_FLAGS})
  if(part IN_LIST ${variant}_CLANG)
    set_target_properties(${target} PROPERTIES
      CXX_COMPILER_LAUNCHER ${PROJECT_SOURCE_DIR}/cmake/toolchains/clang-instead.sh)
    target_compile_options(${target} PRIVATE --target=${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
  endif()
endfunction()

function(convkit_test_kernels variant)
  convkit_kernel_test(${variant}_kernels TYPES ${${variant}_KERNELS} GEMM_TYPES ${${variant}_GEMM})
  convkit_compile_as(${variant}_kernels ${variant} kernels)
  set_tests_properties(${variant}_kernels PROPERTIES ENVIRONMENT QEMU_CPU=${${variant}_CPU})
endfunction()

function(convkit_test_plans variant)
  set(subjects ${variant}_subjects)
  add_library(${subjects} OBJECT support/target_facts.cpp)
  convkit_compile_as(${subjects} ${variant} plans)
  if(${variant}_PLANS STREQUAL every)
    # The engines differ little between types, so only those of float and int8 are optimised. They
    # come first, for the linker to keep their copy of what the rest share.
    convkit_join(other_subjects support/half_subjects.cpp support/bfloat16_subjects.cpp
      support/uint8_subjects.cpp support/int16_subjects.cpp support/unscaled_subjects.cpp
      support/every_subject.cpp)
    set_source_files_properties(${other_subjects} PROPERTIES COMPILE_OPTIONS -O0)
    target_sources(${subjects} PRIVATE
      support/float_subjects.cpp support/int8_subjects.cpp ${other_subjects})
    set(filters ~[.])  # All that are not hidden.
  else()
    list(JOIN ${variant}_PLANS , types)
    target_sources(${subjects} PRIVATE support/few_subjects.cpp)
    target_compile_definitions(${subjects} PRIVATE CONVKIT_TYPES=${types})
    set_target_properties(${subjects} PROPERTIES UNITY_BUILD ON)
    if(NOT ${variant}_OPTIMISED_PLANS)
      target_compile_options(${subjects} PRIVATE -O0)
    endif()
    # A test's tag names the subjects that it needs. One without a tag needs them all.
    set(tags any_type ${${variant}_PLANS})
    if("float" IN_LIST tags AND "int8" IN_LIST tags)
      list(APPEND tags float_and_int8)
    endif()
    list(TRANSFORM tags REPLACE ".+" "[\\0]" OUTPUT_VARIABLE filters)
  endif()
  if(NOT ${variant}_LARGE)
    list(TRANSFORM filters APPEND ~[large])
  endif()
  convkit_tests(${variant} CPU ${${variant}_CPU} FILTERS ${filters})
  target_link_libraries(${variant}_tests PRIVATE checker ${subjects} erased_tests)
endfunction()

foreach(variant IN LISTS CONVKIT_VARIANTS)
  if(${variant}_KERNELS OR ${variant}_GEMM)
    convkit_test_kernels(${variant})
  endif()
  if(${variant}_PLANS)
    convkit_test_plans(${variant})
  endif()
endforeach()

# The rest use the library's templates directly, with the build's own flags.
if("default" IN_LIST CONVKIT_VARIANTS OR "sanitized" IN_LIST CONVKIT_VARIANTS)
  convkit_join(optimised_api fixed_test.cpp number_test.cpp stages_test.cpp)
  convkit_join(other_api plan_test.cpp standard_test.cpp)
  convkit_tests(api SOURCES ${optimised_api} ${other_api})
  target_link_libraries(api_tests PRIVATE oracle)
  convkit_tests(operators SOURCES operator_test.cpp)
  set_source_files_properties(${optimised_api} PROPERTIES
    COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang,AppleClang>:-fconstexpr-steps=10000000>)
endif()

if("default" IN_LIST CONVKIT_VARIANTS)
  target_sources(default_tests PRIVATE accuracy_test.cpp support/accuracy.cpp)
  convkit_tests(threads SOURCES thread_test.cpp)
  convkit_tests(scale SOURCES scale_test.cpp)
  set_source_files_properties(accuracy_test.cpp scale_test.cpp thread_test.cpp ${other_api}
    PROPERTIES COMPILE_OPTIONS -O0)
  add_subdirectory(compile_fail)
  add_subdirectory(released)
elseif("n1" IN_LIST CONVKIT_VARIANTS)
  convkit_tests(operators SOURCES operator_test.cpp CPU cortex-a53)
  convkit_tests(neon_stages SOURCES stages_test.cpp CPU cortex-a53)
  target_link_libraries(neon_stages_tests PRIVATE oracle)
  target_compile_options(neon_stages_tests PRIVATE -O0)
elseif("scalar" IN_LIST CONVKIT_VARIANTS)
  convkit_tests(threads SOURCES thread_test.cpp)
  target_compile_options(threads_tests PRIVATE -fsanitize=thread -O1)
  target_link_options(threads_tests PRIVATE -fsanitize=thread)
  add_subdirectory(compile_fail)
  add_subdirectory(vendoring)
elseif("small_memory" IN_LIST CONVKIT_VARIANTS)
  # The oracle is quick to compile and slow to run, unlike the library.
  target_compile_options(oracle PRIVATE -O1)
  target_compile_options(checker PRIVATE -O1)
endif()

if("fuzzed" IN_LIST CONVKIT_VARIANTS)
  add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
  target_link_libraries(fuzzer PRIVATE fuzzed_subjects checker -fsanitize=fuzzer)
  add_executable(small_memory_fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
  target_link_libraries(small_memory_fuzzer PRIVATE small_memory_subjects checker -fsanitize=fuzzer)
endif()
