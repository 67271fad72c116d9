# One test program is built for each variant: a set of flags, and the processor that QEMU emulates
# for it. Only the subjects, which instantiate the library, are compiled again. A variant with a list
# of types borrows the others from the preset's first variant.
set(all_types float integer half bfloat unsigned wide)
set(flags_scalar -DCONVKIT_SCALAR=1 -O1)
set(flags_sse2_size -Os)
set(types_sse2_size float integer unsigned wide)
set(flags_avx2 -march=x86-64-v3)
set(types_avx2 float bfloat wide)
set(flags_avx2_fast_math -march=x86-64-v3 -ffast-math)
set(types_avx2_fast_math float integer half)
set(flags_small_memory -DCONVKIT_MACHINE=microcontroller -DCONVKIT_SCALAR=1)
set(flags_a53 -mcpu=cortex-a53 -DCONVKIT_IN_ORDER=1 -O1)
set(flags_n1 -mcpu=neoverse-n1)
set(types_n1 float integer half wide)
set(flags_a55 -mcpu=cortex-a55 -DCONVKIT_MACHINE=cortex_a55)
set(types_a55 float unsigned)
set(flags_v2 -march=armv8.6-a+fp16 -O1)
set(types_v2 bfloat integer unsigned wide)
set(cpu_v2 max,sve=off,sme=off,pauth=off)
set(flags_n1_clang --target=aarch64-linux-gnu -mcpu=neoverse-n1)
set(types_n1_clang float integer wide)
set(cpu_n1_clang neoverse-n1)
set(cpu_n1 neoverse-n1)
set(cpu_a53 cortex-a53)
set(cpu_a55 cortex-a76)
set(cpu_neon cortex-a15)

list(APPEND CMAKE_MODULE_PATH ${Catch2_DIR} ${catch2_SOURCE_DIR}/contrib)
include(Catch)

add_library(checker OBJECT support/bench.cpp support/oracle.cpp support/problem.cpp
  support/random_problem.cpp support/sample.cpp support/subject.cpp support/trial.cpp fuzz/draw.cpp)
add_library(catch_main OBJECT support/main.cpp)
add_library(erased_tests OBJECT activation_test.cpp buffer_test.cpp choice_test.cpp fuzz_test.cpp
  integer_test.cpp layer_test.cpp onnx_test.cpp options_test.cpp padding_test.cpp
  quantized_test.cpp random_test.cpp regression_test.cpp resized_test.cpp stream_test.cpp
  transposed_test.cpp volume_test.cpp)
target_compile_definitions(erased_tests PRIVATE CONVKIT_ONNX_DATA="${CONVKIT_ONNX_DATA}")
# Parsing the headers is most of what these files cost.
set_target_properties(checker erased_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
foreach(target catch_main erased_tests)
  target_link_libraries(${target} PUBLIC Catch2::Catch2)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

function(convkit_tests name)
  add_executable(${name}_tests ${ARGN})
  target_link_libraries(${name}_tests PRIVATE catch_main)
  catch_discover_tests(${name}_tests TEST_PREFIX "${name}: "
    PROPERTIES SKIP_REGULAR_EXPRESSION "skipped:" ENVIRONMENT "QEMU_CPU=${cpu}"
    ENVIRONMENT_MODIFICATION "CONVKIT_BORROWED=set:${borrowed}")
endfunction()

list(GET CONVKIT_VARIANTS 0 lender)
foreach(variant IN LISTS CONVKIT_VARIANTS)
  set(cpu ${cpu_${variant}})
  set(borrowed none)
  add_library(${variant}_subjects INTERFACE)
  foreach(type IN LISTS all_types)
    set(objects ${lender}_${type})
    if(NOT DEFINED types_${variant} OR type IN_LIST types_${variant})
      set(objects ${variant}_${type})
      add_library(${objects} OBJECT support/${type}_subjects.cpp)
      if(variant STREQUAL n1_clang)
        set_target_properties(${objects} PROPERTIES
          CXX_COMPILER_LAUNCHER ${PROJECT_SOURCE_DIR}/cmake/toolchains/clang-instead.sh)
      endif()
      # These types share most of their kernels with float and int8.
      if(type MATCHES "half|bfloat|unsigned|wide" AND CMAKE_CXX_FLAGS_RELEASE STREQUAL -O2)
        target_compile_options(${objects} PRIVATE -O1)
      endif()
      target_compile_options(${objects} PRIVATE ${flags_${variant}})
    else()
      string(APPEND borrowed ,${type})
    endif()
    target_sources(${variant}_subjects INTERFACE $<TARGET_OBJECTS:${objects}>)
  endforeach()
  convkit_tests(${variant})
  target_link_libraries(${variant}_tests PRIVATE ${variant}_subjects checker erased_tests)
endforeach()

# The rest use the library's templates directly, with the build's own flags.
if("default" IN_LIST CONVKIT_VARIANTS OR "sanitized" IN_LIST CONVKIT_VARIANTS)
  convkit_tests(api fixed_test.cpp number_test.cpp plan_test.cpp stages_test.cpp support/oracle.cpp
    support/problem.cpp support/random_problem.cpp standard_test.cpp)
  set_source_files_properties(fixed_test.cpp PROPERTIES
    COMPILE_OPTIONS $<$<CXX_COMPILER_ID:Clang,AppleClang>:-fconstexpr-steps=10000000>)
endif()

if("default" IN_LIST CONVKIT_VARIANTS)
  convkit_tests(threads thread_test.cpp)
  target_sources(default_tests PRIVATE accuracy_test.cpp support/accuracy.cpp)
  convkit_tests(scale scale_test.cpp)
  target_compile_options(scale_tests PRIVATE -O0)
  add_subdirectory(compile_fail)
  add_subdirectory(released)
elseif("n1" IN_LIST CONVKIT_VARIANTS)
  convkit_tests(neon_stages stages_test.cpp support/oracle.cpp support/problem.cpp
    support/random_problem.cpp)
  target_compile_options(neon_stages_tests PRIVATE -O1)
elseif("scalar" IN_LIST CONVKIT_VARIANTS)
  convkit_tests(threads thread_test.cpp)
  target_compile_options(threads_tests PRIVATE -fsanitize=thread -O1)
  target_link_options(threads_tests PRIVATE -fsanitize=thread)
  add_subdirectory(compile_fail)
  add_subdirectory(vendoring)
elseif("sanitized" IN_LIST CONVKIT_VARIANTS)
  # The oracle is quick to compile and slow to run, unlike the library.
  target_compile_options(checker PRIVATE -O1)
  add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
  target_link_libraries(fuzzer PRIVATE sanitized_subjects checker -fsanitize=fuzzer)
  add_executable(small_memory_fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.cpp)
  target_link_libraries(small_memory_fuzzer PRIVATE small_memory_subjects checker -fsanitize=fuzzer)
endif()
