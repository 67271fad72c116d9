# The programs that bench/run.sh builds. None is part of the default build.
function(bench_program name)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${ARGN})
  if(CMAKE_SYSTEM_NAME STREQUAL Generic)
    target_link_libraries(bench_${name} PRIVATE board)
  endif()
endfunction()

if(CMAKE_SYSTEM_NAME STREQUAL Generic)
  include(firmware.cmake)
else()
  include(hosted.cmake)
endif()
