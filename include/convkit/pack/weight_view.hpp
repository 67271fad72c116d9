// Reads the caller's weights, in any layout.
#pragma once

#include <cstdint>

#include "../core/geometry.hpp"
#include "../simd/vec.hpp"

CONVKIT_BEGIN_DETAIL

// Where weights lie, in elements. `filter` and `channel` count within a group.
struct weight_view {
  isize origin, group, filter, channel, z, y, x;
  isize group_filters = 1;

  // Whether each filter is one run of memory, as [tap][channel].
  [[nodiscard]] constexpr bool has_dense_filters(const geometry& g) const {
    return (channel == 1 || g.channels == 1) && (x == g.channels || g.x.kernel == 1) &&
           (y == g.x.kernel * g.channels || g.y.kernel == 1) &&
           (z == g.slice_taps() * g.channels || g.z.kernel == 1);
  }
  // Taps are numbered slice by slice, and row by row.
  [[nodiscard]] constexpr isize tap_offset(const geometry& g, isize tap) const {
    const isize line = tap / g.x.kernel;
    return line / g.y.kernel * z + line % g.y.kernel * y + tap % g.x.kernel * x;
  }
};

constexpr weight_view weights_of(const resolved_layer& g) {
  const isize c = g.channels;
  const isize f = g.filters;
  const isize taps = g.taps();
  weight_view view{0, f * taps * c, taps * c, 1, 0, 0, c};
  if (g.weight_layout == oihw) view = {0, f * c * taps, c * taps, taps, 0, 0, 1};
  if (g.weight_layout == iohw) view = {0, c * f * taps, taps, f * taps, 0, 0, 1};
  if (g.weight_layout == hwio) view = {0, f, 1, g.all_filters(), 0, 0, c * g.all_filters()};
  if (g.weight_layout == hwoi) view = {0, f * c, c, 1, 0, 0, g.all_filters() * c};
  view.group_filters = f;
  view.y = view.x * g.x.kernel;
  view.z = view.y * g.y.kernel;
  return view;
}

// The weights of one tap of one filter, less an offset.
template <class Weight>
struct tap_reader {
  const Weight* first;
  isize step;
  std::int32_t offset;

  constexpr auto operator[](isize channel) const {
    if constexpr (number<Weight>::kind == meaning::real) {
      return value_of(first[channel * step]);
    } else {
      return value_of(first[channel * step]) - offset;
    }
  }

  // Compilers are slow to evaluate a call, so for the plain types these two loops make none.
  [[nodiscard]] constexpr wide sum(isize count) const {
    wide total = 0;
    if constexpr (std::is_integral_v<Weight>) {
      for (isize at = 0, end = count * step; at != end; at += step) total += first[at];
      return total - wide{offset} * count;
    } else {
      for (isize c = 0; c < count; ++c) total += (*this)[c];
      return total;
    }
  }

  // Puts weight c at place k + c of a filter that has `Depth` places in every `Depth * width`.
  template <int Depth, class To>
  constexpr void spread(isize count, To* to, isize k, isize width) const {
    for (isize c = 0; c < count; ++c, ++k) {
      To& place = to[Depth == 1 ? k * width : (k & -Depth) * width + (k & (Depth - 1))];
      if constexpr (std::is_integral_v<Weight>) {
        place = static_cast<To>(first[c * step] - offset);
      } else if constexpr (std::is_same_v<Weight, To>) {
        place = first[c * step];
      } else {
        place = static_cast<To>((*this)[c]);
      }
    }
  }
};

template <class Weight>
class filter_reader {
 public:
  // The filter is counted over all the groups of `g`.
  constexpr filter_reader(const geometry& g, const weight_view& view, const Weight* weights,
                          isize filter, std::int32_t offset = 0)
      : g_(g),
        view_(view),
        first_(weights + (view.origin + filter / view.group_filters * view.group +
                          filter % view.group_filters * view.filter)),
        offset_(offset) {}

  [[nodiscard]] constexpr tap_reader<Weight> tap(isize index) const {
    return {first_ + view_.tap_offset(g_, index), view_.channel, offset_};
  }
  // Any filter's weight at an offset, which is the same for them all.
  [[nodiscard]] constexpr isize offset(isize z, isize y, isize x, isize channel) const {
    return z * view_.z + y * view_.y + x * view_.x + channel * view_.channel;
  }

  constexpr auto operator[](isize at) const { return tap_reader<Weight>{first_, 1, offset_}[at]; }

 private:
  const geometry& g_;
  const weight_view& view_;
  const Weight* first_;
  std::int32_t offset_;
};

CONVKIT_END_DETAIL
