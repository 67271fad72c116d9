# The message of each mistake in mistakes.cpp, in order. A second error fails the test.
set(messages
  "static_workspace is smaller" "static_packed_weights are smaller" "the weights are too short"
  "group count must divide" "kernel size differs" "needs more workspace" "the types must be"
  "not one for this number type" "points a side" "kernel and a stride from 1" "this is not a policy"
  "fractional bits" "needs a quantization" "only quantised weights take" "stored in int8_t or int16_t"
  "is not a policy" "needs a winograd" "input zero point is outside" "needs a positive output scale")

# Parsing the library would be most of each test.
set(compile ${CMAKE_CXX_COMPILER} -std=c++17 -DCONVKIT_SCALAR=1 -I${PROJECT_SOURCE_DIR}/include)
file(GENERATE OUTPUT library.hpp CONTENT "#include <convkit/convkit.hpp>\n")
add_test(NAME "the headers precompile" COMMAND ${compile} library.hpp -o library.hpp.gch)
set_tests_properties("the headers precompile" PROPERTIES FIXTURES_SETUP precompiled)

set(mistake 0)
foreach(message IN LISTS messages)
  math(EXPR mistake "${mistake} + 1")
  add_test(NAME "compile error: ${message}"
    COMMAND ${compile} -fsyntax-only -DMISTAKE=${mistake} -include library.hpp
      ${CMAKE_CURRENT_SOURCE_DIR}/mistakes.cpp)
  set_tests_properties("compile error: ${message}" PROPERTIES FIXTURES_REQUIRED precompiled
    PASS_REGULAR_EXPRESSION "${message}" FAIL_REGULAR_EXPRESSION "error: .*error: ")
endforeach()
add_library(no_mistake OBJECT mistakes.cpp)
target_compile_options(no_mistake PRIVATE -O0 -fno-delete-null-pointer-checks)
