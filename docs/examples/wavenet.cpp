// Streams a signal through a WaveNet a block at a time, and checks it against the whole signal.
#include "wavenet.hpp"

#include <memory>

int main() {
  constexpr int channels = 8;
  constexpr int block = 16;
  constexpr int length = 200 * block;
  using network = example::wavenet<channels, block>;

  std::vector<float> whole = example::random_floats(length * channels);
  std::vector<float> streamed = whole;
  const auto amplifier = std::make_unique<network>();
  for (std::size_t at = 0; at < streamed.size(); at += network::block_size)
    amplifier->process({&streamed[at], network::block_size});

  using plain = convkit::convolution<float, convkit::reference>;
  for (int i = 0; i < network::depth; ++i) {
    std::vector<float> hidden;
    std::vector<float> mixed;
    const plain conv{example::dilated<channels, length, 1>.dilation(1, 1 << i)};
    example::loaded(conv, network::weights(3), {}).run(whole, hidden);
    example::loaded(plain{example::mix<channels, length>}, network::weights(1), {})
        .run(hidden, mixed);
    std::transform(whole.begin(), whole.end(), mixed.begin(), whole.begin(), std::plus{});
  }
  const bool is_right = example::agree(streamed, whole, 1e-4F);
  std::printf("%d samples in blocks of %d: %s\n", length, block,
              is_right ? "the same as all at once" : "WRONG");
  return is_right ? 0 : 1;
}
