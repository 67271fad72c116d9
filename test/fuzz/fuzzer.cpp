// The libFuzzer target. The input's bytes decide the draw.
#include <cstdio>
#include <cstdlib>

#include "draw.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t count) {
  test::dice d("", {bytes, count});
  test::tally ran;
  const std::string fault = test::fault_of_draw(d, ran);
  if (fault.empty()) return 0;
  std::fprintf(stderr, "%s\n", fault.c_str());
  std::abort();
}
