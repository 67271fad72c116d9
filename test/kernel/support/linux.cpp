// The platform with guard pages. It prints without a buffer, so a crash follows its check's name.
#include <cstdio>
#include <deque>

#include "../../../docs/examples/firmware/board.hpp"
#include "../../support/guarded.hpp"
#include "platform.hpp"

test::arena test::arena_at(int index, bool guards_end) {
  static std::deque<guarded> arenas[2];
  std::deque<guarded>& alike = arenas[guards_end ? 1 : 0];
  while (static_cast<int>(alike.size()) <= index)
    alike.emplace_back(arena_bytes, placement{guards_end});
  return {alike[static_cast<std::size_t>(index)].data(), true};
}

long board::semihost(long /*operation*/, const void* argument) {
  return std::fputs(static_cast<const char*>(argument), stderr);
}

int main() { return firmware_main(); }
