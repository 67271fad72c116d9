// `plain_sums` and `weights_in_place`.
#include <cmath>
#include <limits>

#include "support/expect.hpp"

using namespace test;
using convkit::options;

namespace {

budget with(bool budget::* option) {
  budget limits;
  limits.*option = true;
  return limits;
}

problem depthwise(int size, int channels, int kernel) {
  problem p = square_problem(size, channels, channels, kernel, kernel / 2);
  p.groups = channels;
  p.weight_layout = convkit::hwio;
  return p;
}

}  // namespace

TEST_CASE("with plain sums, one infinite pixel reaches only its windows", "[large]") {
  if (assumes_finite_math()) {
    test::skip("-ffast-math gives infinity no meaning");
    return;
  }
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const problem p = square_problem(28, 64, 64, 3, 1);
  sample v = uniform_sample(p, 1, 1);
  v.input[(13 * 28 + 10) * 64 + 5] = infinity;
  for (const char* name :
       {"float automatic", "float one_of", "half automatic", "bfloat16 one_of"}) {
    const std::vector<double> outputs =
        outputs_of(subject_named(name), p, v, p.layer(), with(&budget::plain_sums));
    int wrong = 0;
    for (int i = 0; i < 28 * 28 * 64; ++i) {
      const int y = i / 64 / 28;
      const int x = i / 64 % 28;
      const bool is_near = std::abs(y - 13) <= 1 && std::abs(x - 10) <= 1;
      const double sum = 64 * (y % 27 == 0 ? 2 : 3) * (x % 27 == 0 ? 2 : 3);
      wrong += outputs[static_cast<std::size_t>(i)] == (is_near ? infinity : sum) ? 0 : 1;
    }
    INFO(name);
    CHECK(wrong == 0);
  }
}

TEST_CASE("with plain sums, a spike changes no earlier sample of a causal signal", "[float]") {
  problem p = square_problem(1, 64, 64, 1);
  p.x = {120, 3, 1, 1, 2, 0};
  const subject& s = subject_named("float automatic");
  dice d("spike");
  sample v = random_sample(d, s, p);
  constexpr std::size_t spike = 63 * 64;
  const auto earlier_outputs = [&] {
    std::vector<double> outputs = outputs_of(s, p, v, p.layer(), with(&budget::plain_sums));
    outputs.resize(spike);
    return outputs;
  };
  const std::vector<double> calm = earlier_outputs();
  v.input[spike] = 1e6;
  CHECK((earlier_outputs() == calm));
}

TEST_CASE("Winograd refuses plain sums and weights in place, and the other policies take them",
          "[float_and_int8]") {
  for (const problem& p : {square_problem(6, 5, 7, 3, 1), depthwise(6, 19, 3)}) {
    for (const budget& limits : {with(&budget::plain_sums), with(&budget::weights_in_place)}) {
      for (const subject& s : subjects_for(p)) {
        if (s.is("winograd")) {
          expect_refused(s, p.layer(), convkit::status_code::unsupported, "", limits.options());
        } else {
          CHECK(failure_of(s, p, limits) == no_fault);
        }
      }
    }
  }
}

TEST_CASE("int8 weights in place take 13 bytes for each filter, however narrow the groups") {
  const auto grouped = [](int channels, int filters, int groups) {
    problem p = square_problem(8, channels, filters, 3, 1);
    p.groups = groups;
    return p;
  };
  for (const problem& p :
       {square_problem(8, 64, 64, 3, 1), square_problem(1, 640, 128, 1),
        square_problem(6, 256, 250, 1), square_problem(16, 3, 8, 3, 1), grouped(128, 40, 2),
        grouped(96, 96, 32), grouped(3, 96, 3), depthwise(6, 256, 3), depthwise(6, 75, 7)}) {
    for (const char* name : {"int8 automatic", "int8 compact"}) {
      const subject& s = subject_named(name);
      INFO(name << " on " << p.describe());
      CHECK(s.make(p.layer(), options{}.weights_in_place())->facts().packed_bytes <=
            static_cast<std::size_t>(13 * p.filters + 1024));
      CHECK(failure_of(s, p, with(&budget::weights_in_place)) == no_fault);
    }
  }
}

TEST_CASE("weights packed in place and weights that were copied do not stand for each other",
          "[float_and_int8]") {
  const problem p = square_problem(6, 4, 4, 3, 1);
  const subject& s = subject_named("int8 gemm");
  const sample v = uniform_sample(p, 1, 1);
  for (const bool in_place : {false, true}) {
    const auto packer = s.make(p.layer(), options{}.weights_in_place(in_place));
    const auto runner = s.make(p.layer(), options{}.weights_in_place(!in_place));
    plan_facts roomy = runner->facts();
    roomy.packed_bytes += packer->facts().packed_bytes;
    const bench b(s, p, v, roomy);
    REQUIRE(packer->pack(b.weights(), {}, v.quantization(), b.packed_target()).ok());
    CHECK(runner->run(b.buffers()).code() == convkit::status_code::not_packed);
    CHECK(b.output.is_untouched());
  }
}
