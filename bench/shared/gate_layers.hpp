// The speed gate's layers. To add one, give it a line and run `bench/run.sh gate record`. Each
// costs a few seconds of compilation, and must fit the buffers here and in gate/workload.hpp.
#pragma once

#include <convkit/convkit.hpp>

namespace gate {

struct entry {
  const char* name;  // Unique, and without a slash or a quote
  convkit::layer layer;
  convkit::options options{};
};

// One image, with ReLU, padded to keep its size.
constexpr convkit::layer image(int height, int width, int channels) {
  return convkit::layer{}.input(1, height, width, channels).pad_same().activation(convkit::relu());
}

inline constexpr entry entries[] = {
    {"3x3", image(24, 24, 32).filters(32, 3, 3)},
    {"3x3_deep", image(7, 7, 64).filters(64, 3, 3)},
    {"3x3_odd_2KiB", image(13, 13, 18).filters(18, 3, 3), convkit::options{}.max_workspace(2048)},
    {"3x3_stride2", image(24, 24, 16).filters(32, 3, 3).stride(2, 2)},
    {"3x3_nchw", image(16, 16, 16).filters(16, 3, 3).layout(convkit::nchw)},
    {"3x3_grouped", image(14, 14, 32).filters(32, 3, 3).groups(4)},
    {"1x1", image(25, 5, 64).filters(64, 1, 1)},
    {"5x5", image(16, 16, 16).filters(16, 5, 5)},
    {"1x7", image(12, 17, 32).filters(32, 1, 7)},
    {"depthwise_3x3", image(25, 5, 64).filters(64, 3, 3).groups(64)},
    {"depthwise_5x5_stride2", image(20, 20, 40).filters(40, 5, 5).stride(2, 2).groups(40)},
    {"first_rgb", image(48, 48, 3).filters(16, 3, 3).stride(2, 2)},
    {"first_rgb_nchw", image(32, 32, 3).filters(4, 3, 3).layout(convkit::nchw)},
    {"fully_connected", image(1, 1, 256).filters(64, 1, 1)},
    {"dilated_1d", image(1, 128, 24).filters(24, 1, 3).dilation(1, 4)},
};

alignas(64) inline convkit::static_packed_weights<(1 << 20)> packed;
alignas(64) inline convkit::static_workspace<(512 << 10)> scratch;

}  // namespace gate
