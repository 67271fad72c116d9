// Runs a compiled model once, in a region that armcost measures, and saves its first output.
#include <fstream>
#include <vector>

#include "../../cmake/compiler/convkit_model/cycles/a64/armcost.h"
#include "../shared/network_input.hpp"

int main(int count, char** arguments) {
  std::vector<unsigned char> arena(NETWORK_ARENA_BYTES);
  bench::fill_input(arena.data());
  armcost_begin("network");
  const int status = network_run(arena.data());
  armcost_end();
  if (count > 1) {
    std::ofstream(arguments[1], std::ios::binary)
        .write(static_cast<const char*>(network_output(arena.data(), 0)), NETWORK_OUTPUT0_BYTES);
  }
  return status;
}
