#include "erase.hpp"

std::vector<test::subject> test::float_subjects() {
  using namespace convkit;
  std::vector<subject> all;
  enrol_with_engines<
      float, automatic, reference, gemm, one_of<winograd<4, 4, 3, 3>, depthwise<3, 1>, gemm>,
      direct<1, 1>, direct<1, 2>, direct<2, 1>, direct<3, 1>, direct<3, 2>, direct<3, 3>,
      direct<4, 1>, direct<5, 1>, direct<7, 2>, depthwise<3, 1>, depthwise<3, 2>, depthwise<3, 3>,
      depthwise<4, 2>, depthwise<5, 1>, depthwise<5, 2>, depthwise<7, 1>, winograd<2, 2, 3, 3>,
      winograd<4, 4, 3, 3>, winograd<5, 5, 3, 3>, winograd<6, 6, 3, 3>, winograd<2, 2, 5, 5>,
      winograd<4, 4, 5, 5>, winograd<1, 6, 1, 3>, winograd<6, 1, 3, 1>, winograd<1, 4, 1, 5>,
      winograd<4, 1, 5, 1>, winograd<1, 2, 1, 7>, winograd<2, 1, 7, 1>, winograd<1, 1, 1, 1>,
      winograd<2, 1, 2, 2>, winograd<1, 5, 3, 4>, winograd<3, 2, 1, 1>, winograd<1, 4, 1, 7>>(
      all, "float", engines_of<float>{});
  return all;
}
