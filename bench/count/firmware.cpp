// Counts the instructions of one run of a compiled model.
#include "../shared/counter.hpp"
#include "network.h"

namespace {

unsigned char arena[NETWORK_ARENA_BYTES];

bool run() { return network_run(arena) == 0; }

}  // namespace

int firmware_main() {
  if (!bench::check_counter() || !run()) return 1;
  board::print(bench::cost_of(run), " instructions, in an arena of ", long{NETWORK_ARENA_BYTES},
               " bytes\n");
  return 0;
}
