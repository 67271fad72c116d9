// Runs the model `net` as a script says. script.py writes that, and reads the records.
#include <cstddef>
#include <cstdint>

#include "net.h"
#include "platform.hpp"
#include "stack.hpp"

// A record is a number, a size and the bytes. A model that is being checked calls this too.
extern "C" void convkit_tap(int number, const void* first, std::size_t bytes) {
  const std::int32_t header[] = {number, static_cast<std::int32_t>(bytes)};
  platform::send(header, sizeof header);
  platform::send(first, bytes);
}

namespace {

// As `Order` in script.py.
enum class order : std::uint8_t {
  reset,
  write_input,
  read_output,
  run,
  measure_stack,
  time_run,
  time_layers,
  mark_run,
  mark_layers,
  time_instructions
};

// A byte off their alignment, which the model must allow.
alignas(8) unsigned char arena_room[NET_ARENA_BYTES + 1];
unsigned char* const arena = arena_room + 1;

#ifdef NET_STATE_BYTES
alignas(8) unsigned char state_room[NET_STATE_BYTES + 1];
#define BUFFERS arena, state_room + 1
int reset() { return net_reset(state_room + 1); }
int run() { return net_step(BUFFERS); }
#else
#define BUFFERS arena
int reset() { return 0; }
int run() { return net_run(BUFFERS); }
#endif

constexpr int answer_number = -1;

template <class Integer>
void answer(Integer figure) {
  const auto wide = static_cast<std::uint64_t>(figure);
  convkit_tap(answer_number, &wide, sizeof wide);
}

template <class Call>
int timed(Call call) {
  const std::uintptr_t start = platform::ticks();
  const int status = call();
  answer(platform::ticks() - start);
  return status;
}

int two_million_instructions() {
#ifdef __thumb__
  long turns = 1000000;
  asm volatile(".syntax unified\n 1: subs %0, #1\n bne 1b" : "+l"(turns) : : "cc");
#endif
  return 0;
}

#ifdef NET_LAYER_COUNT
std::uint32_t ticks[NET_LAYER_COUNT + 1];

// The layer whose region has just ended is the one with a tick.
void answer_with_last_layer() {
  for (int layer = 0; layer < NET_LAYER_COUNT; ++layer) {
    if (ticks[layer] != 0) answer(layer);
    ticks[layer] = 0;
  }
}

std::uint32_t marking_clock() {
  static bool is_inside = false;
  is_inside = !is_inside;
  if (!is_inside) {
    platform::end_region();
    return 1;
  }
  answer_with_last_layer();
  platform::begin_region();
  return 0;
}

std::uint32_t plain_clock() { return static_cast<std::uint32_t>(platform::ticks()); }

int profile(bool marks) {
  const int status = net_profile(BUFFERS, marks ? marking_clock : plain_clock, ticks);
  if (marks) {
    answer_with_last_layer();
  } else {
    for (int layer = 0; layer < NET_LAYER_COUNT; ++layer) answer(ticks[layer]);
  }
  return status;
}
#else
int profile(bool /*marks*/) { __builtin_trap(); }
#endif

int follow(order next, int index, std::size_t bytes) {
  switch (next) {
    case order::reset: return reset();
    case order::write_input:
      if (!platform::receive(net_input(arena, index), bytes)) __builtin_trap();
      return 0;
    case order::read_output: convkit_tap(answer_number, net_output(arena, index), bytes); return 0;
    case order::run: return run();
    case order::measure_stack: answer(firmware::stack_bytes<1 << 15>(run)); return 0;
    case order::time_run: return timed(run);
    case order::time_layers: return profile(false);
    case order::mark_layers: return profile(true);
    case order::time_instructions: return timed(two_million_instructions);
    case order::mark_run: break;
  }
  platform::begin_region();
  const int status = run();
  platform::end_region();
  return status;
}

}  // namespace

int follow_script() {
  for (std::int32_t words[3]; platform::receive(words, sizeof words);) {
    const int status =
        follow(static_cast<order>(words[0]), words[1], static_cast<std::size_t>(words[2]));
    if (status != 0) return status;
  }
  return 0;
}
