// Every bad buffer gets a status that names it, and nothing is written.
#include <cstring>

#include "support/catch.hpp"
#include "support/trial.hpp"

using namespace test;
using convkit::status_code;

namespace {

// A quantised output gets a residual, since it takes one only if `pack` was told.
sample sample_for(dice& d, const subject& s, const problem& p) {
  sample values = random_sample(d, s, p);
  if (s.has_quantized_output()) add_residual(d, s, p, values);
  return values;
}

// One policy on one layer, packed and ready to run.
struct setup {
  const subject& s;
  problem p;
  dice d;
  sample values;
  std::unique_ptr<plan> conv;
  bench b;

  setup(const subject& of, const problem& shape)
      : s(of),
        p(suited_to(s, shape)),
        d(s.name),
        values(sample_for(d, s, p)),
        conv(s.make(p.layer(), convkit::options{}.workers(2))),
        b(s, p, values, conv->facts()) {}

  [[nodiscard]] convkit::status pack() const {
    return pack(b.weights(), b.bias(), b.packed_target());
  }
  [[nodiscard]] convkit::status pack(array weights, array bias, convkit::packed_weights to) const {
    return conv->pack(weights, bias, values.quantization(), to);
  }

  template <class Spoil>
  void expect(status_code code, const std::string& word, Spoil spoil) const {
    run_buffers with = b.buffers();
    spoil(with);
    for (const convkit::status result : {conv->run(with), conv->run_part(0, 0, with)}) {
      INFO(s.name << ": " << result.message());
      CHECK(result.code() == code);
      CHECK(std::string(result.message()).find(word) != std::string::npos);
    }
    CHECK((b.output.is_untouched() && b.scratch.is_untouched()));
  }
};

void* shifted(void* pointer, std::ptrdiff_t bytes) { return static_cast<char*>(pointer) + bytes; }

problem small() { return square_problem(6, 4, 4, 3, 1); }

}  // namespace

TEST_CASE("run refuses short and null buffers", "[float_and_int8]") {
  for (const subject& s : subjects_for(small())) {
    const setup t(s, small());
    t.expect(status_code::not_packed, "packed", [](run_buffers& /*with*/) {});
    REQUIRE(t.pack().ok());
    t.expect(status_code::short_buffer, "input", [](run_buffers& with) { --with.input.size; });
    t.expect(status_code::null_buffer, "input",
             [](run_buffers& with) { with.input.data = nullptr; });
    t.expect(status_code::short_buffer, "output", [](run_buffers& with) { --with.output.size; });
    t.expect(status_code::null_buffer, "output",
             [](run_buffers& with) { with.output.data = nullptr; });
    t.expect(status_code::short_buffer, "residual",
             [](run_buffers& with) { with.residual = {with.input.data, with.output.size - 1}; });
    t.expect(status_code::null_buffer, "residual",
             [](run_buffers& with) { with.residual = {nullptr, with.output.size}; });
    t.expect(status_code::short_buffer, "packed",
             [](run_buffers& with) { with.packed = {with.packed.data(), with.packed.size() - 1}; });
    t.expect(status_code::null_buffer, "packed",
             [](run_buffers& with) { with.packed = {nullptr, with.packed.size()}; });
    if (t.b.scratch.size() == 0) continue;
    t.expect(status_code::short_buffer, "workspace", [](run_buffers& with) {
      with.scratch = {with.scratch.data(), with.scratch.size() - 1};
    });
    t.expect(status_code::null_buffer, "workspace",
             [](run_buffers& with) { with.scratch = {nullptr, with.scratch.size()}; });
  }
}

TEST_CASE("run refuses buffers that overlap, even by one element", "[float_and_int8]") {
  for (const subject& s : subjects_for(small())) {
    const setup t(s, small());
    REQUIRE(t.pack().ok());
    const auto in = static_cast<std::ptrdiff_t>(s.input.bytes);
    const auto out = static_cast<std::ptrdiff_t>(s.output.bytes);
    const auto count = static_cast<std::ptrdiff_t>(t.p.output().count());
    for (const std::ptrdiff_t offset : {std::ptrdiff_t{0}, in - count * in, count * out - in}) {
      t.expect(status_code::overlapping_buffers, "input",
               [&](run_buffers& with) { with.input.data = shifted(with.output.data, offset); });
    }
    t.expect(status_code::overlapping_buffers, "packed",
             [](run_buffers& with) { with.packed = {with.output.data, with.packed.size()}; });
    t.expect(status_code::overlapping_buffers, "residual", [&](run_buffers& with) {
      with.residual = {shifted(with.output.data, out), with.output.size};
    });
    if (t.b.scratch.size() == 0) continue;
    for (void* const other : {t.b.input.data(), t.b.output.data(), t.b.packed.data()}) {
      t.expect(status_code::overlapping_buffers, "overlap",
               [&](run_buffers& with) { with.scratch = {other, with.scratch.size()}; });
    }
    t.expect(status_code::overlapping_buffers, "workspace",
             [](run_buffers& with) { with.residual = {with.scratch.data(), with.output.size}; });
  }
}

TEST_CASE("buffers that only touch, in spans that are longer, are fine", "[float_and_int8]") {
  const setup t(subject_named("float direct<3,1>"), small());
  REQUIRE(t.pack().ok());
  std::vector<float> arena(2 * t.p.input().count());
  run_buffers with = t.b.buffers();
  with.input = {arena.data(), arena.size()};
  with.output.data = &arena[arena.size() / 2];
  CHECK(t.conv->run(with).ok());
}

TEST_CASE("pack refuses bad buffers", "[float_and_int8]") {
  for (const subject& s : subjects_for(small())) {
    const setup t(s, small());
    const array weights = t.b.weights();
    const convkit::packed_weights to = t.b.packed_target();
    INFO(s.name);
    CHECK(t.pack({weights.data, weights.size - 1}, {}, to).code() == status_code::short_buffer);
    CHECK(t.pack({nullptr, weights.size}, {}, to).code() == status_code::null_buffer);
    CHECK(t.pack(weights, {weights.data, 3}, to).code() == status_code::short_buffer);
    CHECK(t.pack(weights, {nullptr, 4}, to).code() == status_code::null_buffer);
    CHECK(t.pack(weights, {}, {to.data(), to.size() - 1}).code() == status_code::short_buffer);
    CHECK(t.pack(weights, {}, {nullptr, to.size()}).code() == status_code::null_buffer);
    CHECK(t.pack({shifted(to.data(), 3), weights.size}, {}, to).code() ==
          status_code::overlapping_buffers);
    CHECK(t.pack(weights, {shifted(to.data(), 3), 4}, to).code() ==
          status_code::overlapping_buffers);
    CHECK(t.b.packed.is_untouched());
  }
}

TEST_CASE("run_part refuses a part or a worker that does not exist", "[float_and_int8]") {
  const setup t(subject_named("float gemm"), small());
  REQUIRE(t.pack().ok());
  CHECK(t.conv->run_part(t.conv->facts().parts, 0, t.b.buffers()).code() ==
        status_code::invalid_argument);
  CHECK(t.conv->run_part(0, 2, t.b.buffers()).code() == status_code::invalid_argument);
  CHECK(t.b.output.is_untouched());
}

TEST_CASE("weights packed for another form are refused") {
  const auto refuses = [](const char* packer, const char* runner, const problem& other) {
    const setup first(subject_named(packer), small());
    const setup second(subject_named(runner), other);
    const guarded roomy(first.b.packed.size() + second.b.packed.size());
    REQUIRE(first.pack(first.b.weights(), {}, {roomy.data(), roomy.size()}).ok());
    second.expect(status_code::not_packed, "packed",
                  [&](run_buffers& with) { with.packed = {roomy.data(), roomy.size()}; });
  };
  refuses("float winograd<4,4,3,3>", "float winograd<2,2,3,3>", small());
  refuses("float reference", "float gemm", small());
  refuses("float gemm", "half gemm", small());
  refuses("qs8<4> direct<3,1>", "qs8<0> direct<3,1>", small());
  refuses("int8 gemm", "int8 to int32 gemm", small());
  refuses("int8 gemm", "uint8 gemm", small());
  refuses("int8 gemm", "int16 gemm", small());
  refuses("half gemm", "bfloat16 gemm", small());
  refuses("float gemm", "float gemm", square_problem(6, 4, 5, 3, 1));
  refuses("float gemm", "float gemm", square_problem(6, 5, 4, 3, 1));
  refuses("float gemm", "float gemm", square_problem(6, 4, 4, 2, 1));
  problem transposed = small();
  transposed.transposed = true;
  refuses("float gemm", "float gemm", transposed);
  problem deep = small();
  deep.z = {2, 2};
  refuses("float gemm", "float gemm", deep);
  problem activated = small();
  activated.activation = function::relu;
  refuses("int8 gemm", "int8 gemm", activated);
}

TEST_CASE("packed weights that were moved either work or are refused", "[float_and_int8]") {
  const setup t(subject_named("float winograd<4,4,3,3>"), small());
  REQUIRE(t.pack().ok());
  REQUIRE(t.conv->run(t.b.buffers()).ok());
  const std::vector<double> expected = t.b.outputs();
  int accepted = 0;
  for (std::size_t gap = 0; gap <= 64; ++gap) {
    const guarded moved(t.b.packed.size(), {true, gap});
    std::memcpy(moved.data(), t.b.packed.data(), moved.size());
    run_buffers with = t.b.buffers();
    with.packed = {moved.data(), moved.size()};
    t.b.output.fill();
    const convkit::status result = t.conv->run(with);
    accepted += result.ok() ? 1 : 0;
    CHECK((result.ok() ? t.b.outputs() == expected : result.code() == status_code::not_packed));
  }
  CHECK(accepted == 9);  // Each multiple of eight.
}

TEST_CASE("a named policy's packed weights serve any image size and layout", "[float_and_int8]") {
  for (const int kernel : {1, 3}) {
    for (const int groups : {1, 6}) {
      problem large = square_problem(40, 6, 6, kernel, 1);
      large.groups = groups;
      problem other = large;
      other.y.input = 3;
      other.x = {kernel, kernel, 1, 1, 0, 0};
      other.planar = true;
      for (const subject& s : subjects_for(large)) {
        if (s.is("automatic") || s.is("one_of") || s.is("compact")) continue;
        const setup t(s, other);
        INFO(s.name);
        const auto first = s.make(large.layer(), {});
        REQUIRE(first->facts().packed_bytes == t.b.packed.size());
        REQUIRE(first->pack(t.b.weights(), t.b.bias(), t.values.quantization(), t.b.packed_target())
                    .ok());
        REQUIRE(t.conv->run(t.b.buffers()).ok());
        CHECK(t.b.outputs() == outputs_of(s, other, t.values));
      }
    }
  }
}
