// Padding that holds something other than zeros.
#include "support/expect.hpp"

using namespace test;

namespace {

problem padded(convkit::padding_mode mode, int top, int left, int bottom, int right) {
  problem p = square_problem(5, 4, 4, 3);
  p.pad_mode = mode;
  p.y = {5, 3, 1, 1, top, bottom};
  p.x = {6, 3, 1, 1, left, right};
  return p;
}

void check_dense_and_depthwise(problem p) {
  check_everywhere(p);
  p.groups = p.channels;
  check_everywhere(p);
}

}  // namespace

TEST_CASE("each mode pads as PyTorch does, along any axis", "[float_and_int8]") {
  const std::pair<convkit::padding_mode, std::vector<double>> cases[] = {
      {convkit::zeros, {0, 0, 1, 2, 3, 0, 0}},
      {convkit::reflect, {3, 2, 1, 2, 3, 2, 1}},
      {convkit::replicate, {1, 1, 1, 2, 3, 3, 3}},
      {convkit::circular, {2, 3, 1, 2, 3, 1, 2}}};
  for (const auto& [mode, expected] : cases) {
    for (const auto axis : {&problem::z, &problem::y, &problem::x}) {
      problem p;
      p.pad_mode = mode;
      p.*axis = {3, 1, 1, 1, 2, 2};
      sample v = uniform_sample(p, 0, 1);
      v.input = {1, 2, 3};
      for (const subject& s : subjects_for(p, "float")) {
        if (s.is("winograd")) continue;  // Its transforms may round.
        INFO(s.name << " on " << p.describe());
        CHECK(outputs_of(s, p, v) == expected);
      }
    }
  }
}

TEST_CASE("circular padding on one axis only", "[any_type]") {
  check_dense_and_depthwise(padded(convkit::circular, 1, 0, 1, 0));
  check_dense_and_depthwise(padded(convkit::circular, 0, 2, 0, 2));
}

TEST_CASE("circular padding on one side only", "[any_type]") {
  check_dense_and_depthwise(padded(convkit::circular, 2, 0, 0, 0));
  check_dense_and_depthwise(padded(convkit::circular, 0, 2, 0, 0));
  check_dense_and_depthwise(padded(convkit::circular, 0, 0, 2, 0));
  check_dense_and_depthwise(padded(convkit::circular, 0, 0, 0, 2));
}

TEST_CASE("circular and replicated padding may be several times as wide as the input",
          "[any_type]") {
  for (const auto mode : {convkit::circular, convkit::replicate}) {
    problem p = padded(mode, 3, 7, 4, 5);
    p.y.input = 1;
    p.x.input = 2;
    check_dense_and_depthwise(p);
  }
}

TEST_CASE("reflection may be one less than the input, and is refused beyond that",
          "[float_and_int8]") {
  const problem widest = padded(convkit::reflect, 4, 5, 4, 5);
  check_dense_and_depthwise(widest);
  const convkit::layer good = widest.layer();
  for (const subject& s : subjects_for(widest)) {
    for (const convkit::layer& bad :
         {good.pad(5, 0, 0, 0), good.pad(0, 6, 0, 0), good.pad(0, 0, 5, 0), good.pad(0, 0, 0, 6),
          good.pad(1, 0, 0, 0, 0, 0), good.input(1, 1, 6, 4).pad_same()}) {
      expect_refused(s, bad, convkit::status_code::invalid_layer, "reflect");
    }
  }
}

TEST_CASE("an unknown padding mode is refused", "[float_and_int8]") {
  const convkit::layer bad =
      square_problem(5, 4, 4, 3).layer().pad_mode(static_cast<convkit::padding_mode>(7));
  expect_refused(subject_named("float automatic"), bad, convkit::status_code::invalid_layer, "");
}
