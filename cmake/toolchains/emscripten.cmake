# WebAssembly under Node, built like a firmware image. CONVKIT_CORE is wasm, or wasm_simd.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CONVKIT_CORE)
set(CMAKE_CXX_COMPILER em++)
set(CMAKE_AR emar CACHE FILEPATH "")
set(CMAKE_RANLIB emranlib CACHE FILEPATH "")
if(CONVKIT_CORE STREQUAL wasm_simd)
  set(CMAKE_CXX_FLAGS_INIT -msimd128)
endif()
# Linking at -O1 leaves the JavaScript as it is, which needs no further tools.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-O1 -sSINGLE_FILE -sEXIT_RUNTIME")
set(CMAKE_CROSSCOMPILING_EMULATOR node)
