// Runs a trained float or int8 model on each of its inputs, prints the classes, and compares the
// logits with TensorFlow Lite's.
#include <algorithm>
#include <convkit/convkit.hpp>
#include <cstdio>
#include <type_traits>

#include "network.hpp"

namespace {

using example::tensor;

void check(convkit::status result) {
  if (!result.ok()) throw std::runtime_error(result.message());
}

// `values` picks the tensors' vector of T.
template <class T>
example::operation plan(const example::convolution_spec& spec, std::vector<T> tensor::* values) {
  const convkit::convolution<T> conv{spec.layer};
  check(conv.validate());
  if ((spec.weights.*values).size() != conv.weights_size())
    throw std::runtime_error("the weights do not match their operator");
  std::vector<char> packed(conv.packed_bytes());
  std::vector<char> scratch(conv.workspace_bytes());
  if constexpr (std::is_same_v<T, float>) {
    check(conv.pack(spec.weights.reals, spec.bias.reals, {packed.data(), packed.size()}));
  } else {
    check(conv.pack(spec.weights.bytes, spec.bias.integers, spec.scales,
                    {packed.data(), packed.size()}));
  }
  const convkit::shape out = conv.output_shape();
  std::printf("%3d x %3d x %3d  %s\n", out.height, out.width, out.channels, conv.name());

  return [=](const tensor& input) mutable {
    tensor output{{out.batch, out.height, out.width, out.channels}, {}, {}, {}};
    (output.*values).resize(out.size());
    check(conv.run(input.*values, {packed.data(), packed.size()}, output.*values,
                   {scratch.data(), scratch.size()}));
    return output;
  };
}

template <class T>
long top_class(const std::vector<T>& logits) {
  return std::max_element(logits.begin(), logits.end()) - logits.begin();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: classify MODEL_FOLDER");
  example::network model(argv[1], [](const example::convolution_spec& spec) {
    return spec.weights.bytes.empty() ? plan(spec, &tensor::reals) : plan(spec, &tensor::bytes);
  });
  const tensor inputs = model.read("inputs");
  const tensor expected = model.read("logits");
  std::printf("back end: %s\n", convkit::backend());
  int mismatches = 0;
  for (int i = 0; i < inputs.shape.at(0); ++i) {
    const tensor logits = model.logits(example::slice(inputs, i));
    const bool is_right = example::matches(logits, example::slice(expected, i), 1e-4);
    mismatches += is_right ? 0 : 1;
    std::printf("input %d: class %ld%s\n", i,
                logits.bytes.empty() ? top_class(logits.reals) : top_class(logits.bytes),
                is_right ? "" : ", but the logits differ from logits.npy");
  }
  return mismatches == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
