// The activations' accuracy, and what becomes of NaN and infinity.
#include <cmath>
#include <limits>

#include "support/expect.hpp"

using namespace test;

namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinite = std::numeric_limits<double>::infinity();

problem identity(function activation, std::size_t count) {
  problem p;
  p.x.input = static_cast<int>(count);
  p.activation = activation;
  p.a = 0.25F;
  p.b = 1.5F;
  return p;
}

std::vector<double> activated(function activation, const std::vector<double>& values) {
  const problem p = identity(activation, values.size());
  sample v = uniform_sample(p, 0, 1);
  v.input = values;
  return outputs_of(subject_named("float direct<1,1>"), p, v);
}

}  // namespace

TEST_CASE("activations are within their stated error", "[float]") {
  std::vector<double> xs{0, 1e-30F, 100, -100, 1e18F, -1e18F};
  for (int i = -3000; i < 1900; ++i) {
    const double x = static_cast<float>(std::exp2(i / 300.0));
    xs.insert(xs.end(), {x, -x});
  }
  for (int kind = 0; kind < function_count; ++kind) {
    const problem p = identity(static_cast<function>(kind), xs.size());
    const std::vector<double> actual = activated(p.activation, xs);
    double worst = 0;
    for (std::size_t i = 0; i < xs.size(); ++i) {
      if (p.activation == function::sqrt && xs[i] < 0) continue;
      const double exact = activate(p, xs[i]);
      const double size = std::abs(exact) + (p.activation == function::linear ? 1.5 : 1e-30);
      const double error = std::abs(actual[i] - exact) / size;
      worst = error <= worst ? worst : std::isnan(error) ? infinite : error;
    }
    INFO("activation " << kind);
    // Fast math may merge the two halves of ln(2), which costs far from zero.
    CHECK(worst <= (assumes_finite_math() ? 1e-5 : activation_error(p)));
  }
}

TEST_CASE("16x8 activations are within a step over the whole range", "[int16]") {
  const subject& s = subject_named("int16 gemm");
  for (int kind = 0; kind < function_count; ++kind) {
    const problem p = identity(static_cast<function>(kind), 65535 / 15 + 1);
    sample v = uniform_sample(p, 0, 1);
    for (std::size_t i = 0; i < v.input.size(); ++i)
      v.input[i] = 15 * static_cast<double>(i) - 32768;
    v.input_steps.scale = v.preactivation_steps.scale = 0x1p-12F;
    for (const float scale : {0x1p-15F, 0.0003F}) {
      v.output_steps.scale = scale;
      expect_right(s, p, v);
    }
  }
}

TEST_CASE("a NaN stays a NaN through every activation", "[float]") {
  if (assumes_finite_math()) {
    test::skip("-ffast-math gives NaN no meaning");
    return;
  }
  for (int kind = 0; kind < function_count; ++kind) {
    INFO("activation " << kind);
    CHECK(std::isnan(activated(static_cast<function>(kind), {1, not_a_number})[1]));
  }
  CHECK(std::isnan(activated(function::sqrt, {-1})[0]));
  CHECK(activated(function::logistic, {-infinite, infinite}) == std::vector<double>{0, 1});
  CHECK(activated(function::tanh, {-infinite, infinite}) == std::vector<double>{-1, 1});
  CHECK(activated(function::relu6, {-infinite, infinite}) == std::vector<double>{0, 6});
  CHECK(activated(function::hard_sigmoid, {-infinite, infinite}) == std::vector<double>{0, 1});
  CHECK(activated(function::elu, {-infinite, infinite}) == std::vector<double>{-0.25, infinite});
}

TEST_CASE("a NaN reaches the windows that hold it, and at most their Winograd tiles", "[float]") {
  if (assumes_finite_math()) {
    test::skip("-ffast-math gives NaN no meaning");
    return;
  }
  const problem p = square_problem(16, 5, 3, 3, 1);
  sample v = uniform_sample(p, 1, 1);
  v.input[(5 * 16 + 7) * 5 + 2] = not_a_number;
  for (const auto& [name, tile] : {std::pair{"float direct<3,1>", 1U},
                                   {"float gemm", 1U},
                                   {"float winograd<2,2,3,3>", 2U},
                                   {"float winograd<4,4,3,3>", 4U}}) {
    const std::vector<double> outputs = outputs_of(subject_named(name), p, v);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto is_near = [&](std::size_t size) {
        const std::size_t y = i / 3 / 16 / size;
        const std::size_t x = i / 3 % 16 / size;
        return y >= 4 / size && y <= 6 / size && x >= 6 / size && x <= 8 / size;
      };
      INFO(name << " output " << i);
      if (is_near(1) || !is_near(tile)) REQUIRE(std::isnan(outputs[i]) == is_near(1));
    }
  }
}

TEST_CASE("half Winograd stays finite where the direct sum does", "[half]") {
  const problem p = square_problem(8, 4, 4, 3, 1);
  sample v = uniform_sample(p, 60000, 0x1p-9);
  for (std::size_t i = 0; i < v.input.size(); ++i) v.input[i] *= (i / 4 + i / 32) % 2 == 0 ? 1 : -1;
  for (const subject& s : subjects_for(p, "half winograd")) expect_right(s, p, v, {{}, true});
}
