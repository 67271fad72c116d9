# The programs for Linux, which are timed or modelled.
bench_program(gate gate/modelled.cpp)
bench_program(streams streams/timed.cpp)
bench_program(sweep sweep/timed.cpp)
bench_program(variants variants/modelled.cpp)
if(CONVKIT_NETWORK)
  bench_program(arm_networks arm_networks/modelled.cpp)
  target_link_libraries(bench_arm_networks PRIVATE network)
endif()

if("default" IN_LIST CONVKIT_VARIANTS)
  bench_program(accuracy accuracy/main.cpp ../test/support/accuracy.cpp)
  target_link_libraries(bench_accuracy PRIVATE default_subjects checker)
  target_compile_options(bench_accuracy PRIVATE -O3 -ffp-contract=fast)
endif()

bench_program(layers layers/contender.cpp layers/main.cpp layers/ours_float.cpp layers/ours_narrow.cpp)
if(DEFINED CONVKIT_DISPATCH_TYPES)
  # The kernels of convkit::dispatch must not get this flag, so the preset does not set it.
  target_compile_options(bench_layers PRIVATE -march=native)
  target_sources(bench_layers PRIVATE layers/ours_dispatched.cpp)
  target_link_libraries(bench_layers PRIVATE convkit::dispatch)
endif()

set(CONVKIT_ONEDNN "" CACHE PATH "Where oneDNN 3 is installed")
if(CONVKIT_ONEDNN)
  add_library(onednn INTERFACE)
  target_include_directories(onednn SYSTEM INTERFACE ${CONVKIT_ONEDNN}/include)
  target_link_libraries(onednn INTERFACE ${CONVKIT_ONEDNN}/lib/libdnnl.so)
  # conda-forge's build needs its own, newer C++ library, which the run path finds.
  target_link_options(onednn INTERFACE LINKER:--allow-shlib-undefined)

  target_sources(bench_layers PRIVATE layers/onednn.cpp)
  target_link_libraries(bench_layers PRIVATE onednn)

  bench_program(features features/main.cpp features/peers.cpp)
  target_link_libraries(bench_features PRIVATE XNNPACK onednn)
  foreach(number float convkit::bfloat16 std::int8_t std::uint8_t std::int16_t)
    string(MAKE_C_IDENTIFIER bench_features_${number} objects)
    add_library(${objects} OBJECT EXCLUDE_FROM_ALL features/ours.cpp)
    target_compile_definitions(${objects} PRIVATE CONVKIT_NUMBER=${number})
    target_link_libraries(bench_features PRIVATE ${objects})
  endforeach()
endif()
