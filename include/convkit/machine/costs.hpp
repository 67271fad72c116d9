// The fitted weights of the cost model, which only has to rank the algorithms. Every machine starts
// from these, and may restate any. A name ends in its unit: cycles, or one of the operations whose
// cycles machines.hpp gives, or a plain factor.
#pragma once

#include "../core/config.hpp"

CONVKIT_BEGIN_CORE
namespace machines {

struct default_costs {
  // One step of one vector, in the inner loops that are not a plain multiply-add.
  static constexpr float x86_pair_cycles = 0.58F;       // A multiply and an add.
  static constexpr float x86_byte_pair_cycles = 1.05F;  // It widens its inputs first.
  static constexpr float x86_vnni_pair_cycles = 0.5F;   // One instruction.
  static constexpr float x86_row_cycles = 0.09F;        // More, in a tile of two rows.
  static constexpr float wasm_pair_cycles = 1;
  static constexpr float wasm_byte_pair_cycles = 2;
  static constexpr float neon_widening_multiplies = 2;
  static constexpr float neon_split_cycles = 1.1F;
  static constexpr float neon_matrix_multiplies = 1.15F;
  static constexpr float neon_split_matrix_multiplies = 2.4F;
  static constexpr float dsp_cycles = 7.5F;
  static constexpr float dsp_widened_cycles = 5.6F;
  static constexpr float thumb1_halfword_cycles = 4;
  static constexpr float helium_cycles = 10;
  // An in-order core cannot hide a step's loads behind fewer rows.
  static constexpr float in_order_least_rows = 3.6F;
  // Without vectors, a lone row loads a weight for each multiply.
  static constexpr float unrolled_least_rows = 1.7F;

  // Around an inner loop. Most loads hide behind the multiplies, so they count for little.
  static constexpr float loaded_bytes_per_cycle = 640;
  // Each row gathers a last step that is partial. Helium's deeper steps are predicated instead.
  static constexpr int deepest_gathered_step = 8;
  static constexpr float partial_step_multiplies = 8;
  static constexpr float most_partial_step_cycles = 4;
  // Setting up a run of inputs, which costs more in small code without vectors, and a tile.
  static constexpr float run_cycles = 5;
  static constexpr float scalar_run_cycles = 14;
  static constexpr float tile_cycles = 8;
  // What small code spends on each line of a panel, beyond a call.
  static constexpr float line_start_rectangles = 0.25F;

  // Turning one element from planes to pixels, or back: in squares, as a lone integer, or as a
  // real, which also has its share of a vector's shuffles.
  static constexpr float square_element_cycles = 0.4F;
  static constexpr float integer_element_multiplies = 3;
  static constexpr float real_element_cycles = 0.25F;
  static constexpr float real_vector_cycles = 0.6F;
  static constexpr float no_squares_factor = 6;  // With too few filters to fill a square.
  // For each vector: copying an input with its padding, and requantising an output.
  static constexpr float padded_input_copies = 2;
  static constexpr float requantize_vectors = 6;

  // The share of the lesser of computing and reading weights that the greater fails to hide.
  static constexpr float unhidden_factor = 0.5F;
  // In a network, weights that outgrow the cache push out the next layer's.
  static constexpr float eviction_factor = 0.1F;
  // Repacking one weight that stays in place: within a run that can be copied, or alone.
  static constexpr float copied_weight_copies = 0.3F;
  static constexpr float lone_weight_copies = 5;

  // Direct:
  static constexpr float restored_tap_vectors = 3;  // Undoing the zero point of a skipped tap.
  static constexpr float slow_store_cycles = 16;    // Of small code without a line kernel.

  // im2col: starting a run of a window, and a planar element that no square takes.
  static constexpr float gathered_run_cycles = 3;
  static constexpr float gathered_element_cycles = 1.3F;
  static constexpr float small_code_gathered_element_cycles = 7;
  static constexpr int gathered_line_calls = 3;
  // For each vector of a window: gathering it, widening it too, and widening it alone.
  static constexpr float gather_copies = 2;
  static constexpr float gather_and_widen_copies = 3;
  static constexpr float widen_copies = 1.5F;

  // Depthwise: starting and storing an output, and loading fewer channels than a vector holds.
  static constexpr int depthwise_output_multiplies = 2;
  static constexpr float partial_load_factor = 2;
  // One filter of several is stored by lanes, and a vector's set-up counts as further lanes.
  static constexpr float scattered_real_vectors = 2;
  static constexpr float scattered_integer_vectors = 5;
  static constexpr int scatter_setup_lanes = 3;

  // On rows: copying a vector of a plane or of its weights, and starting on the plane.
  static constexpr float plane_copies = 1.25F;
  static constexpr float plane_calls = 5;

  // For integers on a Cortex-M4: its modelled cycles over each estimate, on random layers.
  static constexpr float m4_direct_factor = 1.5F;
  static constexpr float m4_im2col_factor = 1.3F;
  static constexpr float m4_rolling_factor = 2;  // Depthwise: 3x3, larger windows, and any.
  static constexpr float m4_window_factor = 2.5F;
  static constexpr float m4_any_window_factor = 3.5F;
  static constexpr float m4_winograd_factor = 2;

  // The paired engines, in a Cortex-M4's cycles. Two pixels by four filters:
  static constexpr float paired_step_cycles = 15.4F;
  static constexpr float paired_tile_cycles = 80;
  static constexpr float paired_panel_cycles = 20;
  static constexpr float paired_block_cycles = 350;
  static constexpr float widened_step_cycles = 3.4F;
  static constexpr float widened_piece_cycles = 6;  // Beyond that, for a lone word or half a byte.
  static constexpr float widened_loop_cycles = 40;
  static constexpr float widened_call_cycles = 330;
  static constexpr float staged_byte_cycles = 10;
  // One pixel by four filters:
  static constexpr float dense_step_cycles = 10.4F;
  static constexpr float dense_panel_cycles = 60;
  static constexpr float dense_pixel_cycles = 300;
  // Winograd, for two tiles: four channels by a panel, and then each channel and panel.
  static constexpr float points_word_cycles = 540;
  static constexpr float points_channel_cycles = 170;
  static constexpr float points_panel_cycles = 1280;
  static constexpr float points_block_cycles = 450;
  // Depthwise, whose tiles have four outputs:
  static constexpr float plane_tile_cycles = 29;
  static constexpr float plane_row_cycles = 9;
  static constexpr float plane_line_cycles = 15;
  static constexpr float plane_filter_cycles = 30;
  static constexpr float lone_filter_cycles = 130;  // More, where a channel has several.
  static constexpr float plane_tap_cycles = 8;
  static constexpr float plane_input_cycles = 2.2F;
  static constexpr float plane_byte_cycles = 11;
  static constexpr float plane_call_cycles = 50;
  static constexpr float plane_block_cycles = 500;
  static constexpr float half_tile_factor = 0.7F;
  // Depthwise, on one pixel: by four channels, or by one.
  static constexpr float word_tap_cycles = 23;
  static constexpr float word_panel_cycles = 70;
  static constexpr float lone_tap_cycles = 25;

  // Spreading, by shuffles or by elements. A long row is written a piece at a time, and so leaves
  // the nearest cache in between.
  static constexpr float spread_byte_cycles = 0.1F;
  static constexpr float long_spread_byte_cycles = 0.18F;
  static constexpr int long_spread_row_bytes = 256;
  static constexpr float spread_element_cycles = 1.5F;
  static constexpr float spread_setup_cycles = 4;  // For each element of a pixel, once a block.

  // Planar, for each tap: an operation of a whole tile, and a lone vector with its edge or gather.
  static constexpr float planar_tile_cycles = 0.5F;
  static constexpr float planar_vector_cycles = 5;
  static constexpr float planar_edge_cycles = 4;
  static constexpr float planar_gathered_lane_cycles = 1.2F;
  // Those are of a core that starts several operations a cycle.
  static constexpr float small_code_planar_factor = 3;

  // Winograd: a transform's work for each pair of points, and aiming at a line of them.
  static constexpr float point_pair_vectors = 0.2F;
  static constexpr float point_line_cycles = 10;
  static constexpr float scalar_integer_transform_factor = 2.3F;  // In small code.
  // A block that crowds the second level of cache loses lines, which long vectors feel most.
  static constexpr float crowding_factor = 0.006F;

  // Reference, for each output, tap and product.
  static constexpr float reference_output_cycles = 40;
  static constexpr float reference_tap_cycles = 6;
  static constexpr float reference_product_cycles = 4;
  static constexpr float small_code_reference_factor = 4;
};

}  // namespace machines
CONVKIT_END_CORE
