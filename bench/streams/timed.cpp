// Times streams, threads and packing, each against its yardstick, and prints Markdown tables.
#include <convkit/thread_pool.hpp>
#include <memory>

#include "../../docs/examples/wavenet.hpp"
#include "../shared/tensor.hpp"
#include "../shared/timing.hpp"

namespace {

using namespace convkit;
using example::check;

constexpr long peak_steps = 2000;
constexpr int peak_sums = 12;

// Independent multiply-adds, as many as the core can start.
void multiply_at_peak() {
  using vector = detail::vec<float>;
  static float values[peak_sums * vector::lanes];
  vector sums[peak_sums];
  detail::repeat<peak_sums>([&](int i) { sums[i] = vector::load(values + i * vector::lanes); });
  const vector factor = vector::load(detail::opaque(values));
  for (long step = 0; step < peak_steps; ++step)
    detail::repeat<peak_sums>([&](int i) { sums[i] = multiply_add(sums[i], factor, factor); });
  detail::repeat<peak_sums>(
      [&](int i) { sums[i].store(detail::opaque(values) + i * vector::lanes); });
}

template <int Channels, int Block>
double percent_of_peak() {
  using network = example::wavenet<Channels, Block>;
  const auto amplifier = std::make_unique<network>();
  const std::vector<float> signal = example::random_floats(256 * Channels);
  bench::tensor<float> block(signal.size());
  const auto process = [&] {
    std::copy(signal.begin(), signal.end(), block.begin());
    for (std::size_t at = 0; at < block.size(); at += network::block_size)
      amplifier->process({&block[at], network::block_size});
  };
  const auto seconds = bench::best_seconds({process, multiply_at_peak}, 0.5);
  const double peak = peak_steps * peak_sums * detail::vec<float>::lanes / seconds[1];
  return 100 * (256.0 * network::depth * 4 * Channels * Channels / seconds[0]) / peak;
}

template <int Channels>
void wavenet_row() {
  std::printf("| %d | %.0f%% | %.0f%% | %.0f%% |\n", Channels, percent_of_peak<Channels, 1>(),
              percent_of_peak<Channels, 16>(), percent_of_peak<Channels, 64>());
}

template <class Plan>
auto load(const Plan& plan) {
  return example::loaded(plan, example::random_floats(plan.weights_size()), {});
}

void stream_row(const char* name, const layer& whole, const layer& push) {
  auto all = load(convolution<float>{whole});
  auto some = load(streaming_convolution<float>{push});
  bench::tensor<float> input(all.plan.input_size(), 1);
  bench::tensor<float> output(all.plan.output_size() + some.plan.output_size());
  std::vector<char> memory(some.plan.state_bytes());
  const stream_state state{memory.data(), memory.size()};
  const auto at_once = [&] {
    check(all.plan.run(input, {all.packed.data(), all.packed.size()}, output,
                       {all.scratch.data(), all.scratch.size()}));
  };
  const shape out = some.plan.output_shape();
  const std::size_t step =
      out.size() / static_cast<std::size_t>(out.height > 1 ? out.height : out.width);
  check(some.plan.reset(state));
  const auto in_pushes = [&] {
    float* to = output.data();
    for (std::size_t at = 0; at < input.size(); at += some.plan.input_size()) {
      const progress done = some.plan.push(
          {&input[at], some.plan.input_size()}, {some.packed.data(), some.packed.size()},
          {to, some.plan.output_size()}, state, {some.scratch.data(), some.scratch.size()});
      check(done);
      to += done.steps() * step;
    }
  };
  const auto seconds = bench::best_seconds({at_once, in_pushes}, 0.5);
  std::printf("| %s | `%s` | %.2f |\n", name, some.plan.name(), seconds[0] / seconds[1]);
}

void signal_row(const char* name, int channels, const layer& l) {
  stream_row(name, l.input(1, 1, 4096, channels).pad_causal(),
             l.input(1, 1, 64, channels).pad_causal());
}

void image_row(const char* name, int width, int channels, const layer& l) {
  stream_row(name, l.input(1, 96, width, channels), l.input(1, 8, width, channels));
}

void threads_row(const char* name, const layer& l) {
  auto conv = load(convolution<float>{l, options{}.workers(2)});
  const std::vector<float> weights(conv.plan.weights_size(), 1);
  bench::tensor<float> input(conv.plan.input_size(), 1);
  bench::tensor<float> output(conv.plan.output_size());
  const packed_weights packed{conv.packed.data(), conv.packed.size()};
  const workspace scratch{conv.scratch.data(), conv.scratch.size()};
  thread_pool pool(2);
  const auto seconds =
      bench::best_seconds({[&] { check(conv.plan.run(input, packed, output, scratch)); },
                           [&] { check(conv.plan.run(pool, input, packed, output, scratch)); },
                           [&] { check(conv.plan.pack(weights, {}, packed)); }},
                          0.5);
  std::printf("| %s | `%s` | %.2f | %.1f |\n", name, conv.plan.name(), seconds[0] / seconds[1],
              1e9 * seconds[2] / static_cast<double>(weights.size()));
}

}  // namespace

int main() {
  std::puts("| WaveNet's channels | Blocks of 1 | 16 | 64 |\n|---|---|---|---|");
  wavenet_row<16>();
  wavenet_row<8>();

  std::puts(
      "\n| Pushes of 64 samples or 8 rows | Algorithm | Share of the whole layer's speed "
      "|\n|---|---|---|");
  signal_row("16 channels, kernel 3, dilation 256", 16, layer{}.filters(16, 1, 3).dilation(1, 256));
  signal_row("64 channels, kernel 7", 64, layer{}.filters(64, 1, 7));
  signal_row("128 channels, kernel 8, stride 4", 128, layer{}.filters(128, 1, 8).stride(1, 4));
  const layer padded = layer{}.pad(1, 1, 1, 1);
  image_row("96 x 3 to 16, 3x3, stride 2", 96, 3, padded.filters(16, 3, 3).stride(2, 2));
  image_row("56 x 64, 3x3", 56, 64, padded.filters(64, 3, 3));
  image_row("56 x 64, depthwise 3x3", 56, 64, padded.filters(64, 3, 3).groups(64));
  image_row("56 x 64, 1x1", 56, 64, layer{}.filters(64, 1, 1));

  std::puts(
      "\n| Layer | Algorithm | Two threads over one | `pack`, ns a weight |\n|---|---|---|---|");
  const auto image = [](int size, int channels) {
    return layer{}.input(1, size, size, channels).pad_same();
  };
  threads_row("32x32x3 to 16, 3x3", image(32, 3).filters(16, 3, 3));
  threads_row("8x8x64, 3x3", image(8, 64).filters(64, 3, 3));
  threads_row("11x11x64, depthwise 3x3", image(11, 64).filters(64, 3, 3).groups(64));
  threads_row("48x48x8 to 16, 1x1", image(48, 8).filters(16, 1, 1));
  threads_row("56x56x64, 3x3", image(56, 64).filters(64, 3, 3));
  threads_row("14x14x256, 3x3", image(14, 256).filters(256, 3, 3));
  threads_row("7x7x512, 3x3", image(7, 512).filters(512, 3, 3));
}
