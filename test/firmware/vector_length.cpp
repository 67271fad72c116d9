// On a RISC-V core whose vectors are longer than the build's, every call is refused.
#include <convkit/convkit.hpp>

#include "../../docs/examples/firmware/board.hpp"
#include "shapes.h"

namespace {

using namespace convkit;

constexpr auto image = layer{}.input(1, 6, 6, 8).filters(8, 3, 3).pad_same();
constexpr fixed_convolution<float, image, gemm> fixed;
constexpr fixed_streaming_convolution<float, image, gemm> stream;
constexpr convolution<float, gemm> planned{image};
constexpr winograd_stages<float, winograd<2, 2, 3, 3>> stages{image};

constexpr float weights[fixed.weights_size()]{};
constexpr auto in_flash = fixed.packed(weights, {});
float input[fixed.input_size()], output[stages.weight_matrices().size()];
static_packed_weights<fixed.packed_bytes()> packed;
static_workspace<1 << 14> scratch;
unsigned char state[stream.state_bytes()], arena[SHAPES_ARENA_BYTES];
volatile int height = 6;

int unless_refused(status result) {
  board::print(result.message(), "\n");
  return result.code() == status_code::unsupported ? 0 : 1;
}

}  // namespace

int firmware_main() {
  const stream_state memory{state, sizeof state};
  return unless_refused(fixed.pack(weights, {}, packed)) +
         unless_refused(fixed.run(input, in_flash, output, scratch)) +
         unless_refused(planned.pack(weights, {}, packed)) +
         unless_refused(planned.run(input, in_flash, output, scratch)) +
         unless_refused(stream.reset(memory)) +
         unless_refused(stream.push(input, in_flash, output, memory, scratch)) +
         unless_refused(stages.transform_weights(weights, output, stages.all_filters())) +
         unless_refused({static_cast<status_code>(shapes_run(arena)), "a model"}) +
         unless_refused(convolution<float, gemm>{image.input(1, height, 6, 8)}.validate());
}
