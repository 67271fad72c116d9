# The programs that bench/run.sh builds. None is part of the default build.
function(bench_program name)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${ARGN})
  if(CMAKE_SYSTEM_NAME STREQUAL Generic)
    target_link_libraries(bench_${name} PRIVATE board)
  endif()
endfunction()

set(CONVKIT_NETWORK "" CACHE STRING "A model's file to count, and any further arguments of convkit_add_model")
if(CONVKIT_NETWORK)
  convkit_add_model(network ${CONVKIT_NETWORK})
  set_target_properties(network PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

if(CMAKE_SYSTEM_NAME STREQUAL Generic)
  include(firmware.cmake)
else()
  include(hosted.cmake)
endif()
