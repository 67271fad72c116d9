// Every policy and engine against the oracle, on seeded random layers.
#include <cstdlib>
#include <string>

#include "support/catch.hpp"
#include "support/trial.hpp"

namespace {

using namespace test;

// CONVKIT_TEST_ROUNDS makes the search longer or shorter.
int rounds() {
  const char* const text = std::getenv("CONVKIT_TEST_ROUNDS");
  return text == nullptr ? 120 : std::stoi(text);
}

bool may_refuse(const subject& s, const budget& limits, convkit::status refusal) {
  if (!s.is_public && refusal.code() == convkit::status_code::unsupported) return true;
  const bool is_automatic = s.name.find("automatic") != std::string::npos;
  return limits.max_workspace && !is_automatic &&
         refusal.code() == convkit::status_code::over_budget;
}

void try_all(const std::vector<subject>& subjects) {
  for (const subject& s : subjects) {
    dice d(s.name);
    const int wanted = s.wanted.stride == 0 ? 2 * rounds() : rounds();
    int passed = 0;
    for (int attempt = 0; attempt < 50 * wanted && passed < wanted; ++attempt) {
      const problem p = suited_to(s, random_problem(d, s.wanted, attempt % 16 == 15 ? 3e6 : 2e5));
      const budget limits = random_budget(d);
      const convkit::status fit = s.make(p.layer(), limits.options())->facts().verdict;
      if (!fit.ok() && may_refuse(s, limits, fit)) continue;
      const verdict v = trial(s, p, random_sample(d, s, p), limits, d);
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

TEST_CASE("float policies match the oracle", "[random_float]") { try_all(float_subjects()); }
TEST_CASE("half policies match the oracle", "[random_half]") { try_all(half_subjects()); }
TEST_CASE("integer policies match the oracle exactly", "[random_integer]") {
  try_all(integer_subjects());
}
