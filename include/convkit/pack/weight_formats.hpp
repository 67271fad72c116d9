// The orders in which engines keep plain, untransformed weights.
//
// A weight format is a type with:
//   weight, input_offset          what it stores, and what its kernels add to every input
//   id(geometry)                  a fingerprint of all that sets it apart
//   sizes(geometry)               how many spare slots, tap terms and weights it stores
//   pack(geometry, reader_of, zero_point, weights, tap_terms)   reader_of(filter) for all, into
//   zeros
// and what `format_defaults` has. The formats here also give locate(geometry, filter), for engines
// that pick out single weights.
//
// A format takes nothing from the target but its template arguments, and the machine's `small_code`
// and caches, so that another machine can pack for it.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../kernel/arithmetic.hpp"
#include "../kernel/copy.hpp"
#include "fingerprint.hpp"
#include "panels.hpp"
#include "weight_view.hpp"

CONVKIT_BEGIN_DETAIL

struct format_sizes {
  wide spare_slots;  // That kernels read after the last filter's, to fill their vectors.
  wide tap_terms, weights;
  wide idle_weights = 0;  // Those of them that ordinary data never reads.
};

struct format_defaults {
  static constexpr int input_offset = 0;
  static constexpr int depth = 1;  // How many weights of one filter lie together.
  // The filter's index in the arrays of parameters, which have no gaps.
  static constexpr isize slot(const geometry& /*g*/, isize filter) { return filter; }
  // Whether it can pack weights that stay in place, on every run.
  static constexpr bool repacks = true;
  // Whether copy(geometry, view, from, zero_point, weights, tap_terms) can then do so, which is
  // quicker than `pack` and needs no zeros, but takes the caller's values as they are.
  static constexpr bool can_copy(const geometry& /*g*/, const weight_view& /*view*/) {
    return false;
  }
  template <class... Arguments>
  static void copy(const Arguments&... /*unused*/) {}
  // Whether its weights hold each filter's start and scale, in the place of their sections. Its
  // `pack` then takes a `layer_scales` after the readers, and then only the weights.
  static constexpr bool holds_scales = false;
  // Whether its sums have room for weights of nine bits.
  static constexpr bool takes_nine_bit_weights(const geometry& /*g*/) { return true; }
};

template <class T>
CONVKIT_INLINE void clear(T* values, wide count) {
  __builtin_memset(static_cast<void*>(values), 0, static_cast<std::size_t>(count) * sizeof(T));
}

// Finds the weights of one filter, which come `Depth` at a time, `width` filters side by side.
template <int Depth>
struct locator {
  isize first, tap_length, width;

  constexpr isize operator()(isize tap, isize channel) const {
    const isize k = tap * tap_length + channel;
    return first + (k & -Depth) * width + (k & (Depth - 1));
  }
};

// [panel][tap and channel][filter]. With PerTap, each tap starts a new step, so that a kernel can
// skip the taps in the padding; their terms are what that takes out of the sum.
template <class Loop, bool PerTap>
struct matrix_format : format_defaults {
  using weight = typename Loop::weight;
  static constexpr int input_offset = Loop::input_offset;
  static constexpr int depth = Loop::depth;
  static constexpr bool has_offset = is_byte<typename Loop::input> || input_offset != 0;

  static constexpr isize tap_length(const geometry& g) {
    return PerTap ? round_up(g.channels, Loop::depth) : g.channels;
  }
  static constexpr wide filter_length(const geometry& g) {
    return round_up(wide{g.taps()} * tap_length(g), Loop::depth);
  }
  // A pointwise layer has the same format either way.
  static constexpr bool has_tap_terms(const geometry& g) {
    return has_offset && (PerTap || (g.taps() == 1 && !g.varies.taps));
  }

  static constexpr std::uint32_t id(const geometry& g) {
    return fingerprint("matrix", Loop::ways, Loop::max_vectors, bytes_of<weight>,
                       g.taps() == 1 ? 0 : tap_length(g), has_tap_terms(g));
  }
  static constexpr format_sizes sizes(const geometry& g) {
    const panels<Loop> all(g);
    return {all.spare_lanes(), has_tap_terms(g) ? capped_product(all.all_lanes(), g.taps()) : 0,
            capped_product(all.all_lanes() / Loop::ways, filter_length(g))};
  }
  static constexpr locator<Loop::depth> locate(const geometry& g, isize filter) {
    const panel home = panels<Loop>(g).holding(filter);
    return {home.lane / Loop::ways * static_cast<isize>(filter_length(g)) +
                (filter - home.filter) * Loop::depth,
            tap_length(g), home.width / Loop::ways};
  }

  template <class Readers>
  static constexpr void pack(const geometry& g, Readers reader_of, std::int32_t zero_point,
                             weight* weights, std::int32_t* tap_terms) {
    const panels<Loop> all(g);
    [[maybe_unused]] const auto lanes = static_cast<isize>(all.all_lanes());
    for (isize f = 0; f < g.all_filters(); ++f) {
      [[maybe_unused]] const isize lane = all.lane(f);
      const auto w = reader_of(f);
      const auto position = locate(g, f);
      for (isize tap = 0; tap < g.taps(); ++tap) {
        const auto values = w.tap(tap);
        values.template spread<Loop::depth>(g.channels, weights + position.first,
                                            tap * position.tap_length, position.width);
        if constexpr (has_offset) {
          if (has_tap_terms(g))
            tap_terms[tap * lanes + lane] =
                static_cast<std::int32_t>(zero_point * values.sum(g.channels));
        }
      }
    }
  }

  static constexpr bool can_copy(const geometry& g, const weight_view& view) {
    return view.has_dense_filters(g) && (tap_length(g) == g.channels || g.taps() == 1);
  }

  template <class From>
  CONVKIT_INLINE static void copy(const geometry& g, const weight_view& view, const From* from,
                                  std::int32_t zero_point, weight* weights,
                                  std::int32_t* tap_terms) {
    panels<Loop> all(g);  // Not const, or GCC would not fold a fixed layer's sizes.
    const isize length = g.taps() * g.channels;
    if (length % Loop::depth != 0 || g.all_filters() != all.all_lanes())
      clear(weights, sizes(g).weights);
    for (isize i = 0; i < all.count(); ++i) {
      const panel p = all[i];
      const matrix<const From> filters{from + (view.origin + p.group * view.group +
                                               (p.filter - p.group * g.filters) * view.filter),
                                       view.filter, 1};
      copy_panel(filters, weights + p.lane / Loop::ways * static_cast<isize>(filter_length(g)), p,
                 length);
      if constexpr (has_offset) {
        // Only padding makes a kernel read them.
        if (has_tap_terms(g) && g.is_padded())
          sum_taps(g, filters, p, zero_point,
                   {tap_terms + p.lane, static_cast<isize>(all.all_lanes()), 1});
      }
    }
  }

 private:
  template <class From>
  CONVKIT_INLINE static void copy_panel(matrix<const From> filters, weight* to, const panel& p,
                                        isize length) {
    const isize width = p.width / Loop::ways;
    if constexpr (Loop::depth == 1 && std::is_same_v<weight, float>) {
      copy_block(filters, matrix<float>{to, 1, width}, p.filters, length);
    } else {
      for (isize f = 0; f < p.filters; ++f) {
        const From* from = filters.at(f, 0);
        weight* step = to + f * Loop::depth;
        for (isize k = length / Loop::depth; k > 0;
             --k, from += Loop::depth, step += width * Loop::depth)
          convert_step(from, step);
        for (isize i = 0; i < length % Loop::depth; ++i)
          step[i] = static_cast<weight>(value_of(from[i]));
      }
    }
  }

  template <class From>
  CONVKIT_INLINE static void convert_step(const From* from, weight* to) {
    if constexpr (std::is_same_v<From, weight>) {
      copy_bytes<Loop::depth * sizeof(weight)>(to, from);
    } else {
      for (isize i = 0; i < Loop::depth; ++i) to[i] = static_cast<weight>(value_of(from[i]));
    }
  }

  template <class From>
  static void sum_taps(const geometry& g, matrix<const From> filters, const panel& p,
                       std::int32_t zero_point, matrix<std::int32_t> terms) {
    for (isize tap = 0; tap < g.taps(); ++tap) {
      for (isize f = 0; f < p.width; ++f) {
        byte_sum<From> sum;
        if (f < p.filters) sum.add(filters.at(f, tap * g.channels), g.channels);
        *terms.at(tap, f) = zero_point * sum.total();
      }
    }
  }
};

template <class WeightFormat>
struct located_format : format_defaults {
  template <class Readers, class Weight>
  static constexpr void pack(const geometry& g, Readers reader_of, std::int32_t /*zero_point*/,
                             Weight* weights, std::int32_t* /*tap_terms*/) {
    for (isize f = 0; f < g.all_filters(); ++f) {
      const auto w = reader_of(f);
      const auto position = WeightFormat::locate(g, f);
      for (isize tap = 0; tap < g.taps(); ++tap) {
        const auto values = w.tap(tap);
        for (isize c = 0; c < g.channels; ++c)
          weights[position(tap, c)] = WeightFormat::encode(values[c]);
      }
    }
  }
};

// [filter within its group][tap][group], for one channel per group. `Width` groups make a chunk.
template <class Lanes, int Width>
struct depthwise_order : located_format<depthwise_order<Lanes, Width>> {
  using lanes = Lanes;
  using weight = typename lanes::weight;

  static constexpr isize tap_length(const geometry& g) { return round_up(g.groups, Width); }
  static constexpr std::uint32_t id(const geometry& g) {
    return fingerprint("depthwise", tap_length(g));
  }
  static constexpr format_sizes sizes(const geometry& g) {
    return {tap_length(g) - g.groups, 0, capped_product(tap_length(g), g.filters, g.taps())};
  }
  static constexpr isize slot(const geometry& g, isize filter) {
    return filter % g.filters * g.groups + filter / g.filters;
  }
  static constexpr locator<1> locate(const geometry& g, isize filter) {
    return {filter % g.filters * g.taps() * tap_length(g) + filter / g.filters, 1, tap_length(g)};
  }
  template <class Value>
  static constexpr weight encode(Value value) {
    return lanes::encode(value);
  }

  static constexpr bool can_copy(const geometry& /*g*/, const weight_view& /*view*/) {
    return true;
  }

  template <class From>
  CONVKIT_INLINE static void copy(const geometry& g, const weight_view& view, const From* from,
                                  std::int32_t /*zero_point*/, weight* to,
                                  std::int32_t* /*tap_terms*/) {
    if (g.groups < tap_length(g)) clear(to, sizes(g).weights);
    for (isize f = 0; f < g.filters; ++f) {
      for (isize tap = 0; tap < g.taps(); ++tap, to += tap_length(g)) {
        const From* const first = from + (view.origin + f * view.filter + view.tap_offset(g, tap));
        if constexpr (std::is_same_v<From, weight>) {
          copy_block(matrix<const From>{first, 0, view.group}, matrix<weight>{to, 0, 1}, 1,
                     g.groups);
        } else {
          for (isize i = 0; i < g.groups; ++i) to[i] = encode(value_of(first[i * view.group]));
        }
      }
    }
  }
};

// [row of taps][channel of a group][tap of the row][filter]
template <class Lanes, int Width>
struct grouped_order : format_defaults {
  using weight = typename Lanes::weight;
  static constexpr bool repacks = false;

  static constexpr isize tap_length(const geometry& g) { return round_up(g.all_filters(), Width); }
  static constexpr std::uint32_t id(const geometry& g) {
    return fingerprint("grouped", tap_length(g));
  }
  static constexpr format_sizes sizes(const geometry& g) {
    return {tap_length(g) - g.all_filters(), 0,
            capped_product(tap_length(g), g.taps(), g.channels)};
  }

  template <class Readers>
  static constexpr void pack(const geometry& g, Readers reader_of, std::int32_t /*zero_point*/,
                             weight* weights, std::int32_t* /*tap_terms*/) {
    for (isize f = 0; f < g.all_filters(); ++f) {
      const auto w = reader_of(f);
      for (isize tap = 0; tap < g.taps(); ++tap) {
        const auto values = w.tap(tap);
        for (isize c = 0; c < g.channels; ++c) {
          const isize row = tap / g.x.kernel * g.channels + c;
          weights[(row * g.x.kernel + tap % g.x.kernel) * tap_length(g) + f] =
              Lanes::encode(values[c]);
        }
      }
    }
  }
};

template <class Format, class Lanes = lanewise_of<Format>>
using depthwise_format = depthwise_order<Lanes, Format::lanes * Lanes::vectors>;
template <class Format, class Lanes = lanewise_of<Format>>
using grouped_format = grouped_order<Lanes, Format::lanes * Lanes::vectors>;

// [filter][tap][channel]
template <class Format>
struct plain_format : located_format<plain_format<Format>> {
  using weight = typename Format::weight;

  static constexpr std::uint32_t id(const geometry& g) { return fingerprint("plain", g.channels); }
  // The epilogue reads a whole vector of parameters.
  static constexpr format_sizes sizes(const geometry& g) {
    return {Format::lanes - 1, 0, g.weight_count()};
  }
  static constexpr locator<1> locate(const geometry& g, isize filter) {
    return {filter * g.taps() * g.channels, g.channels, 1};
  }
  template <class Value>
  static constexpr weight encode(Value value) {
    return static_cast<weight>(value);
  }
};

CONVKIT_END_DETAIL
