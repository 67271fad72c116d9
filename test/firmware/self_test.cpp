// On bare metal: each policy against a plain loop, and the stack that it uses.
#include "trial.hpp"

namespace {

using namespace convkit;
using firmware::shape;

// The second limit is for Winograd, and for plans made at run time.
#ifdef __aarch64__
constexpr long stack_limits[] = {8192, 8192};
#else
constexpr long stack_limits[] = {1024, 2048};
#endif

constexpr shape odd{7, 6, 19, 7, 3, 3, 1, 1, 1, 1, 1, 1, 1};
constexpr shape whole{6, 5, 16, 8, 3, 3, 1, 1, 1, 1, 1, 1, 1};
constexpr shape separable{7, 6, 10, 10, 3, 3, 1, 1, 4, 1, 1, 1, 10};
constexpr shape strided{5, 9, 8, 8, 3, 3, 2, 0, 1, 1, 1, 1, 8};

template <class T, const shape& Shape, class Policy>
int check_fixed() {
  using plan = fixed_convolution<T, firmware::layer<Shape>, Policy>;
  using trial = firmware::trial<T, Shape, plan>;
  const bool is_right = trial::prepare(-128, -128) && trial::run() && trial::is_right() &&
                        trial::prepare(5, -9) && trial::run() && trial::is_right();
  const long stack = firmware::stack_bytes(trial::run);
  board::print(sizeof(T) == 1 ? "int8 " : "float ", plan{}.name(), ": ", stack, " bytes of stack",
               is_right ? "\n" : ", WRONG\n");
  return is_right && stack < stack_limits[plan{}.name()[0] == 'w' ? 1 : 0] ? 0 : 1;
}

std::uint32_t state = 1;

int between(int low, int high) {
  state = state * 1664525 + 1013904223;
  return low + static_cast<int>((state >> 8) % static_cast<std::uint32_t>(high - low + 1));
}

layer random_layer() {
  const int kind = between(0, 2);
  const int channels = kind == 0 ? 16 : between(1, 20);
  const int kernel = between(0, 1) == 0 ? 3 : between(1, 5);
  const int stride = between(0, 2) == 0 ? 2 : 1;
  const activation functions[] = {activation(), activation(),   relu(),
                                  relu(),       clamp(-40, 90), abs()};
  return layer{}
      .input(between(1, 2), between(1, 8), between(1, 8), channels)
      .filters(kind == 1 ? channels * (1 + between(0, 4) / 4) : between(1, 12), kernel,
               between(0, 3) > 0 ? kernel : between(1, 3))
      .groups(kind == 1 ? channels : 1)
      .stride(stride, stride)
      .dilation(1 + between(0, 4) / 4, 1 + between(0, 4) / 4)
      .pad(between(0, 2), between(0, 2), between(0, 2), between(0, 4))
      .layout(between(0, 4) == 0 ? nchw : nhwc)
      .activation(functions[between(0, 5)]);
}

// A coarse scale gives many ties and saturated outputs. The whole range has its own kernels, which
// a range that is one short must not reach.
quantization random_quantization() {
  const float scales[] = {1.5F, 0x1p-7F, 0x1p-7F, 0x1p-7F, 0x1p-10F, 0x1p-10F};
  const int narrowed_end = between(0, 5);
  return quantization{}
      .input(1, between(-128, 127))
      .weights(scales[between(0, 5)])
      .output(1, between(0, 2) == 0 ? -128 : 7)
      .output_range(narrowed_end == 0 ? -127 : -128, narrowed_end == 1 ? 126 : 127);
}

// Run-time plans on random layers, against `reference`. Whole numbers keep the float sums exact.
template <class T, class Policy>
int check_random(int rounds) {
  static T input[2 * 64 * 20];
  static T weights[40 * 25 * 20];
  static T outputs[2][2 * 200 * 40];
  static typename convolution<T>::bias_type bias[40];
  static static_packed_weights<200000> packed;
  constexpr std::size_t budget = 20000;
  static static_workspace<budget> scratch;
  constexpr int reach = sizeof(T) == 1 ? 128 : 8;
  for (T& value : input) value = static_cast<T>(between(-reach, reach - 1));
  for (T& value : weights) value = static_cast<T>(between(-reach, reach - 1));
  for (auto& value : bias) value = static_cast<T>(between(-reach, reach - 1));

  int failures = 0;
  long stack = 0;
  while (rounds > 0) {
    const layer l = random_layer();
    const convolution<T, Policy> conv{l, options{}.max_workspace(budget)};
    if (!conv.validate().ok()) continue;
    --rounds;
    const quantization scales = random_quantization();
    const auto run = [&](const auto& plan, T(&output)[2 * 200 * 40]) {
      if constexpr (sizeof(T) == 1) {
        failures += plan.pack(weights, bias, scales, packed).ok() ? 0 : 1;
      } else {
        failures += plan.pack(weights, bias, packed).ok() ? 0 : 1;
      }
      const long used = firmware::stack_bytes(
          [&] { failures += plan.run(input, packed, output, scratch).ok() ? 0 : 1; });
      stack = used > stack ? used : stack;
    };
    run(conv, outputs[0]);
    run(convolution<T, reference>{l}, outputs[1]);
    for (std::size_t i = 0; i <= conv.output_size(); ++i)
      failures += outputs[0][i] == outputs[1][i] ? 0 : 1;
  }
  board::print(sizeof(T) == 1 ? "int8" : "float", " at run time: ", stack, " bytes of stack, ",
               failures, " wrong\n");
  return failures == 0 && stack < stack_limits[1] ? 0 : 1;
}

}  // namespace

int firmware_main() {
  using std::int8_t;
  using in_place = one_of<direct<1, 1>, direct<3, 1>, direct<3, 2>, direct<5, 1>>;
  using sliding = one_of<depthwise<3, 1>, depthwise<3, 2>, depthwise<5, 1>>;
  board::print(backend(), "\n");
  return check_fixed<int8_t, odd, gemm>() + check_fixed<int8_t, whole, direct<3, 1>>() +
         check_fixed<int8_t, odd, winograd<2, 2, 3, 3>>() +
         check_fixed<int8_t, separable, depthwise<3, 1>>() +
         check_fixed<int8_t, strided, automatic>() + check_fixed<float, odd, automatic>() +
         check_fixed<float, whole, winograd<4, 4, 3, 3>>() +
         check_fixed<float, separable, depthwise<3, 1>>() + check_random<int8_t, gemm>(150) +
         check_random<int8_t, in_place>(150) + check_random<int8_t, sliding>(150) +
         check_random<float, gemm>(100) + check_random<float, in_place>(100) +
         check_random<float, sliding>(100);
}
