// Cuts a layer into the ordinary convolutions that engines run, each with weights of its own.
//
// A transposed layer has one phase for each position of an output within the stride. A phase reads
// the input at stride 1, with every few taps in reverse, and writes every stride-th output. A phase
// that no tap reaches is empty, and holds the bias alone.
//
// Phases that read the same inputs and write adjacent pixels merge into one with more filters.
//
// Weights that stay in place are packed into the workspace a slice of the filters at a time.
//
// A sublayer is one slice of one phase. Most layers are a single sublayer.
#pragma once

#include "weight_view.hpp"

CONVKIT_BEGIN_DETAIL

constexpr isize common_divisor(isize a, isize b) {
  while (b != 0) {
    const isize rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

// How many phases along x to merge. `resized` keeps it, as an output grows by whole strides.
constexpr isize mergeable_phases(const resolved_layer& g) {
  const auto is_even = [](const axis& a) { return a.dilation == 1 && a.kernel % a.stride == 0; };
  if (!g.is_transposed || g.groups > 1 || g.out.channel != 1 || g.out.pixel != g.filters ||
      !is_even(g.z) || !is_even(g.y) || !is_even(g.x))
    return 1;
  return common_divisor(common_divisor(g.x.stride, modulo(g.x.pad, g.x.stride)), g.x.output);
}

// The phases of one axis of a transposed layer. Tap set j has taps j, j + step, j + 2 step and so
// on.
class phase_axis {
 public:
  CONVKIT_COLD_IN_FIRMWARE constexpr explicit phase_axis(const axis& a)
      : a_(a), step_(a.stride), dilation_(a.dilation) {
    const isize common = common_divisor(a.stride, a.dilation);
    step_ /= common;
    dilation_ /= common;
  }

  [[nodiscard]] constexpr isize phases() const { return lesser(a_.stride, a_.output); }
  [[nodiscard]] constexpr isize tap_sets() const { return lesser(step_, a_.kernel); }
  [[nodiscard]] constexpr bool has_empty_phase() const { return tap_sets() < a_.stride; }
  [[nodiscard]] constexpr bool is_even() const { return a_.kernel % tap_sets() == 0; }
  // As if the taps were sorted by their set.
  [[nodiscard]] constexpr range taps(isize set) const { return share(set, tap_sets(), a_.kernel); }

  [[nodiscard]] constexpr isize first_output(isize set) const {
    return modulo(set * a_.dilation - a_.pad, a_.stride);
  }
  // Negative if no tap reaches that output.
  [[nodiscard]] CONVKIT_COLD_IN_FIRMWARE constexpr isize set_for(isize output) const {
    isize set = tap_sets() - 1;
    while (set >= 0 && first_output(set) != output) --set;
    return set;
  }

  // The ordinary axis that gives every stride-th output from `first` on. An empty phase reads
  // padding alone.
  [[nodiscard]] CONVKIT_COLD_IN_FIRMWARE constexpr axis phase(isize set, isize first) const {
    axis result{a_.input, divide_up(a_.output - first, a_.stride), 1, 1, 1, -a_.input, a_.stored};
    if (set < 0) return result;
    result.kernel = taps(set).size();
    if (result.kernel > 1) result.dilation = dilation_;
    result.pad = (result.kernel - 1) * dilation_ -
                 (first_output(set) + a_.pad - set * a_.dilation) / a_.stride;
    return result;
  }

  // Turns the origin and the pitch of the layer's taps into those of a set's.
  CONVKIT_COLD_IN_FIRMWARE constexpr void select(isize set, isize& origin, isize& pitch) const {
    const isize count = taps(set).size();
    origin += (set + (count - 1) * step_) * pitch;
    pitch *= count > 1 ? -step_ : 1;
  }

 private:
  const axis& a_;
  isize step_, dilation_;
};

struct sublayer {
  geometry g;
  weight_view weights;
  bool is_empty;
  isize first_filter;  // Counted over all the groups of the layer.
  // Its place in the packed weights: which set of taps it has, and how many taps precede those.
  isize tap_set, taps_before;
};

// One number for each of z, y and x.
struct per_axis {
  isize z, y, x;

  [[nodiscard]] constexpr wide product() const { return capped_product(z, y, x); }
  [[nodiscard]] constexpr per_axis digits(isize index) const {
    return {index / x / y, index / x % y, index % x};
  }
};

class phases {
 public:
  constexpr explicit phases(const resolved_layer& layer)
      : layer_(layer),
        merged_x_(merged() > 1 ? merged_axis(layer.x, merged()) : axis{}),
        z_(layer.z),
        y_(layer.y),
        x_(merged() > 1 ? merged_x_ : layer.x) {}
  phases(const phases&) = delete;

  [[nodiscard]] constexpr per_axis counts() const {
    return {z_.phases(), y_.phases(), x_.phases()};
  }
  [[nodiscard]] constexpr per_axis filled_sets() const {
    return {z_.tap_sets(), y_.tap_sets(), x_.tap_sets()};
  }
  // All the empty phases share one last set.
  [[nodiscard]] constexpr isize tap_sets() const {
    return static_cast<isize>(filled_sets().product()) + (has_empty_phase() ? 1 : 0);
  }

  // For running.
  [[nodiscard]] constexpr sublayer at(isize index) const {
    const per_axis first = counts().digits(index);
    return make({z_.set_for(first.z), y_.set_for(first.y), x_.set_for(first.x)}, first);
  }

  // For packing. Set zero has the most taps, and here the most outputs too, so it bounds them all.
  [[nodiscard]] constexpr sublayer with_set(isize set) const {
    return make(set < filled_sets().product() ? filled_sets().digits(set) : per_axis{-1, -1, -1},
                {});
  }

 private:
  [[nodiscard]] constexpr isize merged() const {
    return machine::small_code ? 1 : layer_.merged_phases;
  }
  static constexpr axis merged_axis(const axis& a, isize count) {
    return {a.input, a.output / count, a.kernel / count, a.stride / count,
            1,       a.pad / count,    a.stored};
  }
  [[nodiscard]] constexpr bool has_empty_phase() const {
    return z_.has_empty_phase() || y_.has_empty_phase() || x_.has_empty_phase();
  }

  [[nodiscard]] CONVKIT_COLD_IN_FIRMWARE constexpr sublayer make(per_axis set,
                                                                 per_axis first) const {
    const per_axis sets = filled_sets();
    sublayer s{layer_, weights_of(layer_), lesser(set.z, lesser(set.y, set.x)) < 0,
               0,      tap_sets() - 1,     layer_.taps()};
    if (s.is_empty) set = {-1, -1, -1};
    if (merged() > 1) {
      // Each merged phase reads its weights as a group of filters would, one tap further on.
      s.g.filters *= merged();
      s.weights.group = s.weights.x;
      s.weights.x *= merged();
    }
    s.g.z = z_.phase(set.z, first.z);
    s.g.y = y_.phase(set.y, first.y);
    s.g.x = x_.phase(set.x, first.x);
    s.g.out.origin +=
        first.z * s.g.out.slice + first.y * s.g.out.row + first.x * merged() * s.g.out.pixel;
    s.g.out.slice *= layer_.z.stride;
    s.g.out.row *= layer_.y.stride;
    s.g.out.pixel *= layer_.x.stride;
    if (tap_sets() > 1) s.g.varies.outputs = s.g.varies.rows = true;
    s.g.varies.taps = !z_.is_even() || !y_.is_even() || !x_.is_even() ||
                      (has_empty_phase() && layer_.taps() > sets.product());
    if (s.is_empty) return s;

    z_.select(set.z, s.weights.origin, s.weights.z);
    y_.select(set.y, s.weights.origin, s.weights.y);
    x_.select(set.x, s.weights.origin, s.weights.x);
    s.tap_set = (set.z * sets.y + set.y) * sets.x + set.x;
    s.taps_before = z_.taps(set.z).first * layer_.slice_taps() +
                    s.g.z.kernel * (y_.taps(set.y).first * layer_.x.kernel +
                                    s.g.y.kernel * x_.taps(set.x).first);
    return s;
  }

  const resolved_layer& layer_;
  axis merged_x_;
  phase_axis z_, y_, x_;
};

CONVKIT_INLINE constexpr sublayer whole_layer(const resolved_layer& layer) {
  return {layer, weights_of(layer), false, 0, 0, 0};
}

CONVKIT_COLD constexpr sublayer phase_with_set(const resolved_layer& layer, isize set) {
  return layer.is_transposed ? phases(layer).with_set(set) : whole_layer(layer);
}

// A slice has some whole groups, or some filters of one group. The slices that cut the groups, or
// one group's filters, make a row, and only its last may be smaller.
struct slicing {
  isize groups, filters;
  isize per_row, count;

  CONVKIT_INLINE constexpr void narrow(sublayer& s, isize index) const {
    const bool cuts_filters = filters < s.g.filters;
    const isize all = cuts_filters ? s.g.filters : s.g.groups;
    const isize most = cuts_filters ? filters : groups;
    const isize first = index % per_row * most;
    const isize size = all % most == 0 ? most : lesser(most, all - first);
    const isize group = cuts_filters ? index / per_row : first;
    const isize filter = cuts_filters ? first : 0;
    s.first_filter = group * s.g.filters + filter;
    s.weights.origin += group * s.weights.group + filter * s.weights.filter;
    s.g.in.origin += group * s.g.channels * s.g.in.channel;
    s.g.out.origin += s.first_filter * s.g.out.channel;
    s.g.groups = cuts_filters ? 1 : size;
    if (cuts_filters) s.g.filters = size;
  }
};

// For planning and packing.
CONVKIT_COLD constexpr sublayer slice_of(sublayer s, const slicing& slices, isize index) {
  slices.narrow(s, index);
  return s;
}

CONVKIT_END_DETAIL
