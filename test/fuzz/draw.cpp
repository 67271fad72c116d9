#include "draw.hpp"

#include <algorithm>

#include "../support/trial.hpp"

namespace test {
namespace {

std::int64_t wild(dice& d) {
  const std::int64_t power = std::int64_t{1} << d.between(0, 62);
  return d.pick<std::int64_t>(
      {0, -1, 1, 2, 3, power, power - 1, power + 1, 1 << 20, 1 << 30, INT64_MAX, INT64_MIN});
}

convkit::layer distorted(dice& d, const problem& p) {
  const int odds = d.between(2, 12);
  const auto maybe = [&](std::int64_t value) { return d.one_in(odds) ? wild(d) : value; };
  const std::int64_t channels = maybe(p.channels);
  const bool is_depthwise = p.groups == p.channels;
  // A field that the problem does not use is mostly left alone, or few layers would be valid.
  const auto maybe_if = [&](bool is_used, std::int64_t value) {
    return is_used || d.one_in(16) ? maybe(value) : value;
  };
  const auto in_depth = [&](std::int64_t value) { return maybe_if(p.has_depth(), value); };
  const convkit::layer l =
      p.layer()
          .input(maybe(p.batch), in_depth(p.z.input), maybe(p.y.input), maybe(p.x.input), channels)
          .filters(is_depthwise ? channels : maybe(p.filters), in_depth(p.z.kernel),
                   maybe(p.y.kernel), maybe(p.x.kernel))
          .groups(is_depthwise ? channels : maybe(p.groups))
          .stride(in_depth(p.z.stride), maybe(p.y.stride), maybe(p.x.stride))
          .dilation(in_depth(p.z.dilation), maybe(p.y.dilation), maybe(p.x.dilation))
          .pad(in_depth(p.z.before), maybe(p.y.before), maybe(p.x.before), in_depth(p.z.after),
               maybe(p.y.after), maybe(p.x.after))
          .output_padding(maybe_if(p.transposed, p.z.output_padding),
                          maybe_if(p.transposed, p.y.output_padding),
                          maybe_if(p.transposed, p.x.output_padding))
          .ceil_mode(d.one_in(p.transposed ? 16 : 3))
          .input_pitch(maybe(0), maybe(0), maybe(0), maybe(0))
          .output_pitch(maybe(0), maybe(0), maybe(0), maybe(0));
  return d.one_in(3) ? (d.one_in(3) ? l.pad_same_lower() : l.pad_same()) : l;
}

image_size distorted_size(dice& d, const problem& p) {
  const auto maybe = [&](int value) {
    return d.one_in(4) ? static_cast<int>(std::clamp<std::int64_t>(wild(d), INT32_MIN, INT32_MAX))
                       : value;
  };
  const image_size size = random_other_size(d, p);
  return {maybe(size.batch), maybe(size.depth), maybe(size.height), maybe(size.width)};
}

// Sizes of any magnitude must plan without overflow. If the buffers are small enough to have, the
// plan must also run within them.
std::string try_distorted(dice& d, const subject& s, const problem& p, int& runs) {
  const budget drawn = random_budget(d);
  convkit::options limits = drawn.options().workers(d.one_in(4) ? wild(d) : 1);
  if (d.one_in(4)) limits = limits.max_workspace(static_cast<std::size_t>(wild(d)));
  const bool is_resized = d.one_in(6);
  const auto packer = s.make(is_resized && d.one_in(2) ? p.layer() : distorted(d, p), limits);
  const auto resized = is_resized ? packer->resized(distorted_size(d, p)) : nullptr;
  const plan* const conv = is_resized ? resized.get() : packer.get();
  const plan_facts f = conv->facts();
  if (!f.verdict.ok())
    return f.parts + f.packed_bytes + f.workspace_bytes == 0 ? "" : "a refused plan has sizes";
  const double outputs = static_cast<double>(f.output_shape.size()) * f.output_depth;
  const std::size_t weight_bytes = f.weights_size * sample{}.weight_type(s).bytes;
  if (f.parts == 0 || outputs < 1 || static_cast<double>(f.output_size) < outputs ||
      (!drawn.weights_in_place && f.packed_bytes < weight_bytes)) {
    return "a plan's sizes have wrapped";
  }
  const double work = outputs * static_cast<double>(f.weights_size) / f.output_shape.channels;
  if (std::max({f.input_size, f.output_size, f.packed_bytes, f.workspace_bytes}) > 1 << 21 ||
      work > 3e5)
    return {};

  ++runs;
  const placement where{d.one_in(2)};
  const guarded input(f.input_size * s.input.bytes, where);
  const guarded weights(weight_bytes, where);
  const guarded output(f.output_size * s.output.bytes, where);
  const guarded packed(f.packed_bytes, where);
  const guarded scratch(f.workspace_bytes, where);
  // Poison stands for weights of -1 or 1, whose sums cannot overflow.
  const auto scales = convkit::quantization{}
                          .input(1, s.is_16x8() ? 0 : 3)
                          .weights(0.01F)
                          .weight_zero_points(s.input.is_unsigned() ? 254 : 0)
                          .output(1, 0);
  const convkit::packed_weights to{packed.data(), packed.size()};
  const bool ran = packer->pack({weights.data(), f.weights_size}, {}, scales, to).ok() &&
                   conv->run({{input.data(), f.input_size},
                              to,
                              {output.data(), f.output_size},
                              {scratch.data(), scratch.size()},
                              {}})
                       .ok();
  return ran && output.has_clean_margins() && packed.has_clean_margins() &&
                 scratch.has_clean_margins()
             ? ""
             : s.name + " failed on a distortion of " + p.describe();
}

std::string try_short_buffer(dice& d, const subject& s, const problem& p, int& runs) {
  const auto conv = s.make(p.layer(), convkit::options{}.weights_in_place(d.one_in(6)));
  const sample values = random_sample(d, s, p);
  const bench b(s, p, values, conv->facts());
  if (!conv->pack(b.weights(), b.bias(), values.quantization(), b.packed_target()).ok()) {
    return b.packed.is_untouched() ? "" : "a refused pack wrote";
  }
  ++runs;
  run_buffers with = b.buffers();
  const auto less = [&](std::size_t size) {
    return size - std::min(size, std::size_t{1} << d.between(0, 20));
  };
  const int victim = d.between(0, b.scratch.size() > 0 ? 3 : 2);
  if (victim == 0) with.input.size = less(with.input.size);
  if (victim == 1) with.output.size = less(with.output.size);
  if (victim == 2) with.packed = {with.packed.data(), less(with.packed.size())};
  if (victim == 3) with.scratch = {with.scratch.data(), less(with.scratch.size())};
  return !conv->run(with).ok() && b.output.is_untouched() ? "" : s.name + " took a short buffer";
}

}  // namespace

std::string fault_of_draw(dice& d, tally& ran) {
  const std::vector<subject>& all = all_subjects();
  const subject& s = all[static_cast<std::size_t>(d.between(0, static_cast<int>(all.size()) - 1))];
  const int kind = d.between(0, 7);
  const double work = d.pick({2e4, 2e4, 2e5});
  const problem p =
      d.one_in(8) ? suited_to(s, random_problem(d, {}, work)) : random_problem_for(d, s, work);
  if (kind < 4) return try_distorted(d, s, p, ran.distorted);
  if (kind == 4) return try_short_buffer(d, s, p, ran.short_of_a_buffer);
  const budget limits = random_budget(d);
  const auto packed_at = d.one_in(6) ? std::optional{random_other_size(d, p)} : std::nullopt;
  const verdict result = trial(s, p, random_sample(d, s, p), limits, d, packed_at);
  if (result.refusal.ok()) ++ran.compared;
  return result.fault;
}

}  // namespace test
