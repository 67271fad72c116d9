// What is known of a core, as one struct. To describe another core, derive from the nearest
// one and restate what differs. The facts decide speed, sizes and the order of float sums.
#pragma once

#include "blocking.hpp"
#include "costs.hpp"

CONVKIT_BEGIN_CORE
namespace machines {

// An out-of-order core with caches, whose code may be large.
struct application : default_blocking, default_costs {
  // Of packed weights and of each worker's workspace: a power of two from 8 to 128.
  static constexpr int alignment = 64;

  // How many bytes of each level of cache one layer can count on. Zero means no caches.
  static constexpr long l1_bytes = 24L << 10;
  static constexpr long l2_bytes = 640L << 10;
  static constexpr long l3_bytes = 0;
  static constexpr float l3_cycles_per_byte = 0.1F;
  static constexpr float memory_cycles_per_byte = 0.2F;

  // The estimated gain that a tile of `fast_math` needs, since its weights are the largest.
  static constexpr float fast_tile_margin = 1;

  // Rough cycles, for the cost model, of one vector's multiply-add, other operation and copy.
  static constexpr float multiply_cycles = 0.5F;
  static constexpr float vector_cycles = 0.6F;
  static constexpr float copy_cycles = 1;
  static constexpr float call_cycles = 25;
  // Of aiming a kernel at a rectangle of outputs that share their taps.
  static constexpr float rectangle_cycles = 50;
  // The least that one step of an inner loop takes, as each multiply waits for the last.
  static constexpr float step_latency = 3;

  // The least work that is worth handing to another worker.
  static constexpr float least_part_cycles = 1500;
  // The least layer that a model shares at all, since its tensors then move between caches.
  static constexpr float least_shared_cycles = 30000;

  // Schedules the AArch64 kernels by hand.
  static constexpr bool in_order = false;
  // Compiles a few small kernels and inlines them, in place of many large ones.
  static constexpr bool small_code = false;

  // What a plan uses, unless its options say otherwise or its algorithm needs more.
  static constexpr long preferred_workspace = 512L << 10;
  // Whether packed weights may be larger than the caller's without `max_packed`.
  static constexpr bool weights_may_grow = true;
  // The block of sums on the stack.
  static constexpr int stack_block_bytes = 4096;
};

// The default on x86, whose shared cache streams weights well.
struct x86 : application {
  static constexpr long l3_bytes = 16L << 20;
  static constexpr float l3_cycles_per_byte = 0.03F;
  static constexpr float fast_tile_margin = 1.05F;  // That cache is far slower on Intel's servers.

  // Fitted to the random layers of bench/sweep, on Zen 3.
  static constexpr float rectangle_cycles = 115;
  static constexpr float run_cycles = 7.5F;
  static constexpr float tile_cycles = 14;
  static constexpr float real_element_cycles = 0.5F;
  static constexpr float gather_copies = 4;
  static constexpr float gather_and_widen_copies = 9;
  static constexpr float scattered_real_vectors = 1.55F;
  static constexpr float scattered_integer_vectors = 3.6F;
  static constexpr float planar_tile_cycles = 1;
  static constexpr float planar_vector_cycles = 3.6F;
  static constexpr float planar_edge_cycles = 2.9F;
  static constexpr float planar_gathered_lane_cycles = 1.5F;
  static constexpr float point_pair_vectors = 0.3F;
  static constexpr float point_line_cycles = 12.5F;
};

struct cortex_a53 : application {
  static constexpr bool in_order = true;
  static constexpr long l2_bytes = 256L << 10;
};

struct cortex_a55 : cortex_a53 {
  static constexpr long l2_bytes = 96L << 10;
  static constexpr long l3_bytes = 1L << 20;
};

struct cortex_a76 : application {
  static constexpr long l1_bytes = 48L << 10;
  static constexpr long l2_bytes = 320L << 10;
  static constexpr long l3_bytes = 2L << 20;
};

// Four vector pipes, as Cortex-X3 has too.
struct neoverse_v2 : application {
  static constexpr long l1_bytes = 48L << 10;
  static constexpr long l2_bytes = 1280L << 10;
  static constexpr long l3_bytes = 16L << 20;
  static constexpr float l3_cycles_per_byte = 0.06F;
  static constexpr float multiply_cycles = 0.25F;
  static constexpr float vector_cycles = 0.3F;
  static constexpr float copy_cycles = 0.5F;
  static constexpr float call_cycles = 12;
  static constexpr float rectangle_cycles = 24;
  static constexpr float step_latency = 2;
};

// No caches, and little RAM, stack or flash.
struct microcontroller : application {
  static constexpr int alignment = 8;
  static constexpr long l1_bytes = 0;
  static constexpr long l2_bytes = 0;
  static constexpr float multiply_cycles = 1.7F;
  static constexpr float vector_cycles = 1.5F;
  static constexpr float copy_cycles = 3;
  static constexpr float rectangle_cycles = 400;
  static constexpr float step_latency = 0;
  static constexpr bool small_code = true;
  static constexpr long preferred_workspace = 2048;
  static constexpr bool weights_may_grow = false;
  static constexpr int stack_block_bytes = 128;
};

}  // namespace machines
CONVKIT_END_CORE
