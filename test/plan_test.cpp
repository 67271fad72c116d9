// Plans as constant expressions, and the reasons that named policies give.
#include <array>
#include <convkit/convkit.hpp>
#include <string_view>

#include "support/catch.hpp"

using namespace convkit;

namespace {

constexpr layer base = layer{}.input(1, 56, 56, 64).filters(64, 3, 3).pad(1, 1, 1, 1);

template <class Policy>
constexpr bool refuses(const layer& l, status_code code, std::string_view word,
                       const options& limits = {}) {
  const status verdict = convolution<float, Policy>{l, limits}.validate();
  return verdict.code() == code &&
         std::string_view(verdict.message()).find(word) != std::string_view::npos;
}

}  // namespace

TEST_CASE("a plan is a constant expression, and the same at run time") {
  constexpr convolution<float> constant{base};
  static_assert(constant.validate().ok() &&
                constant.output_shape().size() == std::size_t{56} * 56 * 64);
  static_assert(std::is_trivially_copyable_v<convolution<float>> &&
                sizeof(convolution<float>) <= 2048);
  volatile int size = 56;
  const convolution<float> late{base.input(1, size, size, 64)};
  CHECK(std::string_view(late.name()) == constant.name());
  CHECK(late.workspace_bytes() == constant.workspace_bytes());
  CHECK(late.packed_bytes() == constant.packed_bytes());
}

TEST_CASE("resized keeps the depth unless it is given one") {
  constexpr convolution<float, gemm> volume{layer{}.input(1, 6, 8, 8, 2).filters(4, 3, 3, 3)};
  CHECK(volume.resized(2, 5, 4).output_depth() == 4);
  CHECK(volume.resized(2, 5, 4).output_size() == std::size_t{2} * 4 * 3 * 2 * 4);
  CHECK(volume.resized(2, 3, 5, 4).output_depth() == 1);
}

TEST_CASE("builders work in any order") {
  constexpr shape out =
      convolution<float, gemm>{layer{}.pad_same().stride(2, 3).filters(5, 3, 3).input(2, 9, 10, 4)}
          .output_shape();
  CHECK(std::array{out.batch, out.height, out.width, out.channels} == std::array{2, 5, 4, 5});
}

TEST_CASE("a named policy says why it does not take a layer") {
  constexpr status_code unsupported = status_code::unsupported;
  CHECK(refuses<direct<5, 1>>(base, unsupported, "kernel size"));
  CHECK(refuses<direct<3, 1>>(base.filters(64, 3, 1), unsupported, "kernel size"));
  CHECK(refuses<direct<3, 2>>(base.stride(2, 1), unsupported, "stride"));
  CHECK(refuses<depthwise<3, 1>>(base.groups(32), unsupported, "one input channel"));
  CHECK(refuses<depthwise<3, 2>>(base.groups(64), unsupported, "stride"));
  CHECK(refuses<winograd<1, 6, 1, 3>>(base, unsupported, "kernel size"));
  CHECK(refuses<winograd<4, 4, 3, 3>>(base.stride(1, 2), unsupported, "stride"));
  CHECK(refuses<gemm>(base, status_code::over_budget, "max_workspace", options{}.max_workspace(0)));
  CHECK(refuses<gemm>(base, status_code::over_budget, "max_packed", options{}.max_packed(100)));
  CHECK(refuses<one_of<direct<5, 1>, winograd<4, 4, 3, 3>>>(
      base, status_code::over_budget, "max_workspace", options{}.max_workspace(0)));
}

TEST_CASE("one workspace serves a list of plans") {
  constexpr convolution<float, direct<3, 1>> none{base};
  constexpr convolution<float, winograd<4, 4, 3, 3>> some{base};
  CHECK(shared_workspace_bytes(none, some, none) == some.workspace_bytes());
  CHECK(shared_workspace_bytes() == 0);
}
