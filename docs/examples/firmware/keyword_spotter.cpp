// MLPerf Tiny's keyword spotter on bare metal. Its weights are packed by the compiler and live in
// flash, so start-up does nothing.
#include "board.hpp"
#include "model.hpp"

namespace {

constexpr const char* words[] = {"down",  "go",   "left", "no",  "off",     "on",
                                 "right", "stop", "up",   "yes", "silence", "unknown"};
constexpr std::size_t classes = model::classifier::conv.output_size();
constexpr std::size_t channels = model::classifier::conv.input_size();

template <class... Steps>
class network {
 public:
  static bool classify(convkit::span<const std::int8_t> input, convkit::span<std::int8_t> logits) {
    convkit::span<const std::int8_t> features = input;
    if (!(apply<Steps>(features) && ...)) return false;

    std::int8_t means[channels];
    const auto pixels = static_cast<int>(features.size() / channels);
    for (std::size_t c = 0; c < channels; ++c) {
      int sum = 0;
      for (std::size_t i = c; i < features.size(); i += channels) sum += features[i];
      means[c] = static_cast<std::int8_t>((sum + (sum < 0 ? -pixels : pixels) / 2) / pixels);
    }
    return model::classifier::conv.run(means, model::classifier::packed, logits, scratch).ok();
  }

 private:
  // The steps take turns with two buffers.
  template <class Step>
  static bool apply(convkit::span<const std::int8_t>& tensor) {
    const convkit::span<std::int8_t> output = buffers[tensor.data() == buffers[0] ? 1 : 0];
    const convkit::status result = Step::conv.run(tensor, Step::packed, output, scratch);
    if (!result.ok()) board::print(result.message(), "\n");
    tensor = {output.data(), Step::conv.output_size()};
    return result.ok();
  }

  static constexpr std::size_t largest_output() {
    std::size_t most = 0;
    ((most = Steps::conv.output_size() > most ? Steps::conv.output_size() : most), ...);
    return most;
  }

  inline static std::int8_t buffers[2][largest_output()];
  inline static convkit::static_workspace<convkit::shared_workspace_bytes(Steps::conv...,
                                                                          model::classifier::conv)>
      scratch;
};

}  // namespace

int firmware_main() {
  constexpr std::size_t utterances = sizeof model::logits / classes;
  constexpr std::size_t length = sizeof model::inputs / utterances;
  int differences = 0;
  for (std::size_t i = 0; i < utterances; ++i) {
    std::int8_t logits[classes];
    if (!model::features<network>::classify({model::inputs + i * length, length}, logits)) return 2;
    std::size_t best = 0;
    for (std::size_t word = 0; word < classes; ++word) {
      best = logits[word] > logits[best] ? word : best;
      differences += logits[word] == model::logits[i * classes + word] ? 0 : 1;
    }
    board::print(words[best], "\n");
  }
  board::print(differences, " logits differ from TensorFlow Lite's\n");
  return differences == 0 ? 0 : 1;
}
