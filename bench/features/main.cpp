// Times each feature against a peer, or against the plain layer, and prints a Markdown table.
#include <cmath>
#include <convkit/core/bfloat16.hpp>
#include <cstdio>
#include <stdexcept>

#include "features.hpp"

namespace {

using namespace convkit;
using bench::prepared;
using bench::variation;
using bench::with_convkit;

constexpr bench::peer_layer peer_layers[] = {
    {"U-Net up 1", true, {1, 28, 28}, 256, 128, {1, 2, 2}, 2, 0},
    {"U-Net up 2", true, {1, 112, 112}, 64, 32, {1, 2, 2}, 2, 0},
    {"DCGAN 1", true, {1, 8, 8}, 256, 128, {1, 4, 4}, 2, 1},
    {"DCGAN 2", true, {1, 16, 16}, 128, 64, {1, 4, 4}, 2, 1},
    {"vocoder 1", true, {1, 1, 248}, 256, 128, {1, 1, 16}, 8, 4},
    {"vocoder 2", true, {1, 1, 1984}, 128, 64, {1, 1, 16}, 8, 4},
    {"C3D", false, {8, 28, 28}, 128, 128, {3, 3, 3}, 1, 1},
    {"3-D ResNet", false, {8, 56, 56}, 64, 64, {3, 3, 3}, 1, 1},
    {"3-D U-Net", false, {32, 32, 32}, 32, 32, {3, 3, 3}, 1, 1}};

constexpr layer image(int size, int channels) {
  return layer{}.input(1, size, size, channels).pad_same().activation(relu());
}

constexpr layer dense = image(56, 64).filters(64, 3, 3);
constexpr std::pair<const char*, layer> plain_layers[] = {
    {"3x3", dense},
    {"3x3 deep", image(14, 256).filters(256, 3, 3)},
    {"3x3 stride 2", image(56, 64).filters(128, 3, 3).stride(2, 2)},
    {"1x1", image(14, 384).filters(64, 1, 1)},
    {"depthwise", image(56, 144).filters(144, 3, 3).groups(144)}};

void compare(const char* feature, const std::string& name, const prepared& ours,
             const std::vector<prepared>& others) {
  std::vector<bench::task> tasks{ours.run};
  for (const prepared& other : others) tasks.push_back(other.run);
  const std::vector<double> seconds = bench::best_seconds(tasks, 0.3);
  const auto best = std::min_element(seconds.begin() + 1, seconds.end());
  std::printf("| %s | %s | `%s` | %s | %.2f |\n", feature, name.c_str(), ours.name.c_str(),
              others[static_cast<std::size_t>(best - seconds.begin() - 1)].name.c_str(),
              *best / seconds[0]);
}

void against_peers(const bench::peer_layer& l) {
  const prepared ours = with_convkit<float>(
      layer{}
          .input(1, l.size[0], l.size[1], l.size[2], l.channels)
          .filters(l.filters, l.kernel[0], l.kernel[1], l.kernel[2])
          .stride(l.stride_of(0), l.stride_of(1), l.stride_of(2))
          .pad(l.pad_of(0), l.pad_of(1), l.pad_of(2), l.pad_of(0), l.pad_of(1), l.pad_of(2))
          .transposed(l.is_transposed));
  std::vector<prepared> peers{bench::with_onednn(l)};
  if (l.is_transposed) peers.push_back(bench::with_xnnpack(l));
  compare(l.is_transposed ? "transposed" : "3-D", l.name, ours, peers);
  const auto is_close = [](float a, float b) { return std::abs(a - b) < 2e-3F; };
  const auto mine = ours.output();
  for (const prepared& peer : peers) {
    const auto theirs = peer.output();
    if (!std::equal(mine.begin(), mine.end(), theirs.begin(), theirs.end(), is_close))
      throw std::runtime_error(peer.name + " disagrees on " + l.name);
  }
}

void against_plain(const char* name, const layer& l) {
  variation adding;
  adding.has_residual = true;
  variation offset;
  offset.has_weight_zero_points = true;
  const prepared real = with_convkit<float>(l);
  const prepared int8 = with_convkit<std::int8_t>(l);
  variation near_one;
  near_one.has_ratio_near_one = true;
  compare("NCHW over NHWC", name, with_convkit<float>(l.layout(nchw)), {real});
  compare("int8 over float", name, int8, {real});
  compare("int8 with a ratio near 1 over a small one", name, with_convkit<std::int8_t>(l, near_one),
          {int8});
  compare("reflect over zeros", name, with_convkit<float>(l.pad_mode(reflect)), {real});
  compare("GELU over ReLU", name, with_convkit<float>(l.activation(gelu())), {real});
  compare("uint8 over int8", name, with_convkit<std::uint8_t>(l), {int8});
  compare("uint8 with weight zero points over int8", name, with_convkit<std::uint8_t>(l, offset),
          {int8});
  compare("16x8 over int8", name, with_convkit<std::int16_t>(l), {int8});
  compare("int8 with a residual over none", name, with_convkit<std::int8_t>(l, adding), {int8});
}

// With the same outputs as a depthwise layer.
template <class T>
void against_depthwise(const char* name) {
  const prepared plain = with_convkit<T>(image(28, 128).filters(128, 3, 3).groups(128));
  compare("a depth multiplier of 4 over none", name,
          with_convkit<T>(image(28, 32).filters(128, 3, 3).groups(32)), {plain});
  compare("4 channels a group over 1", name,
          with_convkit<T>(image(28, 128).filters(128, 3, 3).groups(32)), {plain});
}

}  // namespace

int main() try {
  std::puts("| Feature | Layer | Algorithm | Against | Speed ratio |\n|---|---|---|---|---|");
  for (const bench::peer_layer& l : peer_layers) against_peers(l);
  for (const auto& [name, l] : plain_layers) against_plain(name, l);
  against_depthwise<float>("float");
  against_depthwise<std::int8_t>("int8");

  variation direct;
  direct.is_direct = true;
  compare("bfloat16 over float", "3x3", with_convkit<bfloat16>(dense, direct),
          {with_convkit<float>(dense, direct)});
  const layer whisper = layer{}.input(1, 1, 3000, 80).filters(384, 1, 3).pad_same();
  compare("GELU over none", "Whisper's first", with_convkit<float>(whisper.activation(gelu())),
          {with_convkit<float>(whisper)});
  variation resizing;
  resizing.packed_width = 200;
  for (const int width : {31, 45, 500}) {
    const layer signal = layer{}.input(1, 1, width, 192).filters(768, 1, 3).pad_same();
    compare("resized from 200 over fresh", "1x3 at " + std::to_string(width),
            with_convkit<float>(signal, resizing), {with_convkit<float>(signal)});
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
