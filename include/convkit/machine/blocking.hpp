// How the engines cut a layer into blocks, and when they change course. Every machine starts from
// these, and may restate any. Counts are at least one.
#pragma once

#include "../core/config.hpp"

CONVKIT_BEGIN_CORE
namespace machines {

struct fraction {
  int numerator, denominator;

  template <class Size>
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr Size of(Size whole) const {
    return whole * numerator / denominator;
  }
};

struct default_blocking {
  // Workers. Blocks are split until each has this many parts, so that none waits long for the last.
  static constexpr int parts_by_filters = 8;
  static constexpr int parts_by_pixels = 3;  // Fewer, since these read the same weights again.
  // What a byte that another core wrote costs, over a byte of weights.
  static constexpr int moved_over_read = 4;
  // The longest line of a block, so that one long row is several parts.
  static constexpr int line_outputs = 1024;

  // A copy of a block's input leaves the rest of the cache to weights and outputs.
  static constexpr fraction patch_of_l2{3, 10};
  // To fit, it loses rows until it is this many times as wide as tall, since long lines are quick.
  static constexpr int patch_aspect = 8;

  // Weights in place are repacked a slice at a time, which must still be near when it is used.
  static constexpr fraction slice_of_l2{1, 4};
  static constexpr int slice_preferred_workspaces = 5;  // Without caches.
  static constexpr fraction slice_of_workspace{1, 2};   // The engine needs the rest.

  // A smaller panel of weights is not worth prefetching.
  static constexpr int least_prefetched_bytes = 8192;
  // A fixed layer of one line is inlined if it costs less than this many calls.
  static constexpr int short_line_calls = 200;
  static constexpr int short_dense_calls = 600;  // One pixel would make a call for each panel.
  // A stream reads its input in place if a copy would add this share to the work.
  static constexpr float costly_copy = 0.05F;

  // Direct keeps a block's input in cache for all the panels: the nearest, if the weights fit
  // there.
  static constexpr fraction direct_input_of_l1{1, 2};
  static constexpr fraction direct_input_of_l2{1, 3};
  // Each panel writes a piece of every output pixel, so those must stay in cache too.
  static constexpr fraction direct_output_of_l2{1, 4};
  // Of a block. They divide into whole register tiles of most heights.
  static constexpr int direct_least_pixels = 60;
  static constexpr int direct_most_pixels = 960;
  // The least height of a padded block, whose side edges are lines that run down.
  static constexpr int direct_padded_rows = 12;

  // im2col's windows share a cache with the weights: the nearest that those fit.
  static constexpr fraction windows_of_cache{1, 2};
  // Fewer would not pay for bringing the weights into the cache, and more gain nothing.
  static constexpr int least_windows = 24;
  static constexpr int most_windows = 480;

  // The height of a depthwise block, which is taller if its input is copied, as copies overlap.
  static constexpr int depthwise_rows = 4;
  static constexpr int depthwise_copied_rows = 32;
  // The channels that it copies or shares out together. A multiple of a vector's lanes.
  static constexpr int depthwise_chunk = 16;
  // Its lines run down the image, against the memory, only for less than this share of the work.
  static constexpr fraction depthwise_down_work{5, 6};
  // The tallest kernel that finds repeating padding in place. Each row takes a word of stack.
  static constexpr int depthwise_shifted_rows = 9;

  // A block of a plane whose rows stand in for channels: its width, and its share of the cache.
  static constexpr int plane_columns = 128;
  static constexpr fraction plane_of_l1{1, 2};

  // The paired engines: the longest block, and enough outputs to stage at once for a residual.
  static constexpr int most_paired_pixels = 128;
  static constexpr int staged_bytes = 128;
  // Their depthwise planes: the pairs of pixels in a row, which take 16 bytes each, and the most
  // rows of taps.
  static constexpr int plane_row_pairs = 17;
  static constexpr int most_plane_taps = 9;
  // They may take more than the preferred workspace: a share of the layer's tensors, up to a limit.
  static constexpr fraction paired_workspace_of_tensors{1, 8};
  static constexpr int most_paired_workspace = 4096;
  static constexpr int short_run_bytes = 32;  // A fixed layer unrolls the copy of a shorter one.
  static constexpr int dense_turn_words = 8;  // Of input, in a turn of the dense loop.

  // Spreading multiplies a group's input, so it takes at most this many channels and filters.
  static constexpr int most_spread = 16;
  static constexpr int spread_rows = 16;  // Of a block, before it is fitted to the workspace.

  // A planar block is a few long lines, and a worker's cut of one still has many tiles.
  static constexpr int planar_rows = 4;
  static constexpr int planar_line_outputs = 4096;
  static constexpr int planar_cut_outputs = 256;

  // The channels of a Winograd slab, as powers of two. Small ones reload the products too often.
  static constexpr int least_slab_channels = 32;
  static constexpr int most_slab_channels = 128;
  // How many sets of panels may each transform the inputs again, so that their products fit.
  static constexpr int most_panel_sets = 4;
  // The tallest block that is weighed, in register tiles.
  static constexpr int winograd_register_tiles = 12;
  // The share of the cycles to get below: for a larger block's memory, and for slabs' extra passes.
  static constexpr float larger_block_cycles = 0.995F;
  static constexpr float slabs_cycles = 0.98F;
  // The terms that an edge tile's sums must lose, to pay for its being a run of its own.
  static constexpr int least_trimmed_terms = 96;
  // The channels that are transformed together, if a vector holds fewer. Multiples of its lanes.
  static constexpr int transform_chunk = 16;
  static constexpr int small_code_transform_chunk = 4;
  // The planar inputs of a row that are interleaved at once. At least a tile's step, of up to 10.
  static constexpr int interleaved_inputs = 30;
  // The tiles whose products stay in the nearest cache between the passes that transform them back.
  static constexpr int near_flat_tiles = 64;
  static constexpr int near_square_tiles = 16;
  static constexpr int near_large_tiles = 4;
  static constexpr int large_panel_filters = 32;  // A square tile with more is large.
};

}  // namespace machines
CONVKIT_END_CORE
