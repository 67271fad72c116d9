// The platform without guard pages.
#include "platform.hpp"

test::arena test::arena_at(int index, bool /*guards_end*/) {
  alignas(64) static unsigned char arenas[arena_count][arena_bytes];
  return {arenas[index], false};
}
