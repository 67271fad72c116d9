#include "erase.hpp"

std::vector<test::subject> test::int16_subjects() {
  using namespace convkit;
  std::vector<subject> all;
  enrol<std::int16_t, std::int16_t, automatic, reference, gemm, direct<3, 1>, depthwise<3, 1>,
        depthwise<3, 2>>(all, "int16");
  return all;
}
