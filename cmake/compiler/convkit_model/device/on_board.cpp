// The platform on QEMU's Cortex-M boards. TIMER is the address of the board's counter.
#include "board.hpp"
#include "platform.hpp"

namespace {

enum mode : std::uint8_t { to_read = 1, to_write = 5 };

long script;
long records;

// Each of these operations takes three words.
long file_call(board::operation wanted, std::uintptr_t first, std::uintptr_t second,
               std::size_t bytes) {
  const std::uintptr_t arguments[] = {first, second, bytes};
  return board::semihost(wanted, arguments);
}

long opened(const char* name, mode how) {
  const auto address = reinterpret_cast<std::uintptr_t>(name);
  const long handle = file_call(board::open_file, address, how, __builtin_strlen(name));
  if (handle == -1) __builtin_trap();
  return handle;
}

bool moves_all(board::operation wanted, long handle, const void* first, std::size_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(first);
  return file_call(wanted, static_cast<std::uintptr_t>(handle), address, bytes) == 0;
}

}  // namespace

bool platform::receive(void* first, std::size_t bytes) {
  return moves_all(board::read_file, script, first, bytes);
}

void platform::send(const void* first, std::size_t bytes) {
  if (!moves_all(board::write_file, records, first, bytes)) __builtin_trap();
}

std::uintptr_t platform::ticks() {
  return *__builtin_bit_cast(const volatile std::uint32_t*, std::uintptr_t{TIMER});
}

#ifdef __ARM_ARCH_7EM__
void platform::begin_region() { asm volatile("dbg #1"); }
void platform::end_region() { asm volatile("dbg #2"); }
#else
void platform::begin_region() {}
void platform::end_region() {}
#endif

int firmware_main() {
  script = opened("script", to_read);
  records = opened("records", to_write);
  return follow_script();
}
