// Names each check as it starts, and prints its first failure.
#pragma once

#include "../../../docs/examples/firmware/board.hpp"

namespace test {

inline int failed_checks = 0;

class report {
 public:
  template <class... Words>
  explicit report(Words... name) {
    board::print(name..., "\n");
  }

  template <class... Words>
  void expect(bool is_right, Words... where) {
    if (is_right || has_failed_) return;
    has_failed_ = true;
    ++failed_checks;
    board::print("  WRONG: ", where..., "\n");
  }

 private:
  bool has_failed_ = false;
};

}  // namespace test
