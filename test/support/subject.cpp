#include "subject.hpp"

#include <cstdlib>
#include <stdexcept>
#include <utility>

namespace test {

namespace {

std::vector<subject> join_subjects(bool with_borrowed) {
  const std::pair<const char*, std::vector<subject> (*)()> families[] = {
      {"float", float_subjects},     {"half", half_subjects},         {"bfloat", bfloat_subjects},
      {"integer", integer_subjects}, {"unsigned", unsigned_subjects}, {"wide", wide_subjects}};
  std::vector<subject> joined;
  for (const auto& [name, make] : families) {
    if (!with_borrowed && is_borrowed(name)) continue;
    for (subject& s : make()) joined.push_back(std::move(s));
  }
  return joined;
}

}  // namespace

bool is_borrowed(const std::string& family) {
  const char* const list = std::getenv("CONVKIT_BORROWED");
  return list != nullptr && (list + std::string(",")).find("," + family + ",") != std::string::npos;
}

const std::vector<subject>& own_subjects() {
  static const std::vector<subject> own = join_subjects(false);
  return own;
}

const std::vector<subject>& all_subjects() {
  static const std::vector<subject> all = join_subjects(true);
  return all;
}

const subject& subject_named(const std::string& name) {
  for (const subject& s : all_subjects()) {
    if (s.name == name) return s;
  }
  throw std::invalid_argument("there is no subject named " + name);
}

}  // namespace test
