// What model_race.py calls, beside a model's own functions.
#include "net.h"

#ifdef NET_WORKERS
#include <convkit/thread_pool.hpp>
#endif

int arena_bytes = NET_ARENA_BYTES;

extern "C" int nothing(void* /*arena*/, void* /*state*/) { return 0; }

#ifdef NET_STATE_BYTES
int state_bytes = NET_STATE_BYTES;
#endif

extern "C" int compute(void* arena, [[maybe_unused]] void* state) {
#ifdef NET_WORKERS
  static convkit::thread_pool pool(NET_WORKERS);
#endif
#if defined(NET_WORKERS) && defined(NET_STATE_BYTES)
  return net_step_with(arena, state, pool);
#elif defined(NET_WORKERS)
  return net_run_with(arena, pool);
#elif defined(NET_STATE_BYTES)
  return net_step(arena, state);
#else
  return net_run(arena);
#endif
}
