#!/bin/bash
# Uses convkit by one of the routes that docs/vendoring.md describes, in a temporary folder.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

install_it() {
  cmake -S "$root" -B staging -G Ninja
  cmake --install staging --prefix "$work/installed"
  mv installed prefix
}

# Stands for a second xsimd, both installed and as a source tree. It forwards to the system's.
other_xsimd() {
  mkdir -p other_xsimd/include/xsimd
  echo '#include_next <xsimd/xsimd.hpp>' >other_xsimd/include/xsimd/xsimd.hpp
  cat >other_xsimd/xsimdConfig.cmake <<END
add_library(xsimd INTERFACE IMPORTED)
target_include_directories(xsimd INTERFACE $work/other_xsimd/include)
target_link_libraries(xsimd INTERFACE no_such_library)
END
  cat >other_xsimd/CMakeLists.txt <<END
add_library(xsimd INTERFACE)
target_include_directories(xsimd INTERFACE \$<BUILD_INTERFACE:$work/other_xsimd/include>)
END
}

# Configures the consumer afresh. The first argument is what must come of it: `other` for the
# second xsimd, `quiet` for no system folder at all, and `scalar` for none and a warning.
configure() {
  rm -rf build
  cmake -S "$here/consumer" -B build -G Ninja --no-warn-unused-cli -DROUTE="$route" -DSOURCE="$root" \
    -DCMAKE_PREFIX_PATH="$work/prefix" -DXSIMD_FOLDER="$work/other_xsimd" "${@:2}" 2>&1 | tee log
  local folders warnings
  folders=$(grep -oE -- '-isystem [^ ]+' build/compile_commands.json | grep -v /prefix/ || true)
  warnings=$(grep -c 'convkit: xsimd was not found' log || true)
  case $1 in
    other) [ "$folders,$warnings" = "-isystem $work/other_xsimd/include,0" ] ;;
    quiet) [ "$folders,$warnings" = ,0 ] ;;
    scalar) [ "$folders,$warnings" = ,1 ] ;;
  esac
}

search_for_xsimd() {
  # Like a cross compiler for x86, this does not search /usr/include. GCC needs one folder.
  local isolated="-DCMAKE_CXX_FLAGS=-nostdinc -I$work"
  configure scalar "$isolated"
  configure scalar "$isolated -fmax-errors=1"
  configure quiet "$isolated -DCONVKIT_SCALAR=1"
  configure quiet --toolchain "$root/cmake/toolchains/bare-metal.cmake" -DCONVKIT_CORE=m4 -DXSIMD=before
  configure other "$isolated" -DCMAKE_PREFIX_PATH="$work/prefix;$work/other_xsimd"
  configure other -DXSIMD=subdirectory
  configure other -DXSIMD=before
}

with_cmake() {
  route=$1
  other_xsimd
  configure quiet
  # After its clone, FetchContent is add_subdirectory.
  [ "$route" = fetch_content ] || search_for_xsimd
  configure other -DXSIMD=after
  cmake --build build
  build/consumer
  ninja -C build -t deps | grep other_xsimd/include/xsimd/xsimd.hpp
  # Nothing of ours is compiled, and no flag of ours is used.
  [ "$(find build -name '*.o' -path '*convkit*' | wc -l)" = 0 ]
  [ "$(grep -c '"file"' build/compile_commands.json)" = 1 ]
  [ "$(grep -cE ' -(W|O|march)' build/compile_commands.json)" = 0 ]
}

with_flags() {
  g++ -std=c++17 "$@" "$here/consumer/main.cpp" -o consumer
  ./consumer
}

# At -O0 the linker would merge the copies' functions, if they had the same names.
two_copies() {
  cp -r "$root/include" other
  sed -i 's/alignment = 64/alignment = 128/' other/convkit/machine/machines.hpp
  g++ -std=c++17 -c -Iother "$1" -DCONVKIT_COPY=other_copy "$here/copy.cpp" -o other.o
  g++ -std=c++17 -I"$root/include" -DCONVKIT_COPY=this_copy -DCONVKIT_MAIN "$here/copy.cpp" other.o -o both
  ./both
}

# Builds the dispatch example by one route, for its one type.
build_dispatch() {
  cmake -S "$here/consumer" -B build -G Ninja --no-warn-unused-cli -DROUTE="$1" -DSOURCE="$root" \
    -DCMAKE_PREFIX_PATH="$work/prefix" -DDISPATCH=ON -DCONVKIT_DISPATCH_TYPES=int8 "${@:2}"
  # Unoptimised, any function that two builds share by mistake is there for the linker to confuse.
  sed -i 's/ -O2//' build/build.ninja
  cmake --build build --target dispatch
}

dispatch_x86() {
  install_it
  build_dispatch find_package -DCMAKE_CXX_FLAGS=-Wfatal-errors
  build/dispatch
  qemu-x86_64 -cpu Nehalem build/dispatch | grep 'sse2: ok'
  qemu-x86_64 -cpu Haswell,-f16c build/dispatch | grep 'sse2: ok'
  qemu-x86_64 -cpu Haswell build/dispatch | grep 'avx2.*: ok'
}

dispatch_arm() {
  build_dispatch add_subdirectory --toolchain "$root/cmake/toolchains/aarch64-linux.cmake"
  local qemu=(qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu)
  "${qemu[@]}" cortex-a53 build/dispatch | grep 'neon_a64: ok'
  "${qemu[@]}" neoverse-n1 build/dispatch | grep 'neon_a64_dot_fp16: ok'
  "${qemu[@]}" max build/dispatch | grep 'neon_a64_dot_i8mm_fp16_bf16: ok'
}

model() {
  cp "$root/docs/examples/shapes/shapes.tflite" 'my model.tflite'
  cmake -S "$here/model" -B 'my build' -G "$2" --no-warn-unused-cli -DROUTE="$1" -DSOURCE="$root" \
    -DMODEL="$work/my model.tflite" -DCMAKE_PREFIX_PATH="$work/prefix" \
    -DPython3_EXECUTABLE="$root/build/python/bin/python"
  cmake --build 'my build' | grep 'an arena of'
  'my build/consumer'
}

macros() {
  [ "$(grep -rhE '^ *# *define' "$root/include" | grep -cvE '^#define CONVKIT_')" = 0 ]
  printf '#define abs(x) kept\n#include <convkit/convkit.hpp>\nabs(1)\n' >macro.cpp
  g++ -std=c++17 -I"$root/include" -E macro.cpp | tail -1 | grep -x kept
}

# All the headers in each standard and back end. Then each alone, by the quicker compiler if it can.
headers() {
  local compile=("$1" -fsyntax-only -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -I"$root/include")
  for header in $(cd "$root/include" && find convkit -name '*.hpp'); do
    echo "#include <$header>" >"${header//\//_}.cpp"
    echo "module ${header//[\/.]/_} { header \"$root/include/$header\" export * }" >>modules
  done
  cat ./*.cpp >all.cc
  for standard in 17 20; do
    "${compile[@]}" -std=c++$standard -DCONVKIT_SCALAR=1 all.cc
  done
  # The presets build the back ends as C++17.
  "${compile[@]}" -std=c++20 -march=x86-64 convkit_convkit.hpp.cpp
  "${compile[@]}" -std=c++20 -march=icelake-server convkit_convkit.hpp.cpp
  if [ "$1" = g++ ]; then
    "${compile[@]}" -std=c++17 -march=icelake-server ./*x86*.cpp ./*xsimd*.cpp
    aarch64-linux-gnu-g++ "${compile[@]:1}" -std=c++20 -mcpu=cortex-a55 -DCONVKIT_MACHINE=cortex_a55 ./*neon*.cpp
    arm-none-eabi-g++ "${compile[@]:1}" -std=c++20 -mcpu=cortex-m55 -mfloat-abi=hard ./*helium*.cpp
    arm-none-eabi-g++ "${compile[@]:1}" -std=c++20 -mcpu=cortex-m4 ./*dsp*.cpp
  else
    # A module sees only what its header includes, and is parsed once for all that include it.
    # The common standard headers are modules too, since merging copies of them is slow.
    for header in cstddef cstdint initializer_list type_traits utility; do
      path=$(echo "#include <$header>" | "$1" -M -x c++ - | grep -oE "[^ ]*/$header( |$)" | xargs)
      echo "module std_$header [system] { header \"$path\" export * }" >>modules
    done
    # Clang 19 takes a hexadecimal float in a module for an extension.
    "${compile[@]}" -std=c++17 -DCONVKIT_SCALAR=1 -fmodules -fno-implicit-module-maps \
      -fmodule-map-file=modules -fmodules-cache-path=cache -Wno-c++17-extensions all.cc
    [ "$(find cache -name 'convkit_*.pcm' | wc -l)" = "$(wc -l <all.cc)" ]
  fi
}

case $1 in
  find_package) install_it; with_cmake "$1" ;;
  add_subdirectory | fetch_content) with_cmake "$1" ;;
  pkg_config) install_it; with_flags "$(PKG_CONFIG_PATH=$work/prefix/share/pkgconfig pkg-config --cflags convkit | xargs)" ;;
  bare_copy) cp -r "$root/include" copy; with_flags -Icopy ;;
  single_header) mkdir convkit; python3 "$root/cmake/single_header.py" >convkit/convkit.hpp; with_flags -I. ;;
  two_namespaces) two_copies -DCONVKIT_NAMESPACE=vendored ;;
  two_versions) two_copies -DCONVKIT_VERSION_NAMESPACE=v9 ;;
  model_installed) install_it; model find_package 'Unix Makefiles' ;;
  model_from_git) model fetch_content Ninja ;;
  dispatch_x86 | dispatch_arm | macros) "$1" ;;
  headers_gcc) headers g++ ;;
  headers_clang) headers clang++-19 ;;
  *) echo "unknown route: $1" >&2; exit 2 ;;
esac
