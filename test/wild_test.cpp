// Under `automatic`, a NaN, an infinity or a huge value reaches only the windows that hold it.
#include <algorithm>
#include <cmath>

#include "support/expect.hpp"

using namespace test;

namespace {

problem image_of_72_channels(int kernel_height, int kernel_width, int dilation, bool planar) {
  problem p = square_problem(1, 72, 32, 1);
  const auto axis = [&](int size, int kernel) {
    const int pad = kernel / 2 * dilation;
    return dimension{size, kernel, 1, dilation, pad, pad};
  };
  p.y = axis(15, kernel_height);
  p.x = axis(31, kernel_width);
  p.planar = planar;
  return p;
}

bool is_screened_4x4(const subject& s) {
  return s.input.bytes == 4 && s.screens() && s.is("winograd<4,4,3,3>");
}

}  // namespace

TEST_CASE("a wild value in one pixel leaves the other outputs of automatic's tiles alone",
          "[float_and_int8][large]") {
  const subject& s = subject_named("float automatic");
  for (const problem& p :
       {image_of_72_channels(3, 3, 1, false), image_of_72_channels(5, 5, 1, false),
        image_of_72_channels(1, 7, 1, false), image_of_72_channels(3, 3, 2, false),
        image_of_72_channels(3, 3, 1, true)}) {
    INFO(p.describe());
    REQUIRE(s.make(p.layer(), budget{}.options())->facts().name.rfind("winograd", 0) == 0);
    dice d(p.describe());
    sample v = random_sample(d, s, p);
    v.wild = {static_cast<std::size_t>((7 * 31 + 13) * 72 + d.between(0, 71))};
    v.input[v.wild[0]] = assumes_finite_math() ? 1e7 : d.pick<double>({1e7, 1e20, INFINITY, NAN});
    expect_right(s, p, v);
  }
}

TEST_CASE("every tile of automatic keeps wild values to their windows, on random layers",
          "[float]") {
  for (const subject& s : all_subjects()) {
    if (!s.screens()) continue;
    dice d("wild " + s.name);
    const int wanted = rounds() / 3;
    int passed = 0;
    for (int attempt = 0; attempt < 50 * wanted && passed < wanted; ++attempt) {
      problem p = random_problem_for(d, s, attempt % 16 == 15 ? 3e6 : 2e5);
      if (!p.has_clamp()) p.activation = function::none;
      budget limits = random_budget(d);
      limits.fast_math = false;
      if (may_refuse(s, p, limits, s.make(p.layer(), limits.options())->facts().verdict)) continue;
      sample v = random_sample(d, s, p);
      add_wild_values(d, s, p, v);
      const verdict result = trial(s, p, v, limits, d);
      INFO(result.refusal.message() << ", with " << v.wild.size() << " of " << v.input[v.wild[0]]);
      REQUIRE(result.refusal.ok());
      REQUIRE(result.fault == no_fault);
      ++passed;
    }
    const bool needs_fast_math = s.is("winograd<6,6,3,3>") || s.is("winograd<4,4,5,5>");
    INFO(s.name);
    CHECK(passed == (needs_fast_math ? 0 : wanted));
  }
}

TEST_CASE("dense and sparse data, and regions of zeros, get the bits of the named tile",
          "[float]") {
  const problem p = square_problem(24, 16, 8, 3, 1);
  const subject& named = subject_named("float winograd<4,4,3,3>");
  const std::vector<subject>& all = all_subjects();
  const auto screened = std::find_if(all.begin(), all.end(), is_screened_4x4);
  REQUIRE(screened != all.end());
  for (const auto& [threshold, columns] :
       {std::pair{-1.0, 24U}, {0.0, 24U}, {0.8, 24U}, {0.0, 10U}}) {
    dice d("ordinary");
    sample v = random_sample(d, named, p);
    for (std::size_t i = 0; i < v.input.size(); ++i) {
      if (v.input[i] < threshold || i / 16 % 24 >= columns) v.input[i] = 0;
    }
    INFO("above " << threshold << " in " << columns << " columns");
    CHECK((outputs_of(*screened, p, v) == outputs_of(named, p, v)));
  }
}

TEST_CASE("only a tile that screens its inputs keeps a plain copy of the weights",
          "[float_and_int8]") {
  const problem p = square_problem(28, 64, 64, 3, 1);
  const subject& named = subject_named("float winograd<4,4,3,3>");
  const std::size_t transformed = named.make(p.layer(), {})->facts().packed_bytes;
  for (const subject& s : all_subjects()) {
    if (!is_screened_4x4(s)) continue;
    CHECK(s.make(p.layer(), budget{{}, true}.options())->facts().packed_bytes == transformed);
    CHECK(s.make(p.layer(), budget{}.options())->facts().packed_bytes ==
          transformed + p.weight_count() * sizeof(float));
  }
}

TEST_CASE("large values in one group do not hide a wild one in another", "[float]") {
  problem p = image_of_72_channels(3, 3, 1, false);
  p.groups = 2;
  const subject& s = subject_named("float automatic");
  REQUIRE(s.make(p.layer(), budget{}.options())->facts().name.rfind("winograd", 0) == 0);
  dice d("groups");
  sample v = random_sample(d, s, p);
  for (std::size_t i = 0; i < v.input.size(); i += 72) v.wild.push_back(i);
  v.wild.push_back((7 * 31 + 13) * 72 + 71);
  for (const std::size_t i : v.wild) v.input[i] = 1e7;
  expect_right(s, p, v);
}
