#include "subject.hpp"

#include <stdexcept>

namespace test {

const std::vector<subject>& all_subjects() {
  static const std::vector<subject> all = enrolled_subjects();
  return all;
}

const subject& subject_named(const std::string& name) {
  for (const subject& s : all_subjects()) {
    if (s.name == name) return s;
  }
  throw std::invalid_argument("there is no subject named " + name);
}

}  // namespace test
