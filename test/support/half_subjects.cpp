#include "erase.hpp"

std::vector<test::subject> test::half_subjects() {
  using namespace convkit;
  std::vector<subject> all;
  enrol<half, half, automatic, reference, gemm, direct<3, 1>, direct<1, 2>, depthwise<3, 1>,
        depthwise<5, 2>, winograd<2, 2, 3, 3>, winograd<4, 4, 3, 3>, winograd<6, 6, 3, 3>,
        winograd<4, 4, 5, 5>, winograd<1, 6, 1, 3>, winograd<4, 1, 5, 1>>(all, "half");
  enrol<half, float, winograd<4, 4, 3, 3>>(all, "half to float");
  return all;
}
