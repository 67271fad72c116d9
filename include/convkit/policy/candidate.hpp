// What an algorithm is asked, and what it answers.
#pragma once

#include <cstdint>

#include "../engine/engine.hpp"
#include "../pack/sections.hpp"

CONVKIT_BEGIN_DETAIL

struct request {
  const resolved_layer& layer;
  const option_fields& options;
  std::uint32_t format_id;  // Of the packed weights that must serve, or zero for any.
  sublayer envelope;        // The largest sublayer, whose schedule serves them all.
  isize phases, tap_sets;
};

struct candidate {
  schedule scheduled;  // Of each sublayer.
  packed_layout layout{};
  std::uint32_t format_id = 0;
  int index = 0;
  const char* name = "none";
  isize sublayers = 0, parts_each = 0;
  // A worker's slice of the workspace: the engine's, and then any repacked weights and tap terms.
  isize repacked_weights = 0, repacked_terms = 0, worker_bytes = 0;
  isize workspace_bytes = 0;
};

CONVKIT_END_DETAIL
