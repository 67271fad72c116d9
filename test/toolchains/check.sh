#!/bin/bash
# Builds small_program.cpp with one toolchain, and runs it where that is possible. Without an
# argument it installs the toolchains, and tries them all.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools=$PWD/build/toolchains
program=$tools/${1:-}.out
common=(-std=c++17 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -Iinclude
  test/toolchains/small_program.cpp -o "$program")
old_xsimd=(-isystem "$tools/xsimd8")
new_xsimd=(-isystem "$tools/xsimd14/include")

install() {
  test/toolchains/install.sh compilers
  mkdir -p "$tools/xsimd8"
  ln -sfn /usr/include/xsimd "$tools/xsimd8/"
}

native() {
  "$@" "${common[@]}"
  "$program"
}

# The processor need not have AVX-512 for these.
compiled() { "$@" -c "${common[@]}"; }

aarch64() {
  aarch64-linux-gnu-g++ -static "$@" "${common[@]}"
  qemu-aarch64 -cpu max "$program"
}

# The same instructions in either dialect, whether or not this processor can run them.
intel_syntax() {
  for dialect in att intel; do
    compiled g++ -O1 -march=icelake-server -masm=$dialect
    objdump -d "$program" | grep -o 'vpdpbusd.*' >"$program.$dialect"
  done
  cmp "$program.att" "$program.intel"
}

wasm() {
  clang++-19 --target=wasm32-wasi -msimd128 -fno-exceptions -O1 "$@" "${common[@]}"
  node --no-warnings --experimental-wasi-unstable-preview1 test/toolchains/run_wasi.js "$program"
}

case ${1:-all} in
  all)
    install
    printf '%s\n' gcc10 gcc16 clang11 clang23 mingw arduino intel_syntax dispatch_flags \
      avx512_without_bytes armv8_extended wasm_simd | xargs -t -n 1 -P "$(nproc)" "$0"
    ;;
  gcc10) native "$tools/gcc10/bin/x86_64-conda-linux-gnu-g++" -O1 -march=haswell "${old_xsimd[@]}" ;;
  gcc16) native "$tools/gcc16/bin/x86_64-conda-linux-gnu-g++" -O2 -march=native "${new_xsimd[@]}" ;;
  clang11) native "$tools/clang11/bin/clang++" --gcc-toolchain=/usr --target=x86_64-linux-gnu --sysroot=/ -O1 -march=haswell "${old_xsimd[@]}" ;;
  clang23) native "$tools/clang23/bin/clang++" -O2 -march=native "${new_xsimd[@]}" ;;
  mingw) x86_64-w64-mingw32-g++ -O1 "${old_xsimd[@]}" "${common[@]}" ;;
  arduino) native g++ -DCONVKIT_TEST_ARDUINO ;;
  intel_syntax) intel_syntax ;;
  dispatch_flags) compiled g++ -mavx512vl -mavx512bw -mavx512dq -mavx512cd "${new_xsimd[@]}" ;;
  avx512_without_bytes) compiled g++ -mavx512f "${old_xsimd[@]}" ;;
  armv8_extended) aarch64 -O1 -march=armv8-a+dotprod+fp16 ;;
  wasm_simd) wasm "${new_xsimd[@]}" ;;
  *) echo "unknown toolchain: $1" >&2; exit 2 ;;
esac
