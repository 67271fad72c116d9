#include "subject.hpp"

#include <stdexcept>

namespace test {

const std::vector<subject>& all_subjects() {
  static const std::vector<subject> all = [] {
    std::vector<subject> joined;
    for (const auto& some : {float_subjects(), half_subjects(), bfloat_subjects(),
                             integer_subjects(), unsigned_subjects(), wide_subjects()}) {
      joined.insert(joined.end(), some.begin(), some.end());
    }
    return joined;
  }();
  return all;
}

const subject& subject_named(const std::string& name) {
  for (const subject& s : all_subjects()) {
    if (s.name == name) return s;
  }
  throw std::invalid_argument("there is no subject named " + name);
}

}  // namespace test
