// Every policy and engine against the oracle, on seeded random layers.
#include "support/catch.hpp"
#include "support/trial.hpp"

using namespace test;

TEST_CASE("every policy and engine matches the oracle on random layers", "[any_type]") {
  for (const subject& s : all_subjects()) {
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
