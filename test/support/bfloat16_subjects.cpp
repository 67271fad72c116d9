#include "erase.hpp"

std::vector<test::subject> test::bfloat16_subjects() {
  using namespace convkit;
  std::vector<subject> all;
  enrol<bfloat16, bfloat16, one_of<winograd<4, 4, 3, 3>, depthwise<3, 1>, gemm>, gemm, direct<3, 1>,
        depthwise<3, 1>, winograd<4, 4, 3, 3>>(all, "bfloat16");
  enrol<bfloat16, float, gemm>(all, "bfloat16 to float");
  return all;
}
