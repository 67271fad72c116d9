#include "erase.hpp"

std::vector<test::subject> test::integer_subjects() {
  using namespace convkit;
  std::vector<subject> all;
  roster<std::int8_t>(all, "int8")
      .add_named<reference, gemm, direct<1, 1>, direct<3, 1>, direct<3, 2>, direct<5, 3>>()
      .add_named<depthwise<3, 1>, depthwise<3, 2>, depthwise<5, 1>, winograd<2, 2, 3, 3>>()
      .add_automatic()
      .add_engines();
  roster<std::int8_t, std::int32_t>(all, "int8 to int32")
      .add_named<gemm, direct<3, 1>, depthwise<3, 1>, winograd<2, 2, 3, 3>>();
  roster<qs8<4>>(all, "qs8<4>").add_named<gemm, direct<3, 1>, depthwise<3, 2>>().add_automatic();
  roster<qs8<0>>(all, "qs8<0>").add_named<direct<3, 1>>();
  roster<qs8<7>>(all, "qs8<7>").add_named<direct<1, 1>>();
  roster<qs8<5>, qs16<7>>(all, "qs8<5> to qs16<7>").add_named<direct<3, 1>, depthwise<3, 1>>();
  roster<qs8<2>, qs16<6>>(all, "qs8<2> to qs16<6>").add_named<direct<1, 1>>();
  roster<qs16<10>>(all, "qs16<10>")
      .add_named<gemm, direct<3, 1>, depthwise<3, 1>>()
      .add_automatic();
  return all;
}
