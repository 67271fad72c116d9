// The DWT's count of cycles, on Cortex-M3 and later. Cortex-M0+ and M23 have none.
#pragma once

#include <cstdint>

namespace cycle_counter {

inline volatile std::uint32_t& at(std::uintptr_t address) {
  return *reinterpret_cast<volatile std::uint32_t*>(address);  // NOLINT(performance-no-int-to-ptr)
}

inline std::uint32_t read() { return at(0xe0001004); }  // DWT_CYCCNT

// False if it stands still, as it does under QEMU.
inline bool start() {
  at(0xe000edfc) = at(0xe000edfc) | 1U << 24;  // DEMCR.TRCENA
  at(0xe0001fb0) = 0xc5acce55;                 // DWT_LAR, since Cortex-M7 starts locked.
  at(0xe0001000) = at(0xe0001000) | 1U;        // DWT_CTRL.CYCCNTENA
  asm volatile("dsb\n isb" : : : "memory");
  const std::uint32_t first = read();
  asm volatile("isb" : : : "memory");
  return read() != first;
}

}  // namespace cycle_counter
