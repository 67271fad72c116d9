// Layers fixed at compile time, and weights packed there.
#include <array>
#include <convkit/convkit.hpp>
#include <vector>

#include "support/catch.hpp"

using namespace convkit;

namespace {

template <class T, std::size_t Count>
constexpr std::array<T, Count> pattern(int range, std::uint32_t state) {
  std::array<T, Count> values{};
  for (T& value : values) {
    state = state * 1664525 + 1013904223;
    value = static_cast<T>(
        static_cast<std::int16_t>(static_cast<int>(state >> 24) % range - range / 2));
  }
  return values;
}

// Small whole numbers keep the sums of the direct policies exact in every type.
template <class Fixed, class T, std::size_t Filters>
struct model {
  static constexpr Fixed conv{};
  static constexpr auto weights = pattern<T, conv.weights_size()>(8, 1);
  static constexpr auto bias = pattern<typename Fixed::bias_type, Filters>(100, 2);
  static constexpr quantization scales =
      quantization{}.input(0.5F, 3).weights(0.01F).output(0.25F, -5);
  static constexpr auto packed = [] {
    if constexpr (std::is_same_v<T, std::int8_t>) {
      return conv.packed(weights, bias, scales);
    } else {
      return conv.packed(weights, bias);
    }
  }();

  template <class Plan>
  static status pack(const Plan& plan, packed_weights to) {
    if constexpr (std::is_same_v<T, std::int8_t>) {
      return plan.pack(weights, bias, scales, to);
    } else {
      return plan.pack(weights, bias, to);
    }
  }

  static void check(const layer& description, double tolerance = 0) {
    static static_workspace<conv.workspace_bytes()> scratch;
    static static_packed_weights<conv.packed_bytes()> in_ram;
    const auto input = pattern<T, conv.input_size()>(16, 3);
    std::vector<T> from_flash(conv.output_size());
    std::vector<T> from_ram = from_flash;
    std::vector<T> expected = from_flash;
    REQUIRE(conv.run(input, packed, from_flash, scratch).ok());
    REQUIRE(pack(conv, in_ram).ok());
    for (std::size_t part = conv.parts(); part-- > 0;)
      REQUIRE(conv.run_part(part, 0, input, in_ram, from_ram, scratch).ok());

    const convolution<T, reference> plain{description};
    std::vector<char> plain_packed(plain.packed_bytes());
    REQUIRE(pack(plain, {plain_packed.data(), plain_packed.size()}).ok());
    REQUIRE(plain.run(input, {plain_packed.data(), plain_packed.size()}, expected, {}).ok());
    const auto is_near = [&](T a, T b) {
      return std::abs(static_cast<float>(a) - static_cast<float>(b)) <= tolerance;
    };
    CHECK(std::equal(expected.begin(), expected.end(), from_flash.begin(), is_near));
    CHECK(std::equal(expected.begin(), expected.end(), from_ram.begin(), is_near));
  }
};

inline constexpr layer large =
    layer{}.input(1, 4, 4, 64).filters(64, 3, 3).pad_same().activation(relu());
inline constexpr layer small = layer{}.input(1, 9, 7, 5).filters(6, 3, 3).pad_same();
inline constexpr layer separable =
    small.filters(5, 3, 3).groups(5).weight_layout(hwio).activation(hard_swish());
inline constexpr layer two_rows = small.input(1, 2, 7, 5).pad(1, 1, 1, 1).stride(2, 1);
template <int Length, int Channels, int Filters>
inline constexpr layer line = layer{}
                                  .input(1, 1, Length + 4, Channels)
                                  .filters(Filters, 1, 3)
                                  .dilation(1, 2)
                                  .activation(leaky_relu(0.5F));
inline constexpr options frugal = options{}.max_workspace(0);

}  // namespace

TEST_CASE("37,000 weights are packed in a constant expression") {
  model<fixed_convolution<std::int8_t, large, direct<3, 1>>, std::int8_t, 64>::check(large);
}

TEST_CASE("Winograd's weights are transformed in a constant expression") {
  model<fixed_convolution<float, small, winograd<4, 4, 3, 3>>, float, 6>::check(small,
                                                                                1e-5 * 8 * 4 * 7);
}

TEST_CASE("the policy is chosen at compile time, within the options") {
  using frugal_plan = fixed_convolution<half, small, automatic, half, frugal>;
  static_assert(frugal_plan{}.workspace_bytes() == 0);
  model<frugal_plan, half, 6>::check(small);
  model<fixed_convolution<std::int8_t, separable>, std::int8_t, 5>::check(separable);
}

TEST_CASE("a short line is inlined, whatever its tiles") {
  model<fixed_convolution<float, line<38, 8, 8>>, float, 8>::check(line<38, 8, 8>, 1e-3);
  model<fixed_convolution<float, line<1, 17, 21>>, float, 21>::check(line<1, 17, 21>);
  model<fixed_convolution<std::int8_t, line<19, 6, 13>, gemm>, std::int8_t, 13>::check(
      line<19, 6, 13>);
}

TEST_CASE("a fixed layer takes a residual, and checks its buffers at run time") {
  using m = model<fixed_convolution<float, small, direct<3, 1>>, float, 6>;
  const auto input = pattern<float, m::conv.input_size()>(16, 3);
  std::vector<float> once(m::conv.output_size());
  static_workspace<0> none;
  REQUIRE(m::conv.run(input, m::packed, once, none).ok());
  std::vector<float> twice = once;
  REQUIRE(m::conv.run(input, m::packed, twice, {}, twice).ok());
  CHECK(std::equal(once.begin(), once.end(), twice.begin(),
                   [](float a, float b) { return 2 * a == b; }));
  CHECK(m::conv.run({input.data(), 3}, m::packed, once, none).code() == status_code::short_buffer);
  const auto refused = m::conv.packed({input.data(), 3}, {});
  CHECK(m::conv.run(input, refused, once, none).code() == status_code::not_packed);
}

TEST_CASE("a fixed stream gives the whole layer's outputs, in full pushes and in others") {
  using m = model<fixed_streaming_convolution<std::int8_t, two_rows, gemm>, std::int8_t, 6>;
  const convolution<std::int8_t, reference> plain{two_rows.input(1, 11, 7, 5)};
  const auto input = pattern<std::int8_t, 11 * 35>(256, 3);
  std::vector<char> packed(plain.packed_bytes());
  std::vector<std::int8_t> expected(plain.output_size());
  REQUIRE(m::pack(plain, {packed.data(), packed.size()}).ok());
  REQUIRE(plain.run(input, {packed.data(), packed.size()}, expected, {}).ok());

  static_stream_state<m::conv.state_bytes()> state;
  static_workspace<m::conv.workspace_bytes()> scratch;
  std::vector<std::int8_t> output;
  std::int8_t rows[m::conv.output_size()];
  const auto keep = [&](progress done) {
    REQUIRE(done.ok());
    output.insert(output.end(), rows, rows + done.steps() * 42);
  };
  REQUIRE(m::conv.reset(state).ok());
  const std::int8_t* next = input.data();
  for (const std::size_t count : {2U, 2U, 2U, 1U, 2U, 0U, 2U}) {
    keep(m::conv.push({next, count * 35}, m::packed, rows, state, scratch));
    next += count * 35;
  }
  keep(m::conv.finish(m::packed, rows, state, scratch));
  CHECK(output == expected);
}

// Its copies are constants, which compilers check against the small state.
TEST_CASE("a fixed stream takes one sample at a time") {
  static constexpr layer echo = layer{}.input(1, 1, 1, 1).filters(1, 1, 3).pad_causal();
  constexpr fixed_streaming_convolution<float, echo> conv;
  constexpr float taps[] = {100, 10, 1};
  static constexpr auto packed = conv.packed(taps, {});
  static static_stream_state<conv.state_bytes()> state;
  static static_workspace<conv.workspace_bytes()> scratch;
  REQUIRE(conv.reset(state).ok());
  float sample[] = {0};
  for (const float expected : {1.0F, 12.0F, 123.0F, 234.0F, 345.0F, 456.0F}) {
    float output[1]{};
    ++sample[0];
    REQUIRE(conv.push(sample, packed, output, state, scratch).ok());
    CHECK(output[0] == expected);
  }
}
