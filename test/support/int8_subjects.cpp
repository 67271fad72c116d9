#include "erase.hpp"

std::vector<test::subject> test::int8_subjects() {
  using namespace convkit;
  std::vector<subject> all;
  enrol_with_engines<std::int8_t, automatic, reference, gemm, compact, direct<1, 1>, direct<3, 1>,
                     direct<3, 2>, direct<5, 3>, depthwise<3, 1>, depthwise<3, 2>, depthwise<5, 1>,
                     winograd<2, 2, 3, 3>>(all, "int8", engines_of<std::int8_t>{});
  return all;
}
