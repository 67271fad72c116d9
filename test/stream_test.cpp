// Streams against the whole signal, in pushes of any size, and causal padding.
#include <cstring>

#include "support/expect.hpp"

using namespace test;
using convkit::status_code;

namespace {

// A whole problem, cut along one axis.
struct cut_problem {
  problem p;
  bool along_x;
  int most;  // Steps in a push.

  [[nodiscard]] const dimension& time() const { return along_x ? p.x : p.y; }

  [[nodiscard]] convkit::layer layer() const {
    return p.layer_at({1, 1, along_x ? 1 : most, along_x ? most : p.x.input})
        .time_axis(along_x ? convkit::along_width : convkit::along_height);
  }

  // Steps [first, first + count) of a whole tensor.
  [[nodiscard]] array steps(array all, tensor t, std::size_t bytes, std::size_t first,
                            std::size_t count) const {
    if (count == 0 || all.size == 0) return {};
    const auto pitch = static_cast<std::size_t>(along_x ? t.pixel_pitch() : t.row_pitch());
    (along_x ? t.width : t.height) = static_cast<int>(count);
    return {static_cast<char*>(all.data) + first * pitch * bytes, t.extent()};
  }

  // The outputs that are final after so many steps, and would exist if the signal ended there.
  [[nodiscard]] std::size_t due(int length) const {
    dimension a = time();
    a.input = length;
    if (length == 0 || (p.pad_mode == convkit::reflect && length <= std::max(a.before, a.after)))
      return 0;
    const int reach = a.before + length - a.window();
    const int count = p.transposed ? std::min(a.transposed_output(), length * a.stride - a.before)
                      : reach < 0  ? 0
                                   : reach / a.stride + 1;
    return static_cast<std::size_t>(std::max(count, 0));
  }
};

// Empty if the stream gave the whole signal's outputs, each in time, or was rightly refused.
std::string stream_failure(const subject& s, const cut_problem& whole, const budget& limits,
                           dice& d) {
  const problem& p = whole.p;
  const auto conv = s.make_stream(whole.layer(), limits.options());
  const stream_facts facts = conv->facts();
  const std::string title = s.name + " (" + facts.name + ") by " + std::to_string(whole.most) +
                            (whole.along_x ? " along x" : "") + " on " + p.describe() + ": ";
  const auto refused = [&](convkit::status why) {
    return may_refuse(s, p, limits, why) ? "" : title + why.message();
  };
  if (!facts.verdict.ok()) return refused(facts.verdict);
  sample values = random_sample(d, s, p);
  if (s.screens() && !limits.fast_math && p.has_clamp()) add_wild_values(d, s, p, values);
  const bench b(s, p, values, facts, !d.one_in(3));
  const convkit::status packing =
      conv->pack(b.weights(), b.bias(), values.quantization(), b.packed_target());
  if (!packing.ok()) return refused(packing);
  b.seal(limits.weights_in_place);
  const guarded memory(facts.state_bytes, {d.one_in(2), d.pick<std::size_t>({0, 0, 3})});
  const convkit::stream_state state{memory.data(), memory.size()};
  if (!conv->reset(state).ok()) return title + "reset was refused";

  const run_buffers all = b.buffers();
  std::size_t written = 0;
  for (int fed = 0, ends = 0; ends == 0;) {
    ends = fed == whole.time().input ? 1 : 0;
    const int steps =
        std::min(d.one_in(2) ? whole.most : d.between(0, whole.most), whole.time().input - fed);
    const auto count = static_cast<std::size_t>(steps);
    const std::size_t expected =
        (ends != 0 ? static_cast<std::size_t>(p.outputs(whole.time())) : whole.due(fed + steps)) -
        written;
    if (expected != (ends != 0 ? conv->steps_left(state) : conv->steps_for(state, count)))
      return title + "the steps foretold are wrong after " + std::to_string(fed);
    const run_buffers with{
        whole.steps(all.input, p.input(), s.input.bytes, static_cast<std::size_t>(fed), count),
        all.packed, whole.steps(all.output, p.output(), s.output.bytes, written, expected),
        all.scratch, whole.steps(all.residual, p.output(), s.output.bytes, written, expected)};
    if (with.output.size > facts.output_size || with.input.size > facts.input_size)
      return title + "a stated size is too small";
    b.scratch.fill();
    const convkit::progress done = ends != 0 ? conv->finish(with, state) : conv->push(with, state);
    if (!done.ok() || done.steps() != expected)
      return title + done.message() + " after " + std::to_string(fed);
    fed += steps;
    written += expected;
  }
  if (!memory.has_clean_margins() || !b.scratch.has_clean_margins() ||
      !b.output.has_clean_margins() || !b.has_clean_gaps())
    return title + "it wrote outside a buffer";
  const std::string fault =
      compare(b.outputs(), expected_outputs(s, p, values, tolerance_of(s, p, facts.name, limits)));
  return fault.empty() ? "" : title + fault;
}

cut_problem random_signal(dice& d, const subject& s) {
  problem p = random_problem_for(d, s, 1e5);
  p.batch = 1;
  p.z = {};
  p.planar = false;
  const bool along_x = s.wanted.kernel_height <= 1 && d.one_in(2);
  if (along_x) p.y = {1, 1, p.y.stride};
  const dimension& time = along_x ? p.x : p.y;
  if (p.pad_mode == convkit::circular && time.before + time.after > 0)
    p.pad_mode = convkit::replicate;
  p.input_gaps.plane = p.input_gaps.image = p.output_gaps.plane = p.output_gaps.image = 0;
  return {p, along_x, d.pick({1, 2, 3, 8, 8, 64})};
}

problem audio(dimension time, int channels = 5) {
  problem p = square_problem(1, channels, 6, 1);
  p.x = time;
  return p;
}

// A float stream of 4 channels, with room for its buffers.
struct rig {
  const subject& s = subject_named("float automatic");
  problem p = audio({8, 3, 1, 2, 4, 0}, 4);
  std::unique_ptr<stream> conv = s.make_stream(p.layer(), {});
  bench b{s, p, uniform_sample(p, 1, 1), conv->facts()};
  guarded memory{conv->facts().state_bytes};
  convkit::stream_state state{memory.data(), memory.size()};

  rig() { REQUIRE(conv->pack(b.weights(), b.bias(), {}, b.packed_target()).ok()); }

  void expect_refusal(const run_buffers& with, convkit::stream_state given, status_code code,
                      const char* word) const {
    const std::vector<unsigned char> before(memory.data(), memory.data() + memory.size());
    const convkit::progress result = conv->push(with, given);
    expect_status(result, code, word);
    CHECK((result.steps() == 0 && b.output.is_untouched()));
    CHECK(std::memcmp(before.data(), memory.data(), before.size()) == 0);
  }
};

}  // namespace

TEST_CASE("random streams give the whole signal's outputs, each as soon as it is final",
          "[any_type]") {
  for (const subject& s : all_subjects()) {
    dice d("stream " + s.name);
    for (int round = 0; round < rounds() / 3; ++round) {
      const cut_problem whole = random_signal(d, s);
      REQUIRE(stream_failure(s, whole, random_budget(d), d) == no_fault);
    }
  }
}

TEST_CASE("long kernels at a stride take pushes shorter than themselves") {
  dice d("strides");
  for (const dimension time : {dimension{100, 15, 6, 1, 7, 7},
                               {100, 12, 12},
                               {100, 3, 7, 1, 9, 9},
                               {90, 3, 1, 32, 64, 0}}) {
    for (const bool transposed : {false, true}) {
      problem p = audio(time);
      p.transposed = transposed;
      for (const char* name : {"float automatic", "int8 automatic", "int16 automatic"}) {
        for (const int most : {1, 5, 64})
          CHECK(stream_failure(subject_named(name), {p, true, most}, {}, d) == no_fault);
      }
    }
  }
}

TEST_CASE("rows that need no history are read where they lie") {
  dice d("rows");
  for (const dimension time :
       {dimension{45, 3, 1, 1, 1, 1}, {45, 3, 2, 1, 0, 1}, {45, 2, 3, 2, 5, 4}}) {
    problem p = square_problem(20, 24, 24, 3, 1);
    p.groups = 24;
    p.y = time;
    for (const char* name : {"float automatic", "int8 automatic"}) {
      for (const int most : {5, 8, 13})
        CHECK(stream_failure(subject_named(name), {p, false, most}, {}, d) == no_fault);
    }
  }
}

TEST_CASE("the state is at most twice the receptive field, one push and 64 bytes",
          "[float_and_int8]") {
  for (const int dilation : {1, 2, 512}) {
    for (const int most : {1, 64, 5000}) {
      const problem p = audio({most, 3, 1, dilation, 2 * dilation, 0});
      const auto steps =
          2 * static_cast<std::size_t>(p.x.window()) + static_cast<std::size_t>(most);
      CHECK(subject_named("float automatic").make_stream(p.layer(), {})->facts().state_bytes <=
            steps * 5 * sizeof(float) + 64);
    }
  }
}

TEST_CASE("a stream runs on the packed weights of its layer", "[float_and_int8]") {
  const subject& s = subject_named("float gemm");
  const problem p = audio({8, 3, 1, 2, 4, 0}, 4);
  const auto conv = s.make_stream(p.layer(), {});
  const bench b(s, p, uniform_sample(p, 1, 1), conv->facts());
  REQUIRE(s.make(p.layer(), {})->pack(b.weights(), b.bias(), {}, b.packed_target()).ok());
  const guarded memory(conv->facts().state_bytes);
  REQUIRE(conv->reset({memory.data(), memory.size()}).ok());
  CHECK(conv->push(b.buffers(), {memory.data(), memory.size()}).ok());
}

TEST_CASE("what a stream cannot know is refused", "[float_and_int8]") {
  const subject& s = subject_named("float automatic");
  const convkit::layer rows = square_problem(8, 4, 4, 3).layer();
  const auto verdict_on = [&](const convkit::layer& l) {
    return s.make_stream(l, {})->facts().verdict;
  };
  expect_status(verdict_on(rows.pad_same().stride(2, 1)), status_code::unsupported,
                "pad_same at a stride");
  expect_status(verdict_on(rows.pad_same().pad_mode(convkit::circular)), status_code::unsupported,
                "circular");
  expect_status(verdict_on(rows.input(2, 8, 8, 4)), status_code::unsupported, "batch");
  expect_status(verdict_on(rows.layout(convkit::nchw)), status_code::unsupported, "NHWC");
  expect_status(verdict_on(rows.input(1, 2, 8, 8, 4)), status_code::unsupported, "3-D");
  expect_status(verdict_on(rows.time_axis(convkit::along_width)), status_code::unsupported,
                "height 1");
  expect_status(verdict_on(rows.input(1, 0, 8, 4)), status_code::invalid_layer, "positive");
  expect_status(verdict_on(rows.filters(4, 1 << 30, 3).dilation(1 << 20, 1)),
                status_code::size_overflow, "overflows");
  CHECK(verdict_on(rows.pad_same().stride(1, 2)).ok());
  CHECK(verdict_on(rows.pad_same().stride(2, 2).pad_causal()).ok());
  CHECK(verdict_on(rows.pad_same().stride(2, 2).transposed()).ok());
  CHECK(verdict_on(rows.pad(0, 1, 0, 1).pad_mode(convkit::circular)).ok());
}

TEST_CASE("a state that was never reset, is another plan's or has finished is refused",
          "[float_and_int8]") {
  const rig r;
  for (const int byte : {0, 0xff}) {
    r.memory.fill(static_cast<unsigned char>(byte));
    r.expect_refusal(r.b.buffers(), r.state, status_code::invalid_argument, "never reset");
  }
  REQUIRE(r.s.make_stream(r.p.layer().dilation(1, 1), {})->reset(r.state).ok());
  r.expect_refusal(r.b.buffers(), r.state, status_code::invalid_argument, "another plan");
  REQUIRE(r.conv->reset(r.state).ok());
  r.memory.data()[8] ^= 0x40U;
  r.expect_refusal(r.b.buffers(), r.state, status_code::invalid_argument, "never reset");
  REQUIRE(r.conv->reset(r.state).ok());
  CHECK(r.conv->finish(r.b.buffers(), r.state).steps() == 0);
  r.expect_refusal(r.b.buffers(), r.state, status_code::invalid_argument, "has finished");
}

TEST_CASE("a push with bad buffers changes nothing", "[float_and_int8]") {
  const rig r;
  REQUIRE(r.conv->reset(r.state).ok());
  const auto expect = [&](auto change, status_code code, const char* word) {
    run_buffers with = r.b.buffers();
    change(with);
    r.expect_refusal(with, r.state, code, word);
  };
  expect([](run_buffers& with) { --with.input.size; }, status_code::invalid_argument,
         "whole number of steps");
  expect([](run_buffers& with) { with.input.size += 4; }, status_code::invalid_argument,
         "more steps");
  expect([](run_buffers& with) { with.input.data = nullptr; }, status_code::null_buffer, "input");
  expect([](run_buffers& with) { --with.output.size; }, status_code::short_buffer, "output");
  expect([](run_buffers& with) { with.residual = {with.output.data, 1}; },
         status_code::short_buffer, "residual");
  expect([&](run_buffers& with) { with.input.data = r.memory.data(); },
         status_code::overlapping_buffers, "state");
  expect(
      [&](run_buffers& with) {
        with.output.data = r.memory.data();
        with.input.size = 4;
      },
      status_code::overlapping_buffers, "state");
  r.expect_refusal(r.b.buffers(), {r.memory.data(), r.memory.size() - 1}, status_code::short_buffer,
                   "state");
  r.expect_refusal(r.b.buffers(), {}, status_code::null_buffer, "state");
}

TEST_CASE("a signal too short to reflect is refused at its end", "[float_and_int8]") {
  const rig r;
  const auto conv = r.s.make_stream(r.p.layer().pad_mode(convkit::reflect), {});
  const bench b(r.s, r.p, uniform_sample(r.p, 1, 1), conv->facts());
  REQUIRE(conv->pack(b.weights(), b.bias(), {}, b.packed_target()).ok());
  REQUIRE(conv->reset(r.state).ok());
  run_buffers with = b.buffers();
  with.input.size = 16;
  CHECK(conv->push(with, r.state).steps() == 0);
  expect_status(conv->finish(with, r.state), status_code::invalid_layer, "too short");
}

TEST_CASE("causal padding replaces that of the time axis alone, in any order of calls",
          "[float_and_int8]") {
  const subject& s = subject_named("int8 automatic");
  dice d("causal");
  problem image = square_problem(7, 3, 4, 3, 1);
  image.y = {7, 3, 1, 2, 4, 0};
  problem sideways = image;
  std::swap(sideways.x, sideways.y);
  const problem samples = audio({20, 4, 2, 3, 9, 0});
  const std::pair<problem, convkit::layer> cases[] = {
      {image, image.layer().pad_causal().pad_same()},
      {image, image.layer().pad(9, 1, 9, 1).pad_causal()},
      {sideways, sideways.layer().pad_causal().pad(1, 0, 1, 5).time_axis(convkit::along_width)},
      {samples, samples.layer().pad(0, 0, 0, 0).pad_causal()}};
  for (const auto& [p, causal] : cases) {
    const sample v = random_sample(d, s, p);
    CHECK(outputs_of(s, p, v, causal) == outputs_of(s, p, v));
  }
}
