cmake_minimum_required(VERSION 3.21)
project(convkit VERSION 0.1.0 DESCRIPTION "Header-only neural-network convolution" LANGUAGES CXX)

option(CONVKIT_DEVELOP "Build the tests, examples and benchmarks; the presets turn this on" OFF)
option(CONVKIT_INSTALL "Install the headers and the package files" ${PROJECT_IS_TOP_LEVEL})

add_library(convkit INTERFACE)
add_library(convkit::convkit ALIAS convkit)
target_compile_features(convkit INTERFACE cxx_std_17)
target_include_directories(convkit INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(convkit INTERFACE $<TARGET_NAME_IF_EXISTS:convkit::xsimd>)
include(cmake/convkit-xsimd.cmake)

if(CONVKIT_INSTALL)
  include(cmake/install.cmake)
endif()
if(CONVKIT_DEVELOP)
  include(cmake/develop.cmake)
endif()
