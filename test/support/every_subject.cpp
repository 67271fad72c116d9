// The subjects of a build that tests every type and policy.
#include <utility>

#include "subject.hpp"

std::vector<test::subject> test::enrolled_subjects() {
  std::vector<subject> all;
  for (const auto family : {float_subjects, half_subjects, bfloat16_subjects, int8_subjects,
                            unscaled_subjects, uint8_subjects, int16_subjects}) {
    for (subject& s : family()) all.push_back(std::move(s));
  }
  return all;
}
