// An amplifier-modelling WaveNet: ten layers, each a causal convolution of kernel 3 with tanh, and
// then a 1x1 mix that is added to the layer's input. The dilations run from 1 to 512.
#pragma once

#include <convkit/convkit.hpp>
#include <tuple>
#include <utility>

#include "buffers.hpp"

namespace example {

template <int Channels, int Block>
inline constexpr auto samples = convkit::layer{}.input(1, 1, Block, Channels);
template <int Channels, int Block, int Dilation>
inline constexpr auto dilated =
    samples<Channels, Block>.filters(Channels, 1, 3).dilation(1, Dilation).pad_causal().activation(convkit::tanh());
template <int Channels, int Block>
inline constexpr auto mix = samples<Channels, Block>.filters(Channels, 1, 1);

// Each call takes `Block` samples of `Channels` channels.
template <int Channels, int Block>
class wavenet {
 public:
  static constexpr int depth = 10;
  static constexpr std::size_t block_size = Block * Channels;

  // Every layer has these weights, to keep the example short.
  static std::vector<float> weights(std::size_t taps) {
    return random_floats(taps * Channels * Channels, 1.0F / Channels);
  }

  void process(convkit::span<float> block) {
    std::apply([&](auto&... each) { (each.process(block), ...); }, stages_);
  }

 private:
  template <int Dilation>
  struct stage {
    static constexpr convkit::fixed_streaming_convolution<float, dilated<Channels, Block, Dilation>>
        conv{};
    static constexpr convkit::fixed_convolution<float, mix<Channels, Block>> mixer{};

    convkit::static_packed_weights<conv.packed_bytes()> conv_weights;
    convkit::static_packed_weights<mixer.packed_bytes()> mixer_weights;
    convkit::static_stream_state<conv.state_bytes()> state;
    convkit::static_workspace<convkit::shared_workspace_bytes(conv, mixer)> scratch;

    stage() {
      check(conv.pack(weights(3), {}, conv_weights));
      check(mixer.pack(weights(1), {}, mixer_weights));
      check(conv.reset(state));
    }

    void process(convkit::span<float> block) {
      alignas(64) float hidden[block_size];
      check(conv.push(block, conv_weights, hidden, state, scratch));
      check(mixer.run(hidden, mixer_weights, block, scratch, block));
    }
  };

  template <int... Layers>
  static std::tuple<stage<1 << Layers>...> stages_of(std::integer_sequence<int, Layers...> all);

  decltype(stages_of(std::make_integer_sequence<int, depth>{})) stages_;
};

}  // namespace example
