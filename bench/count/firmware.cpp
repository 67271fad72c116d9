// Measures one run or step of a compiled model, and prints a name and a number on each line.
#include <cstddef>
#include <cstdint>

#include "../../test/firmware/trial.hpp"
#include "../shared/counter.hpp"
#include "network.h"

namespace {

alignas(16) unsigned char arena[NETWORK_ARENA_BYTES];

#ifdef NETWORK_STATE_BYTES
alignas(16) unsigned char kept[NETWORK_STATE_BYTES];
int start() { return network_reset(kept); }
int run(void* memory) { return network_step(memory, kept); }
#else
int start() { return 0; }
constexpr auto* run = network_run;
#endif

// A few branches depend on the data, and a blank input would take only the one way. Random
// bits would be wild values in a float.
void fill_input() {
  using element = NETWORK_INPUT0_TYPE;
  auto* const input = static_cast<element*>(network_input(arena, 0));
  std::uint32_t state = 1;
  for (std::size_t i = 0; i < NETWORK_INPUT0_BYTES / sizeof(element); ++i) {
    state = state * 69069 + 1;
    input[i] = static_cast<element>(state >> 24);
  }
}

}  // namespace

int firmware_main() {
  if (!bench::check_counter()) return 1;
  int status = start();
  const long stack = firmware::stack_bytes([&] { status |= run(arena); });
  if (status != 0) {
    board::print("the model's run gave the status ", long{status}, "\n");
    return 1;
  }
  fill_input();
#ifdef __ARM_ARCH_7EM__
  const m4cycles::cost cost = m4cycles::cost_of(run, arena);
  board::print("cycles ", cost.cycles, "\ninstructions ", cost.instructions, "\n");
#else
  board::print("instructions ", bench::cost_of([] { return run(arena) == 0; }), "\n");
#endif
  board::print("arena ", long{NETWORK_ARENA_BYTES}, "\nstack ", stack, "\n");
#ifdef NETWORK_STATE_BYTES
  board::print("state ", long{NETWORK_STATE_BYTES}, "\n");
#endif
  return 0;
}
