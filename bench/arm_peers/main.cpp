// Runs convolution layers through Arm Compute Library and XNNPACK, one armcost region each.
//
//   arm_peers LAYERS.csv [FILTER]
//
// Regions are named suite/layer/peer/type; FILTER is a regular expression searched for in that
// name. Batch 1, NHWC, bias, ReLU, one thread. Weights are prepared outside the region, and
// sampled outputs are checked against a plain loop. Prints one CSV row per region.
#include <arm_compute/runtime/Allocator.h>
#include <arm_compute/runtime/FunctionDescriptors.h>
#include <arm_compute/runtime/MemoryManagerOnDemand.h>
#include <arm_compute/runtime/NEON/functions/NEDepthwiseConvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEGEMMConv2d.h>
#include <arm_compute/runtime/NEON/functions/NEGEMMConvolutionLayer.h>
#include <arm_compute/runtime/NEON/functions/NEWinogradConvolutionLayer.h>
#include <arm_compute/runtime/OffsetLifetimeManager.h>
#include <arm_compute/runtime/PoolManager.h>
#include <arm_compute/runtime/Scheduler.h>
#include <arm_compute/runtime/Tensor.h>
#include <cpuinfo.h>
#include <malloc.h>
#include <xnnpack.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <memory>
#include <optional>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "../shared/armcost/armcost.h"

// ACL looks up the core type by CPU number. The guest has one CPU, whichever the host runs it on.
extern "C" int sched_getcpu() noexcept { return 0; }

namespace {
namespace acl = arm_compute;

struct Layer {
  std::string suite, name;
  int h, w, cin, cout, kh, kw, stride, top, left, bottom, right, dilation, groups;

  int out_h() const { return (h + top + bottom - (kh - 1) * dilation - 1) / stride + 1; }
  int out_w() const { return (w + left + right - (kw - 1) * dilation - 1) / stride + 1; }
  int depth() const { return kh * kw * (cin / groups); }
  size_t outputs() const { return size_t(out_h()) * out_w() * cout; }
  size_t macs() const { return outputs() * depth(); }
};

std::vector<Layer> read_layers(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line)) throw std::runtime_error("cannot read " + path);
  std::vector<Layer> layers;
  while (std::getline(file, line)) {
    if (line.empty()) continue;
    std::replace(line.begin(), line.end(), ',', ' ');
    std::istringstream fields(line);
    Layer l;
    fields >> l.suite >> l.name >> l.h >> l.w >> l.cin >> l.cout >> l.kh >> l.kw >> l.stride >>
        l.top >> l.left >> l.bottom >> l.right >> l.dilation >> l.groups;
    if (!fields ||
        std::min({l.h, l.w, l.cin, l.cout, l.kh, l.kw, l.stride, l.dilation, l.groups}) < 1 ||
        std::min(l.out_h(), l.out_w()) < 1)
      throw std::runtime_error("bad layer: " + line);
    layers.push_back(l);
  }
  return layers;
}

// One layer's tensors. T is float, int8_t or uint8_t; weights are OHWI.
template <class T>
struct Problem {
  static constexpr bool is_float = std::is_same_v<T, float>;
  static constexpr int weight_zero = std::is_unsigned_v<T> ? 128 : 0;
  static constexpr int input_zero = is_float ? 0 : weight_zero - 5;
  static constexpr int output_zero = is_float ? 0 : weight_zero - 100;
  static constexpr float scale = 1.0f / 128;  // of the input and of the weights
  using Bias = std::conditional_t<is_float, float, int32_t>;

  Layer l;
  float output_scale = std::sqrt(float(l.depth())) / 200;
  uint32_t seed = 1;
  std::vector<T> input = random<T>(size_t(l.h) * l.w * l.cin + XNN_EXTRA_BYTES);
  std::vector<T> weights = random<T>(size_t(l.cout) * l.depth());
  std::vector<Bias> bias = random<Bias>(l.cout);
  std::vector<T> output = std::vector<T>(l.outputs());

  template <class U>
  std::vector<U> random(size_t count) {
    std::vector<U> values(count);
    for (U& value : values) {
      seed = seed * 1664525u + 1013904223u;
      const int n = int((seed >> 16) % 255) - 127;
      value = is_float ? U(n / 127.0f) : U(n + weight_zero);
    }
    return values;
  }

  double expected(size_t index) const {
    const int oc = index % l.cout, ox = index / l.cout % l.out_w(), oy = index / l.cout / l.out_w();
    const int channels = l.cin / l.groups, first = oc / (l.cout / l.groups) * channels;
    double sum = bias[oc];
    for (int ky = 0; ky < l.kh; ky++) {
      for (int kx = 0; kx < l.kw; kx++) {
        const int y = oy * l.stride + ky * l.dilation - l.top,
                  x = ox * l.stride + kx * l.dilation - l.left;
        if (y < 0 || y >= l.h || x < 0 || x >= l.w) continue;
        const T* in = &input[(size_t(y) * l.w + x) * l.cin + first];
        const T* w = &weights[((size_t(oc) * l.kh + ky) * l.kw + kx) * channels];
        for (int c = 0; c < channels; c++) sum += double(in[c] - input_zero) * (w[c] - weight_zero);
      }
    }
    sum = std::max(sum, 0.0);
    if (is_float) return sum;
    return std::min(sum * scale * scale / output_scale + output_zero, 127.0 + weight_zero);
  }

  // Largest error at 256 points, first and last included: in quantisation steps, or for float
  // relative to the typical size of an output.
  double error() const {
    double worst = 0;
    for (size_t i = 0; i < 256; i++) {
      const size_t index = i == 1 ? output.size() - 1 : i * 2654435761u % output.size();
      const double difference = std::abs(output[index] - expected(index));
      if (std::isnan(difference)) return difference;
      worst = std::max(worst, difference);
    }
    return is_float ? worst / (std::sqrt(l.depth()) / 3) : worst;
  }
};

struct Memory {
  size_t workspace;  // ACL: scratch asked of its memory manager. XNNPACK: indirection buffer.
  size_t held;       // Everything else the operator keeps on the heap, mostly packed weights.
};

size_t heap_bytes() {
  const auto info = mallinfo2();
  return info.uordblks + info.hblkhd;
}

// Calls copy(address in the tensor, index in a dense array, elements) for each innermost row.
template <class Copy>
void for_each_row(acl::Tensor& tensor, Copy copy) {
  const acl::TensorShape& shape = tensor.info()->tensor_shape();
  for (size_t row = 0; row < shape.total_size_upper(1); row++) {
    const acl::Coordinates at(0, row % shape[1], row / shape[1] % shape[2],
                              row / shape[1] / shape[2]);
    copy(tensor.ptr_to_element(at), row * shape[0], shape[0]);
  }
}

template <class T>
void fill(acl::Tensor& tensor, const std::vector<T>& values) {
  for_each_row(tensor,
               [&](void* row, size_t i, size_t n) { std::memcpy(row, &values[i], n * sizeof(T)); });
}

// ACL wants depthwise weights as HWC.
template <class T>
std::vector<T> channels_last(const Problem<T>& p) {
  std::vector<T> result(p.weights.size());
  const size_t taps = p.l.depth();
  for (size_t i = 0; i < result.size(); i++) result[i % taps * p.l.cout + i / taps] = p.weights[i];
  return result;
}

template <class Function, class T>
std::optional<Memory> run_acl(Problem<T>& p, const std::string& region) {
  constexpr bool depthwise = std::is_same_v<Function, acl::NEDepthwiseConvolutionLayer>;
  constexpr bool winograd = std::is_same_v<Function, acl::NEWinogradConvolutionLayer>;
  constexpr bool indirect = std::is_same_v<Function, acl::NEGEMMConv2d>;
  const Layer& l = p.l;
  if (depthwise ? l.groups == 1 || l.groups != l.cin : l.groups != 1) return {};
  if ((winograd || indirect) && l.dilation != 1) return {};

  using acl::DataType;
  const DataType type = p.is_float      ? DataType::F32
                        : p.weight_zero ? DataType::QASYMM8
                                        : DataType::QASYMM8_SIGNED;
  const auto init = [&](acl::Tensor& tensor, acl::TensorShape shape, DataType element, float scale,
                        int zero) {
    acl::TensorInfo info(shape, 1, element);
    info.set_data_layout(acl::DataLayout::NHWC);
    if (!p.is_float) info.set_quantization_info(acl::QuantizationInfo(scale, zero));
    tensor.allocator()->init(info);
  };
  acl::Tensor in, w, b, out;
  init(in, acl::TensorShape(l.cin, l.w, l.h), type, p.scale, p.input_zero);
  init(w,
       depthwise ? acl::TensorShape(l.cout, l.kw, l.kh)
                 : acl::TensorShape(l.cin, l.kw, l.kh, l.cout),
       type, p.scale, p.weight_zero);
  init(b, acl::TensorShape(l.cout), p.is_float ? DataType::F32 : DataType::S32, p.scale * p.scale,
       0);
  init(out, acl::TensorShape(l.cout, l.out_w(), l.out_h()), type, p.output_scale, p.output_zero);

  const acl::PadStrideInfo pad(l.stride, l.stride, l.left, l.right, l.top, l.bottom,
                               acl::DimensionRoundingType::FLOOR);
  const acl::ActivationLayerInfo relu(acl::ActivationLayerInfo::ActivationFunction::RELU);
  const acl::Size2D dilation(l.dilation, l.dilation);
  const auto lifetimes = std::make_shared<acl::OffsetLifetimeManager>();
  const auto manager =
      std::make_shared<acl::MemoryManagerOnDemand>(lifetimes, std::make_shared<acl::PoolManager>());
  acl::Allocator allocator;

  const size_t heap_before = heap_bytes();
  Function function(manager);
  const auto configure = [&](auto... options) {
    if (!Function::validate(in.info(), w.info(), b.info(), out.info(), options...)) return false;
    function.configure(&in, &w, &b, &out, options...);
    return true;
  };
  if constexpr (depthwise) {
    if (!configure(pad, unsigned(l.cout / l.cin), relu, dilation)) return {};
  } else if constexpr (winograd) {
    if (!configure(pad, relu, /*enable_fast_math=*/true)) return {};
  } else if constexpr (indirect) {
    if (!configure(acl::Conv2dInfo(pad, dilation, relu, /*enable_fast_math=*/false, 1))) return {};
  } else {
    if (!configure(pad, acl::WeightsInfo(), dilation, relu)) return {};
  }

  const size_t heap_configured = heap_bytes();
  for (acl::Tensor* tensor : {&in, &w, &b, &out}) tensor->allocator()->allocate();
  manager->populate(allocator, 1);
  const size_t tensors_and_workspace = heap_bytes() - heap_configured;
  fill(in, p.input);
  fill(w, depthwise ? channels_last(p) : p.weights);
  fill(b, p.bias);

  function.run();  // prepare() alone leaves some weight packing to the first run.
  fill(out, p.output);
  armcost_begin(region.c_str());
  function.run();
  armcost_end();

  for_each_row(
      out, [&](void* row, size_t i, size_t n) { std::memcpy(&p.output[i], row, n * sizeof(T)); });
  return Memory{lifetimes->info().size, heap_bytes() - heap_before - tensors_and_workspace};
}

void check(xnn_status status) {
  if (status != xnn_status_success)
    throw std::runtime_error("XNNPACK status " + std::to_string(status));
}

template <class T>
std::optional<Memory> run_xnnpack(Problem<T>& p, const std::string& region) {
  const Layer& l = p.l;
  const std::vector<float> scales(l.cout, p.scale);
  xnn_operator_t op = nullptr;
  const auto create = [&](auto function, auto... rest) {
    check(function(l.top, l.right, l.bottom, l.left, l.kh, l.kw, l.stride, l.stride, l.dilation,
                   l.dilation, l.groups, l.cin / l.groups, l.cout / l.groups, l.cin, l.cout,
                   rest..., 0, nullptr, nullptr, &op));
  };
  const size_t heap_before = heap_bytes();
  if constexpr (Problem<T>::is_float) {
    create(xnn_create_convolution2d_nhwc_f32, p.weights.data(), p.bias.data(), 0.0f, INFINITY);
  } else {
    create(xnn_create_convolution2d_nhwc_qs8_qc8w, p.input_zero, p.scale, scales.data(),
           p.weights.data(), p.bias.data(), p.output_zero, p.output_scale, p.output_zero, 127);
  }
  const size_t heap_created = heap_bytes();
  std::vector<char> scratch;
  const auto set_up = [&](auto reshape, auto setup) {
    size_t bytes = 0, alignment = 1;
    check(reshape(op, 1, l.h, l.w, &bytes, &alignment, nullptr, nullptr, nullptr));
    scratch.resize(bytes + alignment);
    void* start = scratch.data();
    size_t space = scratch.size();
    check(setup(op, std::align(alignment, bytes, start, space), p.input.data(), p.output.data()));
  };
  if constexpr (Problem<T>::is_float) {
    set_up(xnn_reshape_convolution2d_nhwc_f32, xnn_setup_convolution2d_nhwc_f32);
  } else {
    set_up(xnn_reshape_convolution2d_nhwc_qs8_qc8w, xnn_setup_convolution2d_nhwc_qs8_qc8w);
  }
  const Memory memory{heap_bytes() - heap_created, heap_created - heap_before};

  armcost_begin(region.c_str());
  const xnn_status status = xnn_run_operator(op, nullptr);
  armcost_end();
  check(status);
  check(xnn_delete_operator(op));
  return memory;
}

// Returns false if the peer's output is wrong.
template <class T>
bool measure(const Layer& layer, const std::regex& filter, const char* peer,
             std::optional<Memory> run(Problem<T>&, const std::string&)) {
  const std::string region = layer.suite + "/" + layer.name + "/" + peer;
  if (!std::regex_search(region, filter)) return true;
  Problem<T> problem{layer};
  const std::optional<Memory> memory = run(problem, region);
  if (!memory) return true;
  const double error = problem.error();
  const bool correct = error <= (problem.is_float ? 1e-3 : 1.01);
  std::printf("%s,%zu,%zu,%zu,%.2g,%s\n", region.c_str(), layer.macs(), memory->workspace,
              memory->held, error, correct ? "ok" : "WRONG");
  std::fflush(stdout);
  return correct;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 3) throw std::runtime_error("usage: arm_peers LAYERS.csv [FILTER]");
  const std::vector<Layer> layers = read_layers(argv[1]);
  const std::regex filter(argc > 2 ? argv[2] : "");

  acl::Scheduler::set(acl::Scheduler::Type::ST);
  check(xnn_initialize(nullptr));
  const acl::CPUInfo& cpu = acl::Scheduler::get().cpu_info();
  std::fprintf(stderr, "ACL sees model %d, dot product %d; XNNPACK sees MIDR %#x, dot product %d\n",
               static_cast<int>(cpu.get_cpu_model()), cpu.has_dotprod(), cpuinfo_get_core(0)->midr,
               cpuinfo_has_arm_neon_dot());

  std::puts("region,macs,workspace_bytes,held_bytes,error,check");
  bool correct = true;
  for (const Layer& l : layers) {
    correct &= measure<float>(l, filter, "acl-gemm/f32", run_acl<acl::NEGEMMConvolutionLayer>);
    correct &= measure<float>(l, filter, "acl-indirect/f32", run_acl<acl::NEGEMMConv2d>);
    correct &=
        measure<float>(l, filter, "acl-winograd/f32", run_acl<acl::NEWinogradConvolutionLayer>);
    correct &=
        measure<float>(l, filter, "acl-depthwise/f32", run_acl<acl::NEDepthwiseConvolutionLayer>);
    correct &= measure<float>(l, filter, "xnnpack/f32", run_xnnpack);
    correct &= measure<int8_t>(l, filter, "acl-gemm/s8", run_acl<acl::NEGEMMConvolutionLayer>);
    correct &= measure<int8_t>(l, filter, "acl-indirect/s8", run_acl<acl::NEGEMMConv2d>);
    correct &=
        measure<int8_t>(l, filter, "acl-depthwise/s8", run_acl<acl::NEDepthwiseConvolutionLayer>);
    correct &= measure<int8_t>(l, filter, "xnnpack/s8", run_xnnpack);
  }
  return correct ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "arm_peers: %s\n", error.what());
  return 2;
}
