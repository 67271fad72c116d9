# bench/run.sh and bench/gate.sh build these. They are not part of the default build.
add_executable(race EXCLUDE_FROM_ALL
  race/contender.cpp race/layers.cpp race/main.cpp race/ours_float.cpp race/ours_narrow.cpp)

if(DEFINED CONVKIT_DISPATCH_TYPES)
  # The kernels of convkit::dispatch must not get this flag, so the preset does not set it.
  target_compile_options(race PRIVATE -march=native)
  target_sources(race PRIVATE race/ours_dispatched.cpp)
  target_link_libraries(race PRIVATE convkit::dispatch)
endif()

set(CONVKIT_ONEDNN "" CACHE PATH "Where oneDNN 3 is installed")
if(CONVKIT_ONEDNN)
  target_sources(race PRIVATE race/onednn.cpp)
  target_include_directories(race SYSTEM PRIVATE ${CONVKIT_ONEDNN}/include)
  target_link_libraries(race PRIVATE ${CONVKIT_ONEDNN}/lib/libdnnl.so)
  # conda-forge's build needs its own, newer C++ library, which the run path finds.
  target_link_options(race PRIVATE LINKER:--allow-shlib-undefined)

  find_library(XNNPACK XNNPACK REQUIRED)
  add_executable(features EXCLUDE_FROM_ALL features/main.cpp features/peers.cpp)
  foreach(number float convkit::bfloat16 std::int8_t std::uint8_t std::int16_t)
    string(MAKE_C_IDENTIFIER features_${number} objects)
    add_library(${objects} OBJECT EXCLUDE_FROM_ALL features/ours.cpp)
    target_compile_definitions(${objects} PRIVATE CONVKIT_NUMBER=${number})
    target_link_libraries(features PRIVATE ${objects})
  endforeach()
  target_include_directories(features SYSTEM PRIVATE ${CONVKIT_ONEDNN}/include)
  target_link_libraries(features PRIVATE ${XNNPACK} ${CONVKIT_ONEDNN}/lib/libdnnl.so)
  target_link_options(features PRIVATE LINKER:--allow-shlib-undefined)
endif()

add_executable(streams EXCLUDE_FROM_ALL streams.cpp)
add_executable(sweep EXCLUDE_FROM_ALL sweep/timed.cpp)
add_custom_target(run_sweep COMMAND sweep USES_TERMINAL)
add_executable(gate EXCLUDE_FROM_ALL gate/neoverse.cpp)
add_executable(variants EXCLUDE_FROM_ALL features/modelled.cpp)
if("default" IN_LIST CONVKIT_VARIANTS)
  add_executable(accuracy EXCLUDE_FROM_ALL accuracy.cpp ../test/support/accuracy.cpp)
  target_link_libraries(accuracy PRIVATE default_subjects checker)
  target_compile_options(accuracy PRIVATE -O3 -ffp-contract=fast)
endif()
