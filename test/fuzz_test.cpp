// The fuzzer's draws, from fixed seeds.
#include "fuzz/draw.hpp"
#include "support/catch.hpp"

TEST_CASE("each draw is refused cleanly or matches the oracle") {
  for (int seed = 0; seed < 3000; ++seed) {
    test::dice d(std::to_string(seed));
    INFO("seed " << seed);
    REQUIRE(test::fault_of_draw(d) == test::no_fault);
  }
}
