// A quick sample of bench/accuracy/: the float error bound, where it is hardest to keep.
#include "support/accuracy.hpp"

#include "support/catch.hpp"
#include "support/trial.hpp"

using namespace test;

namespace {

// Every float policy and engine that takes the problem without fast_math, but for the named tiles
// whose bound is wider.
std::vector<subject> bound_by_default(const problem& p) {
  std::vector<subject> takers;
  for (const subject& s : float_subjects()) {
    const bool is_wider =
        s.name == "float winograd<6,6,3,3>" || s.name == "float winograd<4,4,5,5>";
    if (!is_wider && s.make(p.layer(), {})->facts().verdict.ok()) takers.push_back(s);
  }
  return takers;
}

void expect_within(double bound, const std::vector<subject>& subjects, const problem& p,
                   unsigned seed) {
  const std::vector<double> errors = worst_errors(subjects, p, seed);
  REQUIRE_FALSE(errors.empty());
  for (std::size_t i = 0; i < errors.size(); ++i) {
    INFO(subjects[i].name << " on " << p.describe());
    CHECK(errors[i] <= bound);
  }
}

}  // namespace

TEST_CASE("the largest default tiles keep the bound on 128 channels") {
  expect_within(1e-5, {subject_named("float automatic"), subject_named("float winograd<5,5,3,3>")},
                square_problem(120, 128, 128, 3, 1), 17);
}

// The worst of 10^5 outputs is little more than half the worst of 10^8.
TEST_CASE("every tile leaves room for the tail of its error") {
  for (const int kernel : {3, 5}) {
    for (const int channels : {32, 128}) {
      const problem p = square_problem(40, channels, 64, kernel, kernel / 2);
      std::vector<subject> tiles = bound_by_default(p);
      const auto is_plain = [](const subject& s) { return s.name.find("winograd") == s.name.npos; };
      tiles.erase(std::remove_if(tiles.begin(), tiles.end(), is_plain), tiles.end());
      expect_within(6e-6, tiles, p, 1);
    }
  }
}

// One running sum of these 526,848 terms would be off by 4e-6 on average, and often by the bound.
TEST_CASE("plain sums keep the bound however many taps they have") {
  problem p = square_problem(13, 512, 8, 7);
  p.y.stride = p.x.stride = 2;
  p.z = {21, 21};
  for (const char* name : {"float direct<7,2>", "float gemm"})
    CHECK(failure_of(subject_named(name), p) == no_fault);
}
