if(NOT CONVKIT_CORE MATCHES "m4|m55")
  return()
endif()
file(STRINGS ../layers.csv layers REGEX "^tiny,")
list(TRANSFORM layers REPLACE "^tiny,([^,]*),(.*)" "CONVKIT_LAYER(\"\\1\", \\2)\n")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/tiny_layers.inc ${layers})

add_executable(count EXCLUDE_FROM_ALL count.cpp)
target_include_directories(count PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(count PRIVATE board)
add_custom_target(count_instructions
  COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:count> 2>&1 | grep , > count.csv)
