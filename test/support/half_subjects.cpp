#include "erase.hpp"

std::vector<test::subject> test::half_subjects() {
  using namespace convkit;
  std::vector<subject> all;
  roster<half>(all, "half")
      .add_named<reference, gemm, direct<3, 1>, direct<1, 2>, depthwise<3, 1>, depthwise<5, 2>>()
      .add_named<winograd<2, 2, 3, 3>, winograd<4, 4, 3, 3>, winograd<6, 6, 3, 3>,
                 winograd<4, 4, 5, 5>, winograd<1, 6, 1, 3>, winograd<4, 1, 5, 1>>()
      .add_automatic();
  roster<half, float>(all, "half to float").add_named<winograd<4, 4, 3, 3>>();
  return all;
}
