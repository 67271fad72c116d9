# convkit_add_model(NAME FILE [OPTION...]) compiles a .tflite or .onnx file into a static library.
# The source tree and the installed package both include this file.
cmake_policy(VERSION 3.12...3.25)
set_property(GLOBAL PROPERTY CONVKIT_CMAKE_FOLDER "${CMAKE_CURRENT_LIST_DIR}")
include("${CMAKE_CURRENT_LIST_DIR}/convkit-model-flags.cmake")

# A macro, because a language cannot be enabled inside a function.
macro(convkit_add_model)
  if(NOT CMAKE_CXX_COMPILER_LOADED)
    enable_language(CXX)
    get_property(convkit_folder GLOBAL PROPERTY CONVKIT_CMAKE_FOLDER)
    include("${convkit_folder}/convkit-xsimd.cmake")
  endif()
  convkit_define_model(${ARGV})
endmacro()

# The generator runs twice. Between the runs the compiler builds a probe, which holds the size of
# each plan on this target, so the arena in the header is exact even in a cross build.
function(convkit_define_model name model)
  cmake_parse_arguments(PARSE_ARGV 2 given "DISPATCH;FAST_MATH;SELF_TEST;PROFILE"
    "MAX_ARENA;MAX_FLASH;STREAM;WORKERS;SECTION" "SHAPE")
  if(DEFINED given_UNPARSED_ARGUMENTS OR given_KEYWORDS_MISSING_VALUES OR
      NOT "${given_MAX_ARENA}${given_MAX_FLASH}${given_STREAM}${given_WORKERS}" MATCHES "^[0-9]*$" OR
      NOT "${given_SECTION}" MATCHES "^[A-Za-z0-9_.]*$" OR
      NOT "${given_SHAPE}" MATCHES "^([1-9][0-9]*([x;][1-9][0-9]*)*)?$")
    message(FATAL_ERROR "convkit: the call is convkit_add_model(NAME FILE [MAX_ARENA BYTES] [MAX_FLASH BYTES] [SHAPE 1x3x48x320 ...] [STREAM STEPS] [WORKERS COUNT] [DISPATCH] [FAST_MATH] [SECTION NAME] [SELF_TEST] [PROFILE])")
  endif()
  if(DEFINED given_MAX_FLASH AND NOT CMAKE_GENERATOR MATCHES "Ninja|Makefiles")
    message(FATAL_ERROR "convkit: MAX_FLASH needs a generator of Makefiles or of Ninja")
  endif()
  if(CMAKE_VERSION VERSION_LESS 3.20)
    message(FATAL_ERROR "convkit: convkit_add_model needs CMake 3.20 or later")
  endif()
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  get_property(tools GLOBAL PROPERTY CONVKIT_CMAKE_FOLDER)
  file(GLOB_RECURSE generator "${tools}/compiler/*.py" "${tools}/compiler/*.hpp")
  get_filename_component(model "${model}" ABSOLUTE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}_model")
  set(stem "${folder}/${name}")
  set(generate "${Python3_EXECUTABLE}" "${tools}/convkit-model.py" "${name}" "${model}" --output "${folder}")
  set(launcher ${generate} --launch)
  list(APPEND generate "--objdump=${CMAKE_OBJDUMP}")
  foreach(option MAX_ARENA MAX_FLASH STREAM WORKERS DISPATCH FAST_MATH SELF_TEST PROFILE)
    string(TOLOWER "--${option}" word)
    string(REPLACE _ - word ${word})
    if(given_${option} STREQUAL TRUE)
      list(APPEND generate ${word})
    elseif(given_${option} MATCHES "^[0-9]")
      list(APPEND generate ${word} ${given_${option}})
    endif()
  endforeach()
  if(DEFINED given_SECTION)
    list(APPEND generate "--section=${given_SECTION}")
  endif()
  foreach(shape IN LISTS given_SHAPE)
    list(APPEND generate --shape ${shape})
  endforeach()

  # The weights are packed by a program that runs here. In a cross build, the generator finds its compiler.
  if(CONVKIT_HOST_COMPILER)
    list(APPEND generate --host-compiler "${CONVKIT_HOST_COMPILER}")
  elseif(NOT CMAKE_CROSSCOMPILING)
    convkit_native_command(command)
    list(APPEND generate --host-compiler "${command}")
  endif()

  set(builds "${stem}")
  if(given_DISPATCH)
    convkit_list_levels("${stem}" builds toolset)
    list(APPEND generate "--toolset=${toolset}")
  endif()
  set(compiled "${stem}" ${builds})
  list(REMOVE_DUPLICATES compiled)
  list(TRANSFORM builds APPEND _probe.cpp OUTPUT_VARIABLE probes)
  list(TRANSFORM compiled APPEND _compile.rsp OUTPUT_VARIABLE flag_files)
  list(TRANSFORM compiled APPEND .cpp OUTPUT_VARIABLE sources)
  list(APPEND sources "${stem}.h")
  set(side_products "${stem}_sizes.json")
  if(NOT given_DISPATCH)
    list(APPEND side_products "${stem}_constants.hpp")
  endif()
  convkit_list_flags(${name} flag_lists)
  if(CMAKE_SYSTEM_NAME MATCHES "^Generic")
    list(APPEND generate --bare-metal)
  endif()
  set(weights_beside)
  if(CMAKE_GENERATOR MATCHES "Ninja|Makefiles" OR CMAKE_VERSION VERSION_GREATER_EQUAL 3.21)
    set(weights_beside DEPFILE "${stem}.d")
  endif()
  add_custom_command(OUTPUT ${flag_files} ${probes}
    COMMAND ${generate} --write-probe ${flag_lists} ${weights_beside}
    DEPENDS "${model}" ${generator} ${flag_lists} COMMENT "Reading the model ${name}" VERBATIM)
  add_library(${name}_probe OBJECT EXCLUDE_FROM_ALL ${probes})
  # To learn what fits, the generator builds the model itself, with the command that built the probe.
  if(DEFINED given_MAX_FLASH)
    set_property(TARGET ${name}_probe PROPERTY CXX_COMPILER_LAUNCHER ${launcher} ${CMAKE_CXX_COMPILER_LAUNCHER})
  endif()
  add_custom_command(OUTPUT ${sources} ${side_products}
    COMMAND ${generate} --read-probe $<TARGET_OBJECTS:${name}_probe> COMMAND_EXPAND_LISTS
    DEPENDS ${name}_probe $<TARGET_OBJECTS:${name}_probe> COMMENT "Planning and packing the model ${name}"
    USES_TERMINAL VERBATIM)
  add_custom_target(${name}_sources DEPENDS ${sources})
  add_library(${name} STATIC ${sources})
  add_dependencies(${name} ${name}_sources)
  add_custom_command(TARGET ${name} POST_BUILD
    COMMAND ${generate} --measure $<TARGET_FILE:${name}> VERBATIM)
  if(NOT CMAKE_GENERATOR MATCHES Ninja)
    convkit_repair_after_a_kill(${name} "${folder}"
      $<TARGET_OBJECTS:${name}_probe> $<TARGET_OBJECTS:${name}> $<TARGET_FILE:${name}>)
  endif()

  convkit_offer_header(${name} "${folder}")
  target_link_libraries(${name} PRIVATE $<BUILD_INTERFACE:convkit::convkit>)
  target_compile_options(${name} PRIVATE
    "$<$<CXX_COMPILER_ID:GNU>:-fconstexpr-ops-limit=1099511627776;-fconstexpr-loop-limit=2147483647>"
    $<$<NOT:$<CXX_COMPILER_ID:GNU>>:-fconstexpr-steps=2147483647>)
  # Exceptions would link the unwinder. With clang, xsimd 8.1 needs them.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU OR NOT TARGET convkit::xsimd)
    target_compile_options(${name} PRIVATE -fno-exceptions)
  endif()
  if(NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
    target_compile_options(${name} BEFORE PRIVATE $<$<CONFIG:>:-O2>)
  endif()
  # A source's options come last, even after those of the libraries that it links.
  foreach(build IN LISTS compiled)
    set_property(SOURCE "${build}.cpp" "${build}_probe.cpp" PROPERTY COMPILE_OPTIONS "@${build}_compile.rsp")
  endforeach()
  # The probe takes whatever flags the library is given later.
  target_link_libraries(${name}_probe PRIVATE convkit::convkit)
  foreach(property COMPILE_OPTIONS COMPILE_DEFINITIONS INCLUDE_DIRECTORIES)
    set_property(TARGET ${name}_probe PROPERTY ${property} "$<TARGET_PROPERTY:${name},${property}>")
  endforeach()
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==] CALL convkit_match_probe ${name})")
  set_property(TARGET ${name} ${name}_probe PROPERTY INTERPROCEDURAL_OPTIMIZATION OFF)
endfunction()

# The stem of a build for the compiler's own target, and of one for each level of target/levels.py.
function(convkit_list_levels stem builds toolset)
  get_property(processor GLOBAL PROPERTY CONVKIT_PROCESSOR)
  set(levels_x86_64 1 2 3 4)
  set(levels_aarch64_linux 1 2)
  set(levels 0 ${levels_${processor}})
  list(TRANSFORM levels PREPEND "${stem}_level")
  set(${builds} "${levels}" PARENT_SCOPE)
  set(${toolset} "${processor},${CMAKE_CXX_COMPILER_ID},${CMAKE_CXX_COMPILER_VERSION}" PARENT_SCOPE)
endfunction()

# The same, for the properties that take no generator expression.
function(convkit_match_probe name)
  foreach(property COMPILE_FLAGS POSITION_INDEPENDENT_CODE CXX_STANDARD CXX_VISIBILITY_PRESET VISIBILITY_INLINES_HIDDEN)
    get_property(value TARGET ${name} PROPERTY ${property})
    set_property(TARGET ${name}_probe PROPERTY ${property} ${value})
  endforeach()
endfunction()

# This build's compiler, with the flags that find its headers and libraries, but none for a processor.
function(convkit_native_command result)
  string(REGEX MATCHALL " (--sysroot[= ]|-isysroot ?|-isystem ?|-stdlib=|--gcc-[a-z-]+=|-B ?)(\"[^\"]*\"|[^ ]+)"
    flags " ${CMAKE_CXX_FLAGS}")
  string(JOIN "" command "\"${CMAKE_CXX_COMPILER}\" ${CMAKE_CXX_COMPILER_ARG1}" ${flags})
  if(CMAKE_SYSROOT)
    string(APPEND command " \"--sysroot=${CMAKE_SYSROOT}\"")
  elseif(IS_DIRECTORY "${CMAKE_OSX_SYSROOT}")
    string(APPEND command " -isysroot \"${CMAKE_OSX_SYSROOT}\"")
  endif()
  set(${result} "${command}" PARENT_SCOPE)
endfunction()

# Under -I, a model named `features` or `signal` would hide the C library's header. Such a name gets
# -iquote, as does any where that library is not known yet.
function(convkit_offer_header name folder)
  set(trial "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}_model/name")
  file(WRITE "${trial}.cpp" "#if __has_include(<${name}.h>) || !__has_include(<stdio.h>)\n#error\n#endif\nextern int unused;\n")
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  try_compile(CONVKIT_NAME_IS_FREE "${trial}" "${trial}.cpp")
  if(CONVKIT_NAME_IS_FREE)
    file(MAKE_DIRECTORY "${folder}")  # An imported target that passes it on insists.
    target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  else()
    target_compile_options(${name} INTERFACE "$<BUILD_INTERFACE:-iquote${folder}>")
  endif()
endfunction()

# Make trusts any file that is new, even one that a killed step left half written. So a build
# starts by checking that the last one reached the stamp at its end.
function(convkit_repair_after_a_kill name folder)
  set(notes "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}_model/$<CONFIG>")
  file(GENERATE OUTPUT "${notes}/products.txt" CONTENT "${ARGN}")
  add_custom_target(${name}_repair COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${folder}" "-DNOTES=${notes}"
    -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/convkit-model-repair.cmake" VERBATIM)
  add_dependencies(${name}_probe ${name}_repair)
  add_custom_command(TARGET ${name} POST_BUILD COMMAND "${CMAKE_COMMAND}" -E touch "${notes}/finished" VERBATIM)
endfunction()
