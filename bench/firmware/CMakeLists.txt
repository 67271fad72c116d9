add_executable(gate EXCLUDE_FROM_ALL gate.cpp)
target_link_libraries(gate PRIVATE board)
add_custom_target(run_gate COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:gate> > gate.csv 2>&1)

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

# The image prints to a file of its own, apart from QEMU's warnings.
add_custom_target(gate_instructions VERBATIM
  COMMAND timeout 100 ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:gate>
    -chardev file,id=figures,path=gate.csv -semihosting-config chardev=figures)

# The flash has no room for all the types at once.
add_custom_target(run_variants)
foreach(type float int8_t uint8_t int16_t)
  add_executable(variants_${type} EXCLUDE_FROM_ALL variants.cpp)
  target_compile_definitions(variants_${type} PRIVATE CONVKIT_NUMBER=${type})
  target_link_libraries(variants_${type} PRIVATE board)
  add_custom_target(run_variants_${type} VERBATIM COMMAND variants_${type}
    -chardev file,id=figures,path=variants_${type}.csv -semihosting-config chardev=figures)
  add_dependencies(run_variants run_variants_${type})
endforeach()

add_executable(sweep EXCLUDE_FROM_ALL sweep.cpp)
target_link_libraries(sweep PRIVATE board)
add_custom_target(run_sweep COMMAND sweep USES_TERMINAL)

set(CONVKIT_NETWORK "" CACHE STRING "A .tflite file to count, and any further arguments of convkit_add_model")
if(CONVKIT_NETWORK)
  convkit_add_model(network ${CONVKIT_NETWORK})
  set_target_properties(network PROPERTIES EXCLUDE_FROM_ALL ON)
  add_executable(count_network EXCLUDE_FROM_ALL network.cpp)
  target_link_libraries(count_network PRIVATE board network)
  add_custom_target(run_network COMMAND count_network USES_TERMINAL)
endif()
