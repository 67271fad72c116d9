// Tensors of more than 2^31 elements. Their pages are mapped but, for the most part, never touched.
#include <sys/mman.h>

#include <convkit/convkit.hpp>
#include <vector>

#include "support/catch.hpp"

using namespace convkit;

namespace {

template <class Policy>
void check_last_pixel(int groups) {
  constexpr int side = 17000;
  constexpr std::size_t channels = 8;
  const convolution<std::int8_t, Policy> conv{
      layer{}.input(1, side, side, channels).filters(channels, 3, 3).groups(groups).pad_same()};
  const std::size_t count = conv.input_size();
  REQUIRE(count > std::size_t{1} << 31);
  REQUIRE(conv.workspace_bytes() <= 512 << 10);
  void* const pages = mmap(nullptr, 2 * count, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(pages != MAP_FAILED);
  const span<std::int8_t> input{static_cast<std::int8_t*>(pages), count};
  const span<std::int8_t> output{input.end(), count};
  input[count - 1] = 10;
  input[count - 1 - side * channels] = 20;

  std::vector<char> packed(conv.packed_bytes());
  std::vector<char> scratch(conv.workspace_bytes());
  const std::vector<std::int8_t> weights(conv.weights_size(), 1);
  REQUIRE(conv.pack(weights, {}, quantization{}.input(1, 0).weights(0.1F).output(1, 0),
                    {packed.data(), packed.size()})
              .ok());
  REQUIRE(conv.run_part(conv.parts() - 1, 0, input, {packed.data(), packed.size()}, output,
                        {scratch.data(), scratch.size()})
              .ok());
  CHECK(output[count - 1] == 3);
  munmap(pages, 2 * count);
}

}  // namespace

TEST_CASE("a tensor above 2^31 elements works") {
  check_last_pixel<gemm>(1);
  check_last_pixel<direct<3, 1>>(1);
  check_last_pixel<winograd<2, 2, 3, 3>>(1);
  check_last_pixel<depthwise<3, 1>>(8);
}
