// What an engine decides about a layer, and what it is given to run it.
//
// An engine is one way to loop over a layer. Its for_planning() and for_running() give an object of
// its `loops` type, which engines that differ only in numbers and kernels share. That type has:
//   format, form, order()           its number types, and the order of its packed weights
//   make_plan(geometry, options)    a refusal, or the cost, the workspace and the parts
//   run(reshaped geometry, plan, operands, parts)
//
// The number of workers may change only `shares`, so that it never changes a result.
#pragma once

#include <cstdint>

#include "../core/geometry.hpp"
#include "../core/options.hpp"
#include "../kernel/image.hpp"
#include "../kernel/writer.hpp"

CONVKIT_BEGIN_DETAIL

// How an engine wants to see the layer when it runs.
enum class reshaping { none, flattened, transposed };

constexpr geometry reshaped(const geometry& g, reshaping how) {
  return how == reshaping::none ? g : how == reshaping::flattened ? flattened(g) : transposed(g);
}

struct plan {
  status verdict;
  reshaping view = reshaping::none;
  double cycles = 0;
  wide workspace = 0;  // Bytes per worker, from an aligned address.
  isize rows = 1;      // The size of a block, in the engine's own units.
  isize columns = 1;
  isize depth = 0;  // How many channels a block holds at a time, if not all.
  isize run = 0;    // How many terms are summed in a row, if not all.
  isize blocks = 0;
  isize shares = 1;  // Parts per block. Each takes a share of the filters.
};

// The base of an engine that has its loops to itself.
template <class Engine, class Format, class Form>
struct lone_engine {
  using loops = Engine;
  using format = Format;
  using form = Form;

  static constexpr Engine for_planning() { return {}; }
  static constexpr Engine for_running() { return {}; }
  static constexpr Form order() { return {}; }
};

inline constexpr status over_workspace{status_code::over_budget,
                                       "the policy needs more workspace than max_workspace"};

constexpr status unsupported(const char* cause) { return {status_code::unsupported, cause}; }

constexpr plan refusal(status cause) { return {cause}; }

// A slice of the workspace is a whole number of alignments, after the slack that aligns it.
constexpr wide usable_workspace(const option_fields& options) {
  return greater(options.max_workspace - (alignment - 1), 0) / alignment * alignment;
}

CONVKIT_INLINE unsigned char* aligned(void* storage) {
  const std::uintptr_t past = reinterpret_cast<std::uintptr_t>(storage) % alignment;
  return static_cast<unsigned char*>(storage) + (past == 0 ? 0 : std::uintptr_t{alignment} - past);
}

// How much of the workspace to use, where more than `plenty` would gain little.
constexpr wide preferred_workspace(const option_fields& options, wide plenty) {
  return lesser(usable_workspace(options), is_microcontroller ? wide{2048} : plenty);
}

// Splits the filters only where there are too few blocks to keep the workers evenly busy.
constexpr isize shares_for(isize blocks, isize most, const option_fields& options) {
  isize shares = 1;
  while (shares < most && blocks * shares < 8 * options.workers &&
         blocks * shares % options.workers != 0) {
    ++shares;
  }
  return shares;
}

// Share `i` of [0, total), cut into `count` shares that differ by at most one.
constexpr range share(isize i, isize count, isize total) {
  if (count == 1) return {0, total};
  const isize first = i * (total / count) + lesser(i, total % count);
  return {first, first + total / count + (i < total % count ? 1 : 0)};
}

// Sums start at the bias, less the inputs' zero point times the weights.
template <class Format, class Weight>
struct operands {
  const typename Format::input* input;
  typename Format::input padding;
  const typename Format::sum* start;
  const std::int32_t* tap_terms;
  const Weight* weights;
  writer<Format> output;
  unsigned char* workspace;

  [[nodiscard]] CONVKIT_INLINE auto input_image(const geometry& g, isize n) const {
    return image<typename Format::input>{input, n * g.in.image, g.in.row, g.in.pixel, g.in.channel};
  }
  template <class T>
  [[nodiscard]] CONVKIT_INLINE T* scratch(wide offset = 0) const {
    return static_cast<T*>(__builtin_assume_aligned(workspace + offset, alignment));
  }
};

template <class Engine>
using operands_of = operands<typename Engine::format, typename Engine::form::weight>;

CONVKIT_END_DETAIL
