// The number types' conversions, and the helper that makes multipliers.
#include <cmath>
#include <convkit/core/bfloat16.hpp>
#include <convkit/core/fixed_point.hpp>
#include <convkit/core/half.hpp>
#include <convkit/core/quantization.hpp>
#include <cstring>

#include "support/catch.hpp"
#include "support/dice.hpp"

using namespace convkit;

static_assert(half(1.5F).bits() == 0x3e00 && half::from_bits(0xc000) == -2.0F);
static_assert(bfloat16(1.5F).bits() == 0x3fc0 && bfloat16::from_bits(0xc000) == -2.0F);
static_assert(qs8<4>(1.5F).raw() == 24 && static_cast<float>(qs16<8>::from_raw(-384)) == -1.5F);
static_assert(quantize_multiplier(0.25).multiplier == 1 << 30 &&
              quantize_multiplier(0.25).shift == -1);

TEST_CASE("every half converts exactly, and floats round to the nearest even one") {
  const auto exact = [](int bits) {
    return static_cast<float>(bits < 0x400 ? std::ldexp(bits, -24)
                                           : std::ldexp(0x400 + bits % 0x400, bits / 0x400 - 25));
  };
  int wrong = 0;
  for (int bits = 0; bits < 0x7c00; ++bits) {
    const float middle = (exact(bits) + exact(bits + 1)) / 2;
    const bool is_right = half::from_bits(static_cast<std::uint16_t>(bits)) == exact(bits) &&
                          half(-exact(bits)).bits() == (bits | 0x8000) &&
                          half(middle).bits() == bits + bits % 2 &&
                          half(std::nextafter(middle, 0.0F)).bits() == bits &&
                          half(std::nextafter(middle, INFINITY)).bits() == bits + 1;
    wrong += is_right ? 0 : 1;
  }
  CHECK(wrong == 0);
  CHECK(half(1e9F) == INFINITY);
  CHECK(half(-INFINITY) == -INFINITY);
  CHECK(std::isnan(static_cast<float>(half(NAN))));
}

TEST_CASE("every bfloat16 converts exactly, and floats round to the nearest even one") {
  const auto exact = [](int bits) {
    return bits < 0x80 ? std::ldexp(bits, -133) : std::ldexp(0x80 + bits % 0x80, bits / 0x80 - 134);
  };
  int wrong = 0;
  for (int bits = 0; bits < 0x7f80; ++bits) {
    const auto value = static_cast<float>(exact(bits));
    const auto middle = static_cast<float>((exact(bits) + exact(bits + 1)) / 2);
    const bool is_right = bfloat16::from_bits(static_cast<std::uint16_t>(bits)) == value &&
                          bfloat16(-value).bits() == (bits | 0x8000) &&
                          bfloat16(middle).bits() == bits + bits % 2 &&
                          bfloat16(std::nextafter(middle, 0.0F)).bits() == bits &&
                          bfloat16(std::nextafter(middle, INFINITY)).bits() == bits + 1;
    wrong += is_right ? 0 : 1;
  }
  CHECK(wrong == 0);
  CHECK(bfloat16(-INFINITY) == -INFINITY);
}

TEST_CASE("no NaN rounds to a bfloat16 infinity or zero") {
  for (const std::uint32_t bits : {0x7f800001U, 0x7fc00000U, 0x7fffffffU, 0xffffffffU}) {
    float value = 0;
    std::memcpy(&value, &bits, sizeof value);
    CHECK(std::isnan(static_cast<float>(bfloat16(value))));
  }
}

TEST_CASE("fixed point rounds ties up and saturates") {
  CHECK(qs8<1>(0.25F).raw() == 1);
  CHECK(qs8<1>(-0.25F).raw() == 0);
  CHECK(qs8<1>(-0.26F).raw() == -1);
  CHECK(qs8<7>(1.0F).raw() == 127);
  CHECK(qs16<0>(-INFINITY).raw() == -32768);
  CHECK(qs16<15>(NAN).raw() == 0);
}

TEST_CASE("quantize_multiplier agrees with frexp") {
  test::dice d("multiplier");
  for (int round = 0; round < 2000; ++round) {
    const double ratio = std::exp2(30 * d.real());
    int exponent = 0;
    const double fraction = std::frexp(ratio, &exponent);
    REQUIRE(quantize_multiplier(ratio).multiplier == std::llround(std::ldexp(fraction, 31)));
    REQUIRE(quantize_multiplier(ratio).shift == exponent);
  }
  CHECK(quantize_multiplier(1 - 1e-12).multiplier == 1 << 30);
  CHECK(quantize_multiplier(1 - 1e-12).shift == 1);
  CHECK(quantize_multiplier(0x1p-32).shift == -31);
  CHECK(quantize_multiplier(0x1p-33).multiplier == 0);
  CHECK(quantize_multiplier(0).multiplier == 0);
  CHECK(quantize_multiplier(-1).multiplier < 0);
  CHECK(quantize_multiplier(INFINITY).multiplier < 0);
}
