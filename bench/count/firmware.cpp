// Measures one run or step of a compiled model, and prints a name and a number on each line.
#include "../../test/firmware/trial.hpp"
#include "../shared/counter.hpp"
#include "../shared/network_input.hpp"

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

}  // namespace

int firmware_main() {
  if (!bench::check_counter()) return 1;
  int status = start();
  const long stack = firmware::stack_bytes([&] { status |= run(arena); });
  if (status != 0) {
    board::print("the model's run gave the status ", long{status}, "\n");
    return 1;
  }
  bench::fill_input(arena);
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
