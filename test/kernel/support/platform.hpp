// What the kernels' tests need of a platform, beside a board to print on.
#pragma once

#include <cstddef>

namespace test {

inline constexpr int arena_count = 12;
inline constexpr std::size_t arena_bytes = std::size_t{128} << 10;

// Memory for one buffer at a time. If it is guarded, touching the byte beyond one end is a crash.
struct arena {
  unsigned char* first;
  bool is_guarded;
};

arena arena_at(int index, bool guards_end);

}  // namespace test
