// The fuzzer's draws, from fixed seeds.
#include "fuzz/draw.hpp"
#include "support/catch.hpp"

TEST_CASE("each draw is refused cleanly or matches the oracle", "[float_and_int8]") {
  test::tally ran;
  for (int seed = 0; seed < 3000; ++seed) {
    test::dice d(std::to_string(seed));
    INFO("seed " << seed);
    REQUIRE(test::fault_of_draw(d, ran) == test::no_fault);
  }
  // Refusing every layer would be clean too.
  CHECK(ran.distorted >= 40);
  CHECK(ran.short_of_a_buffer >= 180);
  CHECK(ran.compared >= 450);
}
