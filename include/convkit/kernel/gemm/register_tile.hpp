// One register tile of a `gemm_job`, from its start to its store.
#pragma once

#include <type_traits>

#include "../epilogue/store.hpp"
#include "accumulate.hpp"
#include "start.hpp"

CONVKIT_BEGIN_DETAIL

// Adds up the ways of a narrow loop, and stores the tile. Rows of half a vector that follow each
// other go in pairs.
template <class Loop, class Store, int Rows>
CONVKIT_INLINE void write_narrow(vec<typename Loop::sum> (&tile)[Rows][1],
                                 const gemm_job<Loop>& job, const Store& store, isize row) {
  using vector = vec<typename Loop::sum>;
  const auto* const start = job.start;
  if constexpr (Rows % 2 == 0 && std::is_same_v<Store, clamp_store<float, float>>) {
    if (store.step == store.width && 2 * store.width == vector::lanes) {
      float twice[vector::lanes];
      repeat<2>([&](int i) CONVKIT_INLINE_LAMBDA {
        copy_bytes<sizeof twice / 2>(twice + i * store.width, start);
      });
      vector pairs[Rows / 2][1];
      repeat<Rows / 2>([&](int r) CONVKIT_INLINE_LAMBDA {
        pairs[r][0] = Loop::fold(tile[2 * r][0], tile[2 * r + 1][0]) + vector::load(twice);
      });
      Store doubled = store;
      doubled.step = doubled.width = vector::lanes;
      doubled.write(pairs, 0, row * vector::lanes / 2, Rows / 2);
      return;
    }
  }
  repeat<Rows>([&](int r) CONVKIT_INLINE_LAMBDA {
    tile[r][0] = Loop::fold(tile[r][0]) + vector::load(start);
  });
  if constexpr (Loop::takes_zero_points) {
    if (job.has_zero_points()) zero_point_terms<Loop, Rows>(job, {row, row + Rows}).add_to(tile);
  }
  store.write(tile, row, 0, Rows);
}

// Where a tile's code lies, which decides what it may keep in registers.
enum class tile_code {
  shared,   // In a function that serves every job. It reloads the job and the store for each tile.
  inlined,  // In small code's engine.
  paired,   // The same, where a line's last tile may lack its second row.
  folded,   // In a fixed layer, all of whose sizes are constants.
};

// The tile from `at.row` on. Only `paired` code takes an `end` before the tile's own.
template <tile_code Code, int Rows, int Vectors, class Loop, class Store>
CONVKIT_INLINE void compute_tile(tile_walk<Loop, Store>& at, isize end = 0) {
  constexpr bool is_shared = Code == tile_code::shared;
  constexpr bool is_paired = Code == tile_code::paired;
  if constexpr (is_shared) at.job = opaque(at.job);
  vec<typename Loop::sum> tile[Rows][Vectors];
  start_tile<!is_shared>(tile, *at.job,
                         {at.row, is_paired ? lesser(at.row + Rows, end) : at.row + Rows});

  Loop::rearrange(tile);
  if constexpr (Code == tile_code::folded || Loop::ways > 1) {
    accumulate_plainly(tile, *at.job, at.row);
  } else if constexpr (is_paired) {
    accumulate_pair(tile, at, at.row + 1 < end);
  } else {
    accumulate_runs(tile, at);
  }
  Loop::rearrange(tile);
  if constexpr (is_shared && Loop::prefetches)
    at.ahead.offset += at.job->length / Loop::depth * at.ahead.step;

  const Store& store = *(is_shared ? opaque(at.store) : at.store);
  if constexpr (Loop::ways > 1) {
    write_narrow(tile, *at.job, store, at.row);
  } else {
    store.write(tile, at.row, 0, is_paired ? end - at.row : Rows);
  }
}

CONVKIT_END_DETAIL
