// Prints each layer's cycles on a real Cortex-M. The model is built with PROFILE and SELF_TEST.
#include <cstdint>

#include "board.hpp"
#include "cycle_counter.hpp"
#include "shapes.h"

namespace {
unsigned char arena[SHAPES_ARENA_BYTES];
}

int firmware_main() {
  if (shapes_self_test(arena) != 0) return 1;
  if (!cycle_counter::start()) board::print("The cycle counter stands still here.\n");

  // An integer model takes the same time for any input.
  std::uint32_t cycles[SHAPES_LAYER_COUNT];
  if (shapes_profile(arena, cycle_counter::read, cycles) != 0) return 1;
  for (int layer = 0; layer < SHAPES_LAYER_COUNT; ++layer)
    board::print(shapes_layer_name(layer), ": ", static_cast<long>(cycles[layer]), " cycles\n");
  return 0;
}
