// Asks m4cycles.py, which must be running this image, what a call costs on Cortex-M4.
#pragma once

#include <cstdint>

#include "../../../docs/examples/firmware/board.hpp"

namespace m4cycles {

// From the function's first instruction to its last, without the refill after that one.
struct cost {
  long cycles, instructions;
};

namespace detail {

// The marks are hints that do nothing. The alignment keeps this within a page, at whose end QEMU
// would start another block.
__attribute__((naked, aligned(32))) inline void marked_call(void* /*argument*/,
                                                            std::uintptr_t /*function*/) {
  asm("push {r4, lr}\n dbg #1\n blx r1\n dbg #2\n pop {r4, pc}");
}

// The handle of the pipe from m4cycles.py, or -1.
inline long answers() {
  static constexpr char name[] = "m4cycles-answers";
  static long handle = -1;
  const std::uintptr_t arguments[] = {reinterpret_cast<std::uintptr_t>(name), 0, sizeof name - 1};
  if (handle == -1) handle = board::semihost(board::open_file, arguments);
  return handle;
}

}  // namespace detail

inline bool is_running() { return detail::answers() != -1; }

// Calls `function`, which takes nothing or `argument`. Traps unless is_running().
template <class Function>
cost cost_of(Function* function, void* argument = nullptr) {
  cost answer{};
  const std::uintptr_t arguments[] = {static_cast<std::uintptr_t>(detail::answers()),
                                      reinterpret_cast<std::uintptr_t>(&answer), sizeof answer};
  detail::marked_call(argument, reinterpret_cast<std::uintptr_t>(function));
  if (board::semihost(board::read_file, arguments) != 0) __builtin_trap();
  return answer;
}

}  // namespace m4cycles
