// The arithmetic of a stream: which outputs are due, and the layer that computes them from the
// history and the newest steps. Padding is never stored. It is the padding of that layer.
#pragma once

#include <cstdint>

#include "plan.hpp"

CONVKIT_BEGIN_DETAIL

// Where a stream stands.
struct stream_position {
  std::int32_t seen;  // The steps so far, up to max_dimension.
  // From the end of the signal to the next output's first tap. In a transposed layer, from that end
  // times the stride to the next output.
  std::int32_t next;
};

// The steps of a tensor, in elements. A run of them ends with the last one's last element.
struct step_layout {
  isize pitch, extent;

  [[nodiscard]] constexpr isize size_of(isize steps) const {
    return steps == 0 ? 0 : (steps - 1) * pitch + extent;
  }
};

struct timeline {
  bool along_x, is_transposed, repeats;
  bool reads_in_place;  // Whether outputs that need no history skip the copy into the state.
  isize window, stride, before, after;
  // How far the end of the signal moves the last output on: the padding and any rounding up, or
  // what a transposed layer adds to its input times the stride.
  isize tail;
  isize delay;       // Reflection yields nothing until the signal is longer than this.
  isize history;     // The steps that the state keeps.
  isize most_in;     // Of one push.
  isize steady_out;  // The most that a push yields once outputs flow. The schedule is for this.
  isize most_out;    // Of any call.
  isize pixels, channels;  // Of one step of the input.
  isize pixel_pitch;
  step_layout in, out;

  [[nodiscard]] constexpr isize step_size() const { return pixels * channels; }

  [[nodiscard]] constexpr bool is_dense() const { return in.pitch == step_size(); }

  [[nodiscard]] constexpr stream_position start() const {
    return {0, static_cast<std::int32_t>(is_transposed ? before : -before)};
  }

  [[nodiscard]] CONVKIT_INLINE constexpr isize held(stream_position at) const {
    return lesser(history, at.seen);
  }

  [[nodiscard]] CONVKIT_INLINE constexpr stream_position fed(stream_position at,
                                                             isize steps) const {
    return {static_cast<std::int32_t>(at.seen + lesser(steps, isize{max_dimension} - at.seen)),
            static_cast<std::int32_t>(at.next - steps * (is_transposed ? stride : 1))};
  }

  [[nodiscard]] CONVKIT_INLINE constexpr stream_position emitted(stream_position at,
                                                                 isize steps) const {
    return {at.seen, static_cast<std::int32_t>(at.next + steps * (is_transposed ? 1 : stride))};
  }

  // The outputs that are final, and would exist if the signal ended now.
  [[nodiscard]] CONVKIT_INLINE constexpr isize due(stream_position at) const {
    if (at.seen <= delay) return 0;
    return is_transposed ? greater(lesser(tail, 0) - at.next, 0) : windows_within(-at.next);
  }

  [[nodiscard]] constexpr isize due_at_end(stream_position at) const {
    if (at.seen == 0) return 0;
    if (is_transposed) return greater(tail - at.next, 0);
    return at.seen < window - before - after ? 0 : windows_within(tail - at.next);
  }

  // How many of the next outputs start before the newest `steps`.
  [[nodiscard]] CONVKIT_INLINE constexpr isize starting_before(stream_position at,
                                                               isize steps) const {
    return divide_up(greater(-steps - at.next, 0), stride);
  }

  // Whether the signal is long enough for its padding to reflect it.
  [[nodiscard]] constexpr bool can_reflect(stream_position at) const {
    const isize beyond = emitted(at, due_at_end(at) - 1).next + window;
    return at.seen == 0 || at.seen > greater(delay, beyond);
  }

  // Where a stream stands before each full push, once outputs flow, if that is always the same.
  [[nodiscard]] constexpr bool has_steady_state() const {
    return !is_transposed && most_in % stride == 0;
  }

  [[nodiscard]] constexpr stream_position steady() const {
    return {static_cast<std::int32_t>(greater(history, delay + 1)),
            static_cast<std::int32_t>(modulo(window - 1 - before, stride) + 1 - window)};
  }

  // Makes `g` compute `count` outputs from `at`, on an input of the last `stored` steps.
  CONVKIT_INLINE constexpr void aim(resolved_layer& g, stream_position at, isize stored,
                                    isize count) const {
    axis& a = along_x ? g.x : g.y;
    const isize first = stored * (is_transposed ? stride : 1) + at.next;
    const isize lead = repeats ? greater(-first, 0) : 0;
    a.output = count;
    a.pad = is_transposed ? first : -(first + lead);
    a.stored = {lead, lead + stored};
    a.input = repeats ? greater(a.stored.last, a.source(count - 1) + window) : stored;
    g.in.origin = -(g.y.stored.first * g.in.row + g.x.stored.first * g.in.pixel +
                    g.z.stored.first * g.in.slice);
  }

 private:
  [[nodiscard]] CONVKIT_INLINE constexpr isize windows_within(isize length) const {
    if (length < window) return 0;
    return (stride == 1 ? length - window : (length - window) / stride) + 1;
  }
};

constexpr status check_stream(const layer_fields& layer, const axis_fields& time) {
  const auto is_single = [](const axis_fields& a) { return a.input == 1 && a.kernel == 1; };
  if (layer.batch != 1) return unsupported("a stream takes a batch of 1");
  if (layer.layout != nhwc)
    return unsupported("a stream takes NHWC, in which a step is contiguous");
  const axis_pads depth = pads_of(layer, layer.z);
  if (!is_single(layer.z) || depth.before + depth.after + layer.z.output_padding > 0)
    return unsupported("a stream takes no 3-D layer");
  if (has_same_padding(layer, time) && time.stride > 1 && !layer.is_transposed)
    return unsupported(
        "pad_same at a stride depends on the signal's length: give a stream its pads");
  const axis_pads pads = pads_of(layer, time);
  const bool overhangs = pads.before + pads.after > 0 || (layer.rounds_up && time.stride > 1);
  if (layer.pad_mode == circular && overhangs)
    return unsupported("circular padding in time needs the signal's end, which a stream lacks");
  return {};
}

// The same layer on a signal that is longer than all that a stream holds at a time.
constexpr layer_fields long_signal(layer_fields layer) {
  layer.time_axis = layer.has_time_along_x() ? along_width : along_height;
  layer.has_time_axis = true;
  axis_fields& time = layer.has_time_along_x() ? layer.x : layer.y;
  const axis_pads pads = pads_of(layer, time);
  const wide reach = window_of(time) + pads.before + pads.after + time.stride;
  time.input += layer.is_transposed ? reach / time.stride + 1 : 2 * reach;
  for (pitch_fields* pitch : {&layer.input_pitch, &layer.output_pitch})
    *pitch = {layer.has_time_along_x() ? 0 : pitch->row, pitch->pixel, 0, 0};
  return layer;
}

// `g` is the long signal's.
constexpr timeline timeline_of(const layer_fields& layer, const resolved_layer& g) {
  timeline t{};
  t.along_x = layer.has_time_along_x();
  t.is_transposed = g.is_transposed;
  const axis_fields& time = t.along_x ? layer.x : layer.y;
  const axis& a = t.along_x ? g.x : g.y;
  t.window = static_cast<isize>(window_of(time));
  t.stride = a.stride;
  t.before = static_cast<isize>(pads_of(layer, time).before);
  t.after = static_cast<isize>(pads_of(layer, time).after);
  t.most_in = static_cast<isize>(time.input);
  if (t.is_transposed) {
    t.tail = a.output + t.before - a.input * t.stride;
    t.history = greater((t.window - 1 - lesser(t.tail, 0)) / t.stride, t.tail > 0 ? 1 : 0);
    t.steady_out = t.most_in * t.stride;
  } else {
    t.tail = t.after + (layer.rounds_up ? t.stride - 1 : 0);
    t.repeats = g.pad_mode != zeros && t.before + t.tail > 0;
    const bool reflects = g.pad_mode == reflect;
    t.delay = reflects ? greater(t.before, t.after) : 0;
    t.history = greater(greater(t.window - 1, t.delay), t.tail == 0 ? 0
                                                        : reflects  ? t.tail + 1
                                                                    : 1);
    t.steady_out = divide_up(t.most_in, t.stride);
  }
  t.most_out = greater(greater(t.steady_out, t.due(t.fed(t.start(), t.delay + t.most_in))),
                       t.is_transposed ? t.tail : divide_up(t.tail, t.stride));
  t.pixels = t.along_x ? 1 : g.x.stored.size();
  t.channels = g.all_channels();
  t.pixel_pitch = g.in.pixel;
  t.in = {t.along_x ? g.in.pixel : g.in.row, (t.pixels - 1) * g.in.pixel + t.channels};
  t.out = {t.along_x ? g.out.pixel : g.out.row,
           (t.along_x ? 0 : g.x.output - 1) * g.out.pixel + g.all_filters()};
  return t;
}

// Turns the long signal into the envelope of every layer that `aim` makes.
constexpr void make_envelope(resolved_layer& g, const timeline& t) {
  axis& a = t.along_x ? g.x : g.y;
  a.output = t.steady_out;
  a.input = t.is_transposed ? t.history + t.most_in : (a.output - 1) * t.stride + t.window;
  a.pad = 0;
  a.stored = {0, a.input - (t.repeats ? 1 : 0)};
  g.is_stream = true;
  g.varies.outputs = true;
  g.varies.rows = t.is_transposed || (a.kernel == 1 && t.before + t.tail > 0);
  if (t.history > 0) g.in = {0, 0, 0, t.step_size(), t.channels, 1};
  g.input_extent = t.in.size_of(t.most_in);
  g.output_extent = t.out.size_of(t.most_out);
}

// Fills `g` and `t` if the layer can be a stream.
CONVKIT_COLD constexpr status resolve_stream(const layer_fields& layer, resolved_layer& g,
                                             timeline& t) {
  const bool along_x = layer.has_time_along_x();
  status result = check_counts(layer);
  for (const axis_fields* a : {&layer.y, &layer.x, &layer.z}) {
    if (result.ok()) result = check_axis(layer, *a);
  }
  if (result.ok()) result = check_stream(layer, along_x ? layer.x : layer.y);
  if (result.ok()) result = resolve(long_signal(layer), g);
  if (!result.ok()) return result;
  if (along_x && (layer.y.input > 1 || g.y.output > 1))
    return unsupported("a stream along the width needs an input and an output of height 1");
  t = timeline_of(layer, g);
  make_envelope(g, t);
  return {};
}

// Plans a stream, which runs on one worker.
struct stream_planner {
  template <class T, class Policy, class Out>
  static constexpr plan make(const layer_fields& description, option_fields options) {
    plan p{};
    timeline t{};
    p.facts.verdict = resolve_stream(description, p.layer, t);
    options.workers = lesser(options.workers, 1);
    choose_for<T, Policy, Out>(p, options);
    if (p.verdict().ok())
      (t.along_x ? p.facts.output.width : p.facts.output.height) = static_cast<int>(t.most_out);
    return p;
  }

  // All zeros for an invalid plan.
  static constexpr timeline timeline_for(const layer_fields& description, const plan& p) {
    resolved_layer g{};
    timeline t{};
    if (!p.verdict().ok() || !resolve_stream(description, g, t).ok()) return {};
    // It takes a second call of the engine, which pays where the copy is a good part of the work.
    const float copying =
        times(t.most_in, t.step_size(), p.facts.needs.input_element, machine::copy_cycles) /
        sizeof(vec<float>);
    t.reads_in_place = has_caches && !t.along_x && !t.is_transposed && !t.repeats && t.is_dense() &&
                       t.history > 0 && t.most_in > 2 * t.history &&
                       copying > machine::costly_copy * p.chosen.scheduled.cycles;
    return t;
  }
};

CONVKIT_END_DETAIL
