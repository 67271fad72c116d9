# compile
# Compile times: the header, a fixed layer, a run-time plan and a user of convkit::dispatch.
[ $# -eq 0 ] || usage

# time_compiler TITLE COMMAND...
time_compiler() {
  local TIMEFORMAT="$1: %1R s"
  time "${@:2}" -std=c++17 -O2 -Iinclude -DCONVKIT_POLICY=automatic -c -o /dev/null
}

cmake/require.sh g++ g++-aarch64-linux-gnu gcc-arm-none-eabi libstdc++-arm-none-eabi-newlib \
  libnewlib-arm-none-eabi
for compiler in "arm-none-eabi-g++ -mcpu=cortex-m4" \
  "arm-none-eabi-g++ -mcpu=cortex-m55 -mfloat-abi=hard" aarch64-linux-gnu-g++ "g++ -march=native"; do
  read -ra words <<<"$compiler"
  time_compiler "$compiler, the header" "${words[@]}" -include convkit/convkit.hpp -x c++ /dev/null
  time_compiler "$compiler, one fixed layer" "${words[@]}" test/firmware/one_layer.cpp
done
time_compiler "a run-time float plan" g++ -march=native bench/compile/one_plan.cpp
time_compiler "a user of convkit::dispatch" g++ docs/examples/dispatch.cpp
