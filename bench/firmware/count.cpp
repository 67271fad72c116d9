// Counts the instructions of each layer of the tiny suite on a Cortex-M board, and prints CSV.
// QEMU must run with -icount shift=7, which makes an instruction take 128 ns.
#include "../../test/firmware/trial.hpp"

namespace {

#ifdef __ARM_FEATURE_MVE
constexpr std::uintptr_t counter_address = 0x49302018;
constexpr long megahertz = 20;
#else
constexpr std::uintptr_t counter_address = 0x40028018;
constexpr long megahertz = 25;
#endif

__attribute__((noinline)) long instructions(bool (*call)()) {
  const auto* const counter = __builtin_bit_cast(const volatile std::uint32_t*, counter_address);
  const std::uint32_t start = *counter;
  call();
  const std::uint32_t ticks = *counter - start;
  return static_cast<long>((1000LL * ticks + 64 * megahertz) / (128 * megahertz));
}

bool five_hundred_thousand_instructions() {
  long turns = 100000;
  asm volatile("1: nop\n nop\n nop\n subs %0, #1\n bne 1b" : "+r"(turns) : : "cc");
  return true;
}

template <class T, const firmware::shape& Shape>
bool measure(const char* name, const char* type) {
  using plan = convkit::fixed_convolution<T, firmware::layer<Shape>>;
  using trial = firmware::trial<T, Shape, plan>;
  const bool is_right = trial::prepare(-128, -128) && trial::run() && trial::is_right();
  board::print(name, type, ",\"", plan{}.name(), "\",", instructions(trial::run), ",",
               long{trial::workspace_bytes}, ",", firmware::stack_bytes(trial::run),
               is_right ? ",ok\n" : ",wrong\n");
  return is_right;
}

}  // namespace

int firmware_main() {
  const long calibration = instructions(five_hundred_thousand_instructions);
  bool is_right = calibration >= 500000 && calibration < 500020;
  board::print("layer,kernel,instructions,workspace_bytes,stack_bytes,check\n");
#define CONVKIT_LAYER(name, ...)                                  \
  {                                                               \
    static constexpr firmware::shape shape{__VA_ARGS__};          \
    is_right = measure<std::int8_t, shape>(name, "") && is_right; \
    is_right = measure<float, shape>(name, ":f32") && is_right;   \
  }
#include "tiny_layers.inc"
  return is_right ? 0 : 1;
}
