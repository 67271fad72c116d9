# The project's own build: flags, dependencies and subdirectories. Consumers never see it.
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)
enable_testing()

set(CONVKIT_VARIANTS default CACHE STRING "The back ends to test")
set(CONVKIT_ONNX_DATA /usr/share/libonnx-testdata/data CACHE PATH "ONNX's conformance data")

if(EXISTS ${PROJECT_SOURCE_DIR}/build/python/bin/python)
  set(Python3_EXECUTABLE ${PROJECT_SOURCE_DIR}/build/python/bin/python)  # From python.sh.
endif()

# A test that reports itself as skipped.
function(convkit_skip name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: ")
endfunction()

if(CMAKE_SYSTEM_NAME STREQUAL Generic)
  add_subdirectory(docs/examples/firmware)
  add_subdirectory(test/firmware)
  add_subdirectory(bench)
  return()
endif()

include(FetchContent)
macro(convkit_dependency name repository tag)
  find_package(${name} QUIET)
  if(NOT ${name}_FOUND)
    FetchContent_Declare(${name} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON SYSTEM)
    FetchContent_MakeAvailable(${name})
  endif()
endmacro()

convkit_dependency(Catch2 https://github.com/catchorg/Catch2.git v2.13.10)
find_package(Threads REQUIRED)
link_libraries(convkit::convkit Threads::Threads)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  convkit_dependency(xsimd https://github.com/xtensor-stack/xsimd.git 8.1.0)
  # Debian's xsimd target would link a library that does not exist.
  include_directories(SYSTEM $<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>)
endif()

add_subdirectory(docs/examples)
add_subdirectory(test)
add_subdirectory(bench)
