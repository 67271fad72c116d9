// Executors, the thread pool, and many threads on one plan. CI runs these under ThreadSanitizer.
#include <atomic>
#include <convkit/convkit.hpp>
#include <convkit/thread_pool.hpp>

#include "../docs/examples/buffers.hpp"
#include "support/catch.hpp"

using namespace convkit;

namespace {

using any_plan =
    convolution<float, one_of<winograd<4, 4, 3, 3>, depthwise<3, 1>, direct<1, 1>, gemm>>;

constexpr layer shared_layer = layer{}.input(2, 20, 19, 20).filters(72, 3, 3).pad_same();
constexpr layer layers[] = {shared_layer,
                            shared_layer.layout(nchw),
                            shared_layer.input(1, 4, 4, 20),
                            shared_layer.filters(20, 3, 3).groups(20),
                            shared_layer.filters(72, 1, 1).activation(silu()),
                            shared_layer.stride(2, 2).layout(nchw)};

struct job : example::loaded<any_plan> {
  std::vector<float> input, expected;

  job(const layer& l, int workers)
      : loaded(any_plan{l, options{}.workers(workers)},
               example::random_floats(convolution<float, gemm>{l}.weights_size()), {}),
        input(example::random_floats(plan.input_size())) {
    run(input, expected);
  }

  template <class Executor>
  status run_on(Executor&& executor, std::vector<float>& output, std::vector<char>& memory) const {
    return plan.run(executor, input, {packed.data(), packed.size()}, output,
                    {memory.data(), memory.size()});
  }
};

}  // namespace

TEST_CASE("a pool of any size gives the bits of one thread") {
  for (const std::size_t threads : {0U, 1U, 3U, 6U}) {
    thread_pool pool(threads);
    for (const layer& l : layers) {
      job j(l, 4);
      std::vector<float> output(j.expected.size());
      REQUIRE(j.run_on(pool, output, j.scratch).ok());
      CHECK(output == j.expected);
    }
  }
}

TEST_CASE("a layer that is worth sharing has a part for every worker") {
  const layer deep = layer{}.input(1, 14, 14, 256).filters(256, 3, 3).pad_same();
  const layer signal = layer{}.input(1, 1, 111, 768).filters(192, 1, 3).pad_same();
  const layer separable = layer{}.input(1, 7, 7, 1024).filters(1024, 3, 3).groups(1024).pad_same();
  for (const layer& l : {deep, signal, separable, deep.filters(32, 1, 1)})
    CHECK(job(l, 16).plan.parts() >= 16);
}

TEST_CASE("many threads share one plan, its weights and one pool") {
  thread_pool pool(2);
  for (const layer& l : layers) {
    const job j(l, 2);
    std::atomic<int> right{0};
    std::vector<std::thread> threads(8);
    for (std::thread& thread : threads) {
      thread = std::thread([&] {
        std::vector<char> memory(j.scratch.size());
        std::vector<float> alone(j.expected.size());
        std::vector<float> pooled = alone;
        const bool ran = j.plan
                             .run(j.input, {j.packed.data(), j.packed.size()}, alone,
                                  {memory.data(), memory.size()})
                             .ok() &&
                         j.run_on(pool, pooled, memory).ok();
        right += ran && alone == j.expected && pooled == j.expected ? 1 : 0;
      });
    }
    for (std::thread& thread : threads) thread.join();
    CHECK(right == 8);
  }
}

TEST_CASE("an executor is not called with bad buffers, and may not stray") {
  job j(shared_layer, 2);
  std::vector<float> output(j.expected.size());
  std::vector<float> too_short(1);
  int calls = 0;
  const auto stray = [&](std::size_t parts, std::size_t workers, const auto& task) {
    ++calls;
    task(parts, 0);
    task(0, workers);
  };
  CHECK(j.run_on(stray, too_short, j.scratch).code() == status_code::short_buffer);
  CHECK(calls == 0);
  CHECK(j.run_on(stray, output, j.scratch).code() == status_code::invalid_argument);
  CHECK(output == std::vector<float>(output.size()));
}
