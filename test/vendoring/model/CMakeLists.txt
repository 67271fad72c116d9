# A C project, as firmware often is.
cmake_minimum_required(VERSION 3.21)
project(consumer C)

if(ROUTE STREQUAL find_package)
  find_package(convkit REQUIRED)
else()
  include(FetchContent)
  FetchContent_Declare(convkit GIT_REPOSITORY file://${SOURCE} GIT_TAG HEAD)
  FetchContent_MakeAvailable(convkit)
endif()

convkit_add_model(shapes ${MODEL})
target_compile_options(shapes PRIVATE -O0 -DCONVKIT_MACHINE=microcontroller -DCONVKIT_SCALAR=1)
add_executable(consumer ${SOURCE}/docs/examples/shapes/main.c ${SOURCE}/docs/examples/shapes/classify.c)
target_link_libraries(consumer PRIVATE shapes)
