// Prints the worst float error of each Winograd tile, in the units of docs/numbers.md.
#include <convkit/convkit.hpp>
#include <numeric>

#include "../docs/examples/buffers.hpp"

namespace {

using namespace convkit;

template <class Policy>
double worst_error(int height, int width, int channels) {
  constexpr int side = 60;
  constexpr int filters = 32;
  const int columns = side + width - 1;
  const convolution<float, Policy> conv{
      layer{}.input(1, side + height - 1, columns, channels).filters(filters, height, width)};
  const std::vector<float> input = example::random_floats(conv.input_size());
  const std::vector<float> weights = example::random_floats(conv.weights_size());
  std::vector<float> output;
  example::loaded(conv, weights, {}).run(input, output);
  double worst = 0;
  for (int i = 0; i < side * side * filters; ++i) {
    double exact = 0;
    for (int ky = 0; ky < height; ++ky) {
      const int first_input = ((i / filters / side + ky) * columns + i / filters % side) * channels;
      const int first_weight = (i % filters * height + ky) * width * channels;
      const int count = width * channels;
      exact = std::inner_product(input.begin() + first_input, input.begin() + first_input + count,
                                 weights.begin() + first_weight, exact, std::plus<>(),
                                 [](double a, double b) { return a * b; });
    }
    worst = std::max(worst, std::abs(exact - output[static_cast<std::size_t>(i)]));
  }
  return worst / std::sqrt(height * width * channels);
}

template <class Policy>
void print_row(const char* name, int height, int width, double growth) {
  std::printf("| `%s` | %.1f |", name, growth);
  for (const int channels : {16, 128, 512})
    std::printf(" %.1f |", 1e6 * worst_error<Policy>(height, width, channels));
  std::puts("");
}

template <int TileH, int TileW, int KernelH, int KernelW>
void print_tile() {
  using policy = winograd<TileH, TileW, KernelH, KernelW>;
  constexpr convolution<float, policy> conv{layer{}.input(1, 8, 8, 1).filters(1, KernelH, KernelW)};
  print_row<policy>(conv.name(), KernelH, KernelW,
                    (TileH + KernelH - 1.0) * (TileW + KernelW - 1) / (KernelH * KernelW));
}

}  // namespace

int main() {
  std::puts("| Policy | Weight growth | 16 channels | 128 | 512 |\n|---|---|---|---|---|");
  print_row<direct<3, 1>>("direct<3,1>", 3, 3, 1);
  print_tile<2, 2, 3, 3>();
  print_tile<4, 4, 3, 3>();
  print_tile<5, 5, 3, 3>();
  print_tile<6, 6, 3, 3>();
  print_tile<2, 2, 5, 5>();
  print_tile<4, 4, 5, 5>();
  print_tile<1, 6, 1, 3>();
  print_tile<6, 1, 3, 1>();
  print_tile<1, 4, 1, 5>();
  print_tile<4, 1, 5, 1>();
  print_tile<1, 2, 1, 7>();
  print_tile<2, 1, 7, 1>();
}
