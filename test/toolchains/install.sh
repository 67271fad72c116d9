#!/bin/sh
# Installs what the named preset needs beyond a native build.
set -eu
cd "$(dirname "$0")/../.."
arm="qemu-system-arm llvm-19 gcc-arm-none-eabi libstdc++-arm-none-eabi-newlib libnewlib-arm-none-eabi"
riscv="qemu-system-misc gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf"
case $1 in
  m0plus | m4 | m55) packages=$arm ;;
  m4-clang | m55-clang) packages="$arm clang-19" ;;
  a76) packages="qemu-system-arm llvm-19 g++-aarch64-linux-gnu" ;;
  aarch64 | model-*) packages="qemu-user llvm-19 clang-19 g++-aarch64-linux-gnu" ;;
  armv7) packages="qemu-user g++-arm-linux-gnueabihf" ;;
  rv32) packages="$riscv llvm-19 libstdc++-arm-none-eabi-dev" ;;
  rvv*) packages="$riscv clang-19 g++-riscv64-linux-gnu" ;;
  wasm*) packages="emscripten" ;;
  native-clang | portable | sanitize | fuzz) packages="clang-19 libclang-rt-19-dev libomp-19-dev pkg-config make git" ;;
  *) packages= ;;
esac
# shellcheck disable=SC2086
cmake/require.sh g++ cmake ninja-build catch2 libxsimd-dev libonnx-testdata $packages
cmake/python.sh tflite

# Debian's xsimd is too old for these.
if [ "$1" = rvv ] || [ "$1" = wasm ]; then
  [ -d build/toolchains/xsimd14 ] ||
    micromamba create --yes --quiet --prefix "$PWD/build/toolchains/xsimd14" --channel conda-forge xsimd=14
fi
