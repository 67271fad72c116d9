// What a bare-metal image needs from its board. Under QEMU, both go through semihosting.
#pragma once

#include <cstdint>

// The start-up code calls this, and exits with its result.
int firmware_main();

namespace board {

enum operation : std::uint8_t {
  open_file = 1,
  write_text = 4,
  write_file = 5,
  read_file = 6,
  exit_with_code = 0x20
};

long semihost(long operation, const void* argument);

inline void print(const char* text) { semihost(write_text, text); }

inline void print(long number) {
  char text[24]{};
  char* first = text + sizeof text - 1;
  for (long rest = number; rest != 0 || *first == 0; rest /= 10) {
    *--first = static_cast<char>('0' + (number < 0 ? -(rest % 10) : rest % 10));
  }
  if (number < 0) *--first = '-';
  print(first);
}

template <class First, class Second, class... Rest>
void print(First first, Second second, Rest... rest) {
  print(first);
  print(second, rest...);
}

[[noreturn]] inline void exit(long code) {
  const long reason[] = {0x20026, code};
  for (;;) semihost(exit_with_code, reason);
}

}  // namespace board
