// The integers that need no quantization of their outputs: raw sums and fixed point.
#include "erase.hpp"

std::vector<test::subject> test::unscaled_subjects() {
  using namespace convkit;
  std::vector<subject> all;
  enrol<std::int8_t, std::int32_t, gemm, direct<3, 1>, depthwise<3, 1>, winograd<2, 2, 3, 3>>(
      all, "int8 to int32");
  enrol<qs8<4>, qs8<4>, automatic, gemm, direct<3, 1>, depthwise<3, 2>>(all, "qs8<4>");
  enrol<qs8<0>, qs8<0>, direct<3, 1>>(all, "qs8<0>");
  enrol<qs8<5>, qs16<7>, direct<3, 1>, depthwise<3, 3>>(all, "qs8<5> to qs16<7>");
  enrol<qs8<2>, qs16<6>, reference>(all, "qs8<2> to qs16<6>");
  enrol<qs16<10>, qs16<10>, one_of<depthwise<3, 1>, gemm>, gemm, direct<3, 1>, depthwise<3, 1>>(
      all, "qs16<10>");
  return all;
}
