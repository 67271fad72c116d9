#include "erase.hpp"

std::vector<test::subject> test::uint8_subjects() {
  using namespace convkit;
  std::vector<subject> all;
  enrol<std::uint8_t, std::uint8_t, automatic, reference, gemm, direct<3, 1>, depthwise<3, 1>,
        depthwise<3, 2>, winograd<2, 2, 3, 3>>(all, "uint8");
  enrol<std::uint8_t, std::int32_t, gemm>(all, "uint8 to int32");
  return all;
}
