// One convolution on OpenMP's threads.
#include <omp.h>

#include <convkit/convkit.hpp>

#include "buffers.hpp"

int main() {
  const auto layer = convkit::layer{}.input(1, 56, 56, 64).filters(64, 3, 3).pad_same();
  const convkit::convolution<float, convkit::winograd<4, 4, 3, 3>> conv{
      layer, convkit::options{}.workers(omp_get_max_threads())};
  const std::vector<float> input = example::random_floats(conv.input_size());
  example::loaded ready(conv, example::random_floats(conv.weights_size()), {});

  const auto openmp = [](std::size_t parts, std::size_t workers, const auto& task) {
#pragma omp parallel for schedule(dynamic) num_threads(static_cast<int>(workers))
    for (std::size_t part = 0; part < parts; ++part)
      task(part, static_cast<std::size_t>(omp_get_thread_num()));
  };
  std::vector<float> output(conv.output_size());
  example::check(conv.run(openmp, input, {ready.packed.data(), ready.packed.size()}, output,
                          {ready.scratch.data(), ready.scratch.size()}));

  std::vector<float> alone;
  ready.run(input, alone);
  std::printf("%zu parts on %d threads: %s\n", conv.parts(), omp_get_max_threads(),
              output == alone ? "the same bits as on one" : "WRONG");
  return output == alone ? 0 : 1;
}
