// What an engine decides about a geometry, and what it is given to run it.
//
// An engine is one way to loop over an ordinary convolution. It is an object with:
//   format                                  its number types
//   weight_format, weights(fast_math)       the order of its packed weights
//   make_schedule(geometry, options)        a refusal, or the cost, the workspace and the parts
//   run<known_sizes>(geometry, schedule, operands, parts)
// A maker has `engine`, for_planning() and for_running(). Makers that differ only in numbers and
// kernels share one type of engine, and only for_running() names a kernel.
//
// `run` gets the geometry as the schedule reshapes it. It may differ from the one that was
// scheduled as far as `varies` says, and `run` skips the parts that it lacks. The number of workers
// may change only `shares` and `cuts`, so that it never changes a result.
//
// Local structs in `run` are not const: GCC would keep those in memory, and so fail to fold a fixed
// layer's sizes.
#pragma once

#include <cstdint>

#include "../core/options.hpp"
#include "../kernel/epilogue/epilogue.hpp"
#include "../kernel/image.hpp"
#include "reshape.hpp"

CONVKIT_BEGIN_DETAIL

struct schedule {
  status verdict;
  reshaping view = reshaping::none;
  float cycles = 0;
  wide workspace = 0;  // Bytes per worker, from an aligned address.
  isize blocks = 0;
  // A block's parts: each takes one share of its filters, and one cut of its pixels.
  isize shares = 1, cuts = 1;

  // The size of a block: a rectangle of outputs, or rows of a matrix.
  isize height = 1, width = 1;
  isize rows = 1;
  // For Winograd: the panels and channels that a block holds at a time, and the longest sum.
  isize panels = 1, slab = 0, run = 0;
  std::uint8_t variant = 0;  // Among an engine's own ways to loop.
  bool fast_math = false;    // The option, which `weights` takes. The plan sets it.

  [[nodiscard]] constexpr isize parts_per_block() const { return shares * cuts; }
};

// What a fixed layer tells `run` at compile time, to spare it kernels: the filters of a group, and
// the outputs of a layer that is one short line. Zero means unknown.
template <isize Filters = 0, isize Line = 0>
struct known_sizes {
  static constexpr isize filters = Filters, line = Line;
};

struct part_index {
  isize block, share, cut;
};

CONVKIT_INLINE constexpr part_index split(const schedule& s, isize part) {
  if (s.parts_per_block() == 1) return {part, 0, 0};
  return {part / s.shares / s.cuts, part % s.shares, part / s.shares % s.cuts};
}

// The base of an engine that is its own maker.
template <class Engine, class Format, class WeightFormat>
struct lone_engine {
  using engine = Engine;
  using format = Format;
  using weight_format = WeightFormat;

  static constexpr Engine for_planning() { return {}; }
  static constexpr Engine for_running() { return {}; }
  static constexpr WeightFormat weights(bool /*fast_math*/) { return {}; }
};

inline constexpr status over_workspace{status_code::over_budget,
                                       "the policy needs more workspace than max_workspace"};

constexpr schedule refusal(status cause) { return {cause}; }

// A slice of the workspace is a whole number of alignments, after the slack that aligns it.
constexpr wide usable_workspace(const option_fields& options) {
  return greater(options.max_workspace - (alignment - 1), 0) & -alignment;
}

CONVKIT_INLINE unsigned char* aligned(void* storage) {
  const std::uintptr_t past = reinterpret_cast<std::uintptr_t>(storage) % alignment;
  return static_cast<unsigned char*>(storage) + (past == 0 ? 0 : std::uintptr_t{alignment} - past);
}

// How much of the workspace to use, where more than `plenty` would gain little from the caches.
constexpr wide preferred_workspace(const option_fields& options, wide plenty) {
  return lesser(usable_workspace(options), has_caches ? lesser(plenty, machine::preferred_workspace)
                                                      : machine::preferred_workspace);
}

// Splits a schedule's blocks where they are too few to keep the workers evenly busy. It needs the
// schedule's cycles. By filters, workers read different weights; by pixels, each keeps to the
// rows that it wrote in the layer before.
CONVKIT_COLD constexpr void share_out(schedule& s, isize most_shares, isize most_cuts,
                                      const option_fields& options, bool cuts_first = false) {
  const auto workers = static_cast<isize>(options.workers);
  const auto is_uneven = [&](isize rounds) {
    const isize parts = s.blocks * s.parts_per_block();
    return parts < rounds * workers && parts % workers != 0 &&
           s.cycles > machine::least_part_cycles * as_float(parts);
  };
  while (!machine::small_code && cuts_first && s.cuts < most_cuts &&
         is_uneven(machine::parts_by_filters))
    ++s.cuts;
  while (s.shares < most_shares && is_uneven(machine::parts_by_filters)) ++s.shares;
  while (s.cuts < most_cuts && is_uneven(machine::parts_by_pixels)) ++s.cuts;
}

// Whether a layer's tensors are dearer to move between the workers' caches than its weights.
constexpr bool is_best_cut(const geometry& g) {
  return !machine::small_code &&
         wide{g.pixels()} * machine::moved_over_read >= wide{g.taps()} * g.filters;
}

// Whether packed weights of this type may still have their zero points.
template <class Format, class Weight>
inline constexpr bool may_lack_zero_points = Format::takes_weight_zero_points && is_byte<Weight>;

// The arrays are those of one sublayer.
template <class Format>
struct operands {
  const typename Format::input* input;
  typename Format::input padding;
  const typename Format::sum* start;
  const std::int32_t* tap_terms;
  const void* packed_weights;
  // Null, unless each sum still lacks -zero_point * (the sum of its window, less the padding's).
  const std::int8_t* weight_zero_points;
  epilogue<Format> output;
  unsigned char* workspace;

  template <class WeightFormat>
  [[nodiscard]] CONVKIT_INLINE const typename WeightFormat::weight* weights() const {
    return static_cast<const typename WeightFormat::weight*>(packed_weights);
  }
  template <class Weight>
  [[nodiscard]] CONVKIT_INLINE bool lacks_zero_points() const {
    return may_lack_zero_points<Format, Weight> && weight_zero_points != nullptr;
  }
  // For a job whose filters start at a slot.
  template <class Loop>
  [[nodiscard]] CONVKIT_INLINE job_zero_points<Loop::takes_zero_points> zero_points(
      [[maybe_unused]] isize slot) const {
    if constexpr (Loop::takes_zero_points) {
      if (weight_zero_points != nullptr) return {weight_zero_points + slot, padding};
    }
    return {};
  }
  // What a depth tap of an output slice reads.
  [[nodiscard]] CONVKIT_INLINE auto input_image(const geometry& g, slice_index slice,
                                                isize tap) const {
    return image<typename Format::input>{input, g.input_slice(slice, tap), g.in.row, g.in.pixel,
                                         g.in.channel};
  }
  template <class T>
  [[nodiscard]] CONVKIT_INLINE T* scratch(wide offset = 0) const {
    return static_cast<T*>(__builtin_assume_aligned(workspace + offset, alignment));
  }
};

// The one copy of an engine's loops that run-time plans have.
template <class Engine>
CONVKIT_NOINLINE void run_erased(const void* engine, const geometry& g, const schedule& s,
                                 const operands<typename Engine::format>& with, range parts) {
  static_cast<const Engine*>(engine)->run(g, s, with, parts);
}

// Has one engine run the only part of a geometry that another has made for it.
template <class Engine>
CONVKIT_INLINE void call_engine(const Engine& engine, const geometry& g, const schedule& s,
                                const operands<typename Engine::format>& with) {
  if constexpr (Engine::format::is_fixed) {
    engine.run(g, s, with, {0, 1});
  } else {
    run_erased<Engine>(&engine, g, s, with, {0, 1});
  }
}

CONVKIT_END_DETAIL
