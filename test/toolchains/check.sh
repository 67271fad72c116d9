#!/bin/bash
# Builds small_program.cpp with one toolchain, and runs it where that is possible. Without an
# argument it installs the toolchains, and tries them all.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools=$PWD/build/toolchains
program=$tools/${1:-}.out
strict=(-std=c++17 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -Iinclude)
common=("${strict[@]}" test/toolchains/small_program.cpp -o "$program")
old_xsimd=(-isystem "$tools/xsimd8")
new_xsimd=(-isystem "$tools/xsimd14/include")

install() {
  test/toolchains/install.sh compilers m55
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
    g++ -c -O1 -march=icelake-server -masm=$dialect "${strict[@]}" -DCONVKIT_POLICY=gemm \
      test/firmware/one_layer.cpp -o "$program"
    objdump -d "$program" | grep -o 'vpdpbusd.*' >"$program.$dialect"
  done
  cmp "$program.att" "$program.intel"
}

# Debian's MinGW is patched to make no aligned moves, so this restores them as plain GCC has them.
mingw_avx() {
  x86_64-w64-mingw32-g++ -S -march=icelake-server "${old_xsimd[@]}" "${common[@]}"
  sed -E 's/^\tvmovu(p[sd])/\tvmova\1/; s/^\tvmovdqu(32|64|)\t/\tvmovdqa\1\t/' "$program" >"$program.s"
  grep -qE 'vmovaps.*zmm.*\(%r[sb]p\)' "$program.s"
  # Linked, since objdump takes most of a minute over an object's thousands of sections.
  x86_64-w64-mingw32-g++ -s "$program.s" -o "$program.exe"
  x86_64-w64-mingw32-objdump -d "$program.exe" >"$program.txt"
  grep -qE 'vmovups.*zmm.*\(%r[sb]p\)' "$program.txt"
  [ "$(grep -cE 'vmov(ap|dqa).*[yz]mm' "$program.txt")" = 0 ]
}

# A build whose kernels differ must not share their names.
helium_names() {
  for core in cortex-m55 cortex-m55+nomve.fp; do
    echo CONVKIT_TARGET | arm-none-eabi-g++ -std=c++17 -mcpu=$core -mfloat-abi=hard -Iinclude \
      -include convkit/simd/target.hpp -E -P -x c++ - | tail -1 >"$program.$core"
  done
  [ "$(sort -u "$program".cortex-m55* | grep -c ^helium)" = 2 ]
}

# As in glibc 2.28.
old_glibc() {
  printf '#include <sys/auxv.h>\n#undef HWCAP2_I8MM\n#undef HWCAP2_BF16\n#include <convkit/machine/detect.hpp>\n' |
    aarch64-linux-gnu-g++ -std=c++17 -Iinclude -fsyntax-only -x c++ -
}

wasm() {
  clang++-19 --target=wasm32-wasi -msimd128 -fno-exceptions -O1 "$@" "${common[@]}"
  node --no-warnings --experimental-wasi-unstable-preview1 test/toolchains/run_wasi.js "$program"
}

case ${1:-all} in
  all)
    install
    printf '%s\n' gcc10 gcc16 clang11 clang23 mingw mingw_avx arduino intel_syntax dispatch_flags \
      helium_names old_glibc avx512_without_bytes armv8_extended wasm_simd | xargs -t -n 1 -P "${JOBS:-$(nproc)}" "$0"
    ;;
  gcc10) native "$tools/gcc10/bin/x86_64-conda-linux-gnu-g++" -O1 -march=haswell "${old_xsimd[@]}" ;;
  gcc16) native "$tools/gcc16/bin/x86_64-conda-linux-gnu-g++" -O2 -march=native "${new_xsimd[@]}" ;;
  clang11) native "$tools/clang11/bin/clang++" --gcc-toolchain=/usr --target=x86_64-linux-gnu --sysroot=/ -O1 -march=haswell "${old_xsimd[@]}" ;;
  clang23) native "$tools/clang23/bin/clang++" -O2 -march=native "${new_xsimd[@]}" ;;
  mingw) x86_64-w64-mingw32-g++ -O1 "${old_xsimd[@]}" "${common[@]}" ;;
  arduino) native g++ -DCONVKIT_TEST_ARDUINO ;;
  intel_syntax | mingw_avx | helium_names | old_glibc) "$1" ;;
  dispatch_flags) compiled g++ -mavx512vl -mavx512bw -mavx512dq -mavx512cd "${new_xsimd[@]}" ;;
  avx512_without_bytes) compiled g++ -mavx512f "${old_xsimd[@]}" ;;
  armv8_extended) aarch64 -O1 -march=armv8-a+dotprod+fp16 ;;
  wasm_simd) wasm "${new_xsimd[@]}" ;;
  *) echo "unknown toolchain: $1" >&2; exit 2 ;;
esac
