// 3-D layers.
#include "support/expect.hpp"

using namespace test;
using convkit::status_code;

namespace {

problem cube(int size, int channels, int filters, int kernel, int pad = 0) {
  problem p = square_problem(size, channels, filters, kernel, pad);
  p.z = p.y;
  return p;
}

}  // namespace

TEST_CASE("3x3x3 layers, dense and depthwise, ordinary and transposed") {
  for (const bool transposed : {false, true}) {
    for (const int groups : {1, 5}) {
      problem p = cube(4, 5, 5, 3, 1);
      p.batch = 2;
      p.groups = groups;
      p.transposed = transposed;
      check_everywhere(p);
    }
  }
}

TEST_CASE("output slices that read only padding hold the bias", "[any_type]") {
  problem p = cube(3, 3, 4, 3, 1);
  p.z = {2, 2, 2, 1, 5, 5};
  check_everywhere(p);
}

TEST_CASE("a 2-D builder resets the depth's value", "[float_and_int8]") {
  const convkit::layer deep = convkit::layer{}
                                  .input(1, 9, 8, 8, 4)
                                  .filters(4, 3, 3, 3)
                                  .stride(2, 1, 1)
                                  .dilation(2, 1, 1)
                                  .pad(1, 0, 0, 1, 0, 0);
  const auto depth_of = [](const convkit::layer& l) {
    return subject_named("float gemm").make(l, {})->facts().output_depth;
  };
  CHECK(depth_of(deep) == 4);
  CHECK(depth_of(deep.filters(4, 3, 3)) == 6);
  CHECK(depth_of(deep.filters(4, 3, 3).input(1, 8, 8, 4)) == 2);
  CHECK(depth_of(deep.stride(1, 1)) == 7);
  CHECK(depth_of(deep.dilation(1, 1)) == 5);
  CHECK(depth_of(deep.pad(0, 0, 0, 0)) == 3);
  CHECK(depth_of(deep.transposed().output_padding(1, 0, 0)) == 20);
  CHECK(depth_of(deep.transposed().output_padding(1, 0, 0).output_padding(0, 0)) == 19);
}

TEST_CASE("Winograd takes kernels up to 8 deep, and the plain policies any", "[float_and_int8]") {
  problem p = cube(4, 3, 3, 3);
  p.groups = 3;
  p.z = {10, 8, 1, 1, 0, 0};
  check_everywhere(p);
  p.z.kernel = 9;
  for (const subject& s : subjects_for(p)) {
    if (s.is("winograd")) {
      expect_refused(s, p.layer(), status_code::unsupported, "");
    } else {
      CHECK(failure_of(s, p) == no_fault);
    }
  }
}

TEST_CASE("an invalid depth is refused with its cause", "[float_and_int8]") {
  const convkit::layer good = cube(4, 4, 4, 3).layer();
  const std::pair<convkit::layer, const char*> cases[] = {
      {good.input(1, 0, 4, 4, 4), "depth"},
      {good.filters(4, 0, 3, 3), "kernel"},
      {good.filters(4, 5, 3, 3), "larger than the padded input"},
      {good.stride(0, 1, 1), "stride"},
      {good.dilation(0, 1, 1), "dilation"},
      {good.pad(0, 0, 0, -1, 0, 0), "padding"},
      {good.input_pitch(0, 0, 4 * 4 * 4 * 4 - 1), "plane pitch"},
      {good.layout(convkit::nchw).output_pitch(0, 0, 2 * 2 * 2 - 1), "plane pitch"}};
  for (const subject& s : subjects_for(cube(4, 4, 4, 3))) {
    for (const auto& [bad, word] : cases) expect_refused(s, bad, status_code::invalid_layer, word);
    for (const convkit::layer& huge :
         {good.input(1, INT64_MAX, 4, 4, 4), good.input(1, 1 << 20, 1 << 20, 1 << 20, 4)}) {
      expect_refused(s, huge, status_code::size_overflow, "overflows");
    }
  }
}
