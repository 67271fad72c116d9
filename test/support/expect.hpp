// Checks that several test files share.
#pragma once

#include <string>

#include "catch.hpp"
#include "trial.hpp"

namespace test {

inline void expect_status(convkit::status result, convkit::status_code code,
                          const std::string& word) {
  INFO(result.message() << ", expecting " << word);
  CHECK(result.code() == code);
  CHECK(std::string(result.message()).find(word) != std::string::npos);
}

// The plan has no sizes, and each of its calls gives the same refusal.
inline void expect_refused(const subject& s, const convkit::layer& bad, convkit::status_code code,
                           const std::string& word, const convkit::options& limits = {}) {
  const auto conv = s.make(bad, limits);
  const plan_facts facts = conv->facts();
  INFO(s.name);
  expect_status(facts.verdict, code, word);
  CHECK(facts.packed_bytes + facts.workspace_bytes + facts.parts + facts.input_size +
            facts.output_shape.size() ==
        0);
  CHECK(conv->pack({}, {}, {}, {}).message() == facts.verdict.message());
  CHECK(conv->run({}).message() == facts.verdict.message());
  CHECK(conv->run_part(0, 0, {}).message() == facts.verdict.message());
}

// What `pack` says. It must write if and only if it succeeds.
inline convkit::status packing(const subject& s, const problem& p, const sample& v,
                               const convkit::quantization& q) {
  const auto conv = s.make(p.layer(), {});
  const bench b(s, p, v, conv->facts());
  const convkit::status result = conv->pack(b.weights(), b.bias(), q, b.packed_target());
  CHECK(b.packed.is_untouched() != result.ok());
  return result;
}

inline void expect_right(const subject& s, const problem& p, const sample& v,
                         const budget& limits = {}) {
  dice d(s.name);
  const verdict result = trial(s, p, v, limits, d);
  INFO(s.name << ": " << result.refusal.message());
  CHECK(result.refusal.ok());
  CHECK(result.fault == no_fault);
}

// On every public policy and type that takes the problem, in both layouts.
inline void check_everywhere(problem p) {
  for (const bool planar : {false, true}) {
    p.planar = planar;
    for (const subject& s : subjects_for(p)) CHECK(failure_of(s, p) == no_fault);
  }
}

}  // namespace test
