// Every policy and engine against the oracle, on seeded random layers.
#include <string>

#include "support/catch.hpp"
#include "support/trial.hpp"

namespace {

using namespace test;

void try_all(const std::string& family, const std::vector<subject>& subjects) {
  if (is_borrowed(family)) {
    skip("another variant tests this code");
    return;
  }
  for (const subject& s : subjects) {
    dice d(s.name);
    const int wanted = s.wanted.stride == 0 ? 2 * rounds() : rounds();
    int passed = 0;
    for (int attempt = 0; attempt < 50 * wanted && passed < wanted; ++attempt) {
      const problem p = random_problem_for(d, s, attempt % 16 == 15 ? 3e6 : 2e5);
      const budget limits = random_budget(d);
      const auto packed_at = d.one_in(8) ? std::optional{random_other_size(d, p)} : std::nullopt;
      const auto first = s.make(p.layer_at(packed_at.value_or(p.size())), limits.options());
      if (may_refuse(s, p, limits, first->facts().verdict)) continue;
      const verdict v = trial(s, p, random_sample(d, s, p), limits, d, packed_at);
      // A resized plan is tied to its packed weights, so even `automatic` may outgrow a budget.
      const bool is_outgrown =
          limits.max_workspace && v.refusal.code() == convkit::status_code::over_budget;
      if (packed_at && (is_outgrown || may_refuse(s, p, limits, v.refusal))) continue;
      INFO(s.name << " on " << p.describe() << ": " << v.refusal.message());
      REQUIRE(v.refusal.ok());
      REQUIRE(v.fault == no_fault);
      ++passed;
    }
    INFO(s.name);
    REQUIRE(passed == wanted);
  }
}

}  // namespace

TEST_CASE("float policies match the oracle", "[random_float]") {
  try_all("float", float_subjects());
}
TEST_CASE("half policies match the oracle", "[random_half]") { try_all("half", half_subjects()); }
TEST_CASE("integer policies match the oracle exactly", "[random_integer]") {
  try_all("integer", integer_subjects());
}
TEST_CASE("bfloat16 policies match the oracle", "[random_bfloat]") {
  try_all("bfloat", bfloat_subjects());
}
TEST_CASE("uint8 policies match the oracle exactly", "[random_unsigned]") {
  try_all("unsigned", unsigned_subjects());
}
TEST_CASE("16x8 policies match the oracle", "[random_wide]") { try_all("wide", wide_subjects()); }
