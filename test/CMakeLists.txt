# One test program is built for each variant. A variant is a set of flags, and the processor that
# QEMU emulates for it. Only the files that instantiate the library are compiled again.
set(flags_scalar -DCONVKIT_SCALAR=1 -O1)
set(flags_sse2_size -Os)
set(flags_avx2_fast_math -march=x86-64-v3 -ffast-math)
set(flags_n1 -mcpu=neoverse-n1)
set(flags_a53 -mcpu=cortex-a53 -DCONVKIT_IN_ORDER=1 -O1)
set(flags_a55 -mcpu=cortex-a55 -DCONVKIT_IN_ORDER=1 -O1)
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
  integer_test.cpp layer_test.cpp model_test.cpp onnx_test.cpp options_test.cpp padding_test.cpp
  quantized_test.cpp random_test.cpp regression_test.cpp resized_test.cpp transposed_test.cpp
  volume_test.cpp)
target_compile_definitions(erased_tests PRIVATE
  CONVKIT_MODELS="${CONVKIT_MODELS}" CONVKIT_ONNX_DATA="${CONVKIT_ONNX_DATA}")
foreach(target catch_main erased_tests)
  target_link_libraries(${target} PUBLIC Catch2::Catch2)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

function(convkit_tests name)
  add_executable(${name}_tests ${ARGN})
  target_link_libraries(${name}_tests PRIVATE catch_main)
  catch_discover_tests(${name}_tests TEST_PREFIX "${name}: "
    PROPERTIES SKIP_REGULAR_EXPRESSION "skipped:" ENVIRONMENT "QEMU_CPU=${cpu}")
endfunction()

foreach(variant IN LISTS CONVKIT_VARIANTS)
  set(cpu ${cpu_${variant}})
  add_library(${variant}_subjects OBJECT
    support/bfloat_subjects.cpp support/float_subjects.cpp support/half_subjects.cpp
    support/integer_subjects.cpp support/unsigned_subjects.cpp support/wide_subjects.cpp)
  target_compile_options(${variant}_subjects PRIVATE ${flags_${variant}})
  convkit_tests(${variant})
  target_link_libraries(${variant}_tests PRIVATE ${variant}_subjects checker erased_tests network)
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
endif()
