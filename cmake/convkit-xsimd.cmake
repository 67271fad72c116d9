# Defines convkit::xsimd, through which convkit::convkit passes on xsimd's headers, if the compiler
# targets x86, WebAssembly or RISC-V vectors. The source tree and the installed package include it.
if(TARGET convkit::xsimd OR NOT CMAKE_CXX_COMPILER_LOADED)
  return()
endif()

function(convkit_find_xsimd)
  if(NOT TARGET xsimd)
    find_package(xsimd CONFIG QUIET)
  endif()
  set(folders "")
  if(TARGET xsimd)
    # Only the headers: Debian's target would link a library that does not exist.
    get_property(folders TARGET xsimd PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
  endif()
  # A compiler that does not search these by itself must not see the host's C library.
  list(REMOVE_ITEM folders /usr/include)
  if(CMAKE_CROSSCOMPILING)
    list(REMOVE_ITEM folders /usr/local/include)
  endif()
  set_property(TARGET convkit::xsimd PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${folders}")
  get_property(is_missing GLOBAL PROPERTY CONVKIT_LACKS_XSIMD)
  if(is_missing AND NOT folders)
    message(WARNING "convkit: xsimd was not found, so this build will use the slow scalar back end. "
      "Add xsimd's prefix to CMAKE_PREFIX_PATH, or put -DCONVKIT_SCALAR=1 in CMAKE_CXX_FLAGS.")
  endif()
endfunction()

# Asks the compiler, since CMAKE_SYSTEM_PROCESSOR is often unset or the host's in a cross build.
# The answer is one error, since the user's flags may stop the compiler at its first.
function(convkit_probe_xsimd)
  set(folder "${CMAKE_BINARY_DIR}/CMakeFiles/convkit")
  file(WRITE "${folder}/probe.cpp" [[
#if (defined(__SSE2__) || defined(__wasm_simd128__) || defined(__riscv_v_fixed_vlen)) && !__has_include(<xsimd/xsimd.hpp>) && !CONVKIT_SCALAR
#define LACKS
#endif
#if defined(__x86_64__) && defined(LACKS)
#error takes_xsimd lacks_xsimd processor_x86_64
#elif defined(__x86_64__)
#error takes_xsimd processor_x86_64
#elif defined(__aarch64__) && defined(__linux__)
#error processor_aarch64_linux
#elif defined(LACKS)
#error takes_xsimd lacks_xsimd
#elif defined(__i386__) || defined(__wasm__) || defined(__riscv_v_fixed_vlen)
#error takes_xsimd
#endif
]])
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  try_compile(CONVKIT_PROBE "${folder}" "${folder}/probe.cpp" OUTPUT_VARIABLE report)
  if(report MATCHES "processor_(x86_64|aarch64_linux)")
    set_property(GLOBAL PROPERTY CONVKIT_PROCESSOR ${CMAKE_MATCH_1})
  endif()
  if(NOT report MATCHES "takes_xsimd")
    return()
  elseif(report MATCHES "lacks_xsimd")
    set_property(GLOBAL PROPERTY CONVKIT_LACKS_XSIMD ON)
  endif()
  add_library(convkit::xsimd INTERFACE IMPORTED GLOBAL)
  if(CMAKE_VERSION VERSION_LESS 3.19)
    convkit_find_xsimd()
  else()
    # Last of all, so that the project's own xsimd wins wherever it appears.
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL convkit_find_xsimd)
  endif()
endfunction()

convkit_probe_xsimd()
