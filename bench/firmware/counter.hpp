// Exact instruction counts on QEMU's Cortex-M boards. QEMU must run with -icount shift=7, which
// makes an instruction take 128 ns.
#pragma once

#include <cstdint>

namespace bench {

#ifdef __ARM_FEATURE_MVE
inline constexpr std::uintptr_t counter_address = 0x49302018;
inline constexpr long megahertz = 20;
#else
inline constexpr std::uintptr_t counter_address = 0x40028018;
inline constexpr long megahertz = 25;
#endif

// Includes the call itself. The counter wraps after about 1.3e9 instructions.
__attribute__((noinline)) inline long instructions(bool (*call)()) {
  const auto* const counter = __builtin_bit_cast(const volatile std::uint32_t*, counter_address);
  const std::uint32_t start = *counter;
  call();
  const std::uint32_t ticks = *counter - start;
  return static_cast<long>((1000LL * ticks + 64 * megahertz) / (128 * megahertz));
}

inline bool five_hundred_thousand_instructions() {
  long turns = 100000;
  asm volatile("1: nop\n nop\n nop\n subs %0, #1\n bne 1b" : "+r"(turns) : : "cc");
  return true;
}

// The counter's rate is QEMU's choice, so every program checks it.
inline bool counter_is_exact() {
  const long calibration = instructions(five_hundred_thousand_instructions);
  return calibration >= 500000 && calibration < 500020;
}

}  // namespace bench
