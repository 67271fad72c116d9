// Convolves layers of real networks with each policy that takes them, and checks the results
// against the plain loop.
#include <chrono>
#include <convkit/convkit.hpp>
#include <string>

#include "buffers.hpp"

namespace {

using namespace convkit;

class contest {
 public:
  contest(const char* title, const layer& description)
      : layer_(description.pad_same().activation(relu())) {
    const convolution<float, reference> plain{layer_};
    const auto filters = static_cast<std::size_t>(plain.output_shape().channels);
    const std::size_t terms = plain.weights_size() / filters;
    input_ = example::random_floats(plain.input_size());
    weights_ =
        example::random_floats(plain.weights_size(), 1 / std::sqrt(static_cast<float>(terms)));
    bias_ = example::random_floats(filters);
    std::printf("\n%s\n", title);
    enter<reference>();
  }

  template <class Policy>
  bool enter() {
    const convolution<float, Policy> conv{layer_};
    if (!conv.validate().ok()) return true;
    example::loaded ready(conv, weights_, bias_);
    std::vector<float> output;
    double best = HUGE_VAL;
    for (double spent = 0; spent < 50;) {
      const auto start = std::chrono::steady_clock::now();
      ready.run(input_, output);
      const std::chrono::duration<double, std::milli> taken =
          std::chrono::steady_clock::now() - start;
      best = std::min(best, taken.count());
      spent += taken.count();
    }
    if (expected_.empty()) {
      expected_ = output;
      plain_time_ = best;
    }
    const bool is_right = example::agree(output, expected_, 2e-5F);
    const std::string name =
        std::string(std::is_same_v<Policy, automatic> ? "automatic: " : "") + conv.name();
    std::printf("  %-30s %9.3f ms %7.1fx %7zu bytes of workspace  %s\n", name.c_str(), best,
                plain_time_ / best, conv.workspace_bytes(), is_right ? "correct" : "WRONG");
    return is_right;
  }

 private:
  layer layer_;
  std::vector<float> input_, weights_, bias_, expected_;
  double plain_time_ = 0;
};

template <class... Policies>
bool race(const char* title, const layer& description) {
  contest all(title, description);
  int wrong = 0;
  ((wrong += all.enter<Policies>() ? 0 : 1), ...);
  return wrong == 0;
}

}  // namespace

int main() {
  std::printf("convkit back end: %s. Speed-ups are over the plain loop.\n", backend());
  const bool results[] = {
      race<gemm, direct<3, 1>, winograd<2, 2, 3, 3>, winograd<4, 4, 3, 3>, automatic>(
          "ResNet-18, 3x3 on 56x56x64", layer{}.input(1, 56, 56, 64).filters(64, 3, 3)),
      race<gemm, direct<7, 2>, automatic>(
          "ResNet-18, 7x7 at stride 2 on 224x224x3",
          layer{}.input(1, 224, 224, 3).filters(64, 7, 7).stride(2, 2)),
      race<gemm, winograd<1, 2, 1, 7>, automatic>("Inception v3, 1x7 on 17x17x160",
                                                  layer{}.input(1, 17, 17, 160).filters(160, 1, 7)),
      race<gemm, automatic>("MobileNet v2, 1x1 on 14x14x384",
                            layer{}.input(1, 14, 14, 384).filters(64, 1, 1)),
      race<depthwise<3, 1>, automatic>("MobileNet v2, depthwise 3x3 on 112x112x32",
                                       layer{}.input(1, 112, 112, 32).filters(32, 3, 3).groups(32)),
  };
  return std::count(std::begin(results), std::end(results), false) == 0 ? 0 : 1;
}
