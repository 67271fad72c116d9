// oneDNN's and XNNPACK's side of the feature benchmark. It must run with OMP_NUM_THREADS=1.
#include <xnnpack.h>

#include <cmath>
#include <oneapi/dnnl/dnnl.hpp>
#include <stdexcept>
#include <unordered_map>

#include "features.hpp"

namespace bench {

prepared with_onednn(const peer_layer& l) {
  using memory = dnnl::memory;
  using tag = memory::format_tag;
  const bool is_3d = l.size[0] > 1;
  memory::dims in{1, l.channels};
  memory::dims out{1, l.filters};
  memory::dims kernel{l.filters, l.channels};
  memory::dims strides;
  memory::dims pads;
  for (int axis = is_3d ? 0 : 1; axis < 3; ++axis) {
    in.push_back(l.size[axis]);
    out.push_back(l.output(axis));
    kernel.push_back(l.kernel[axis]);
    strides.push_back(l.stride_of(axis));
    pads.push_back(l.pad_of(axis));
  }
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
  const auto described = [](const memory::dims& dims, tag order) {
    return memory::desc(dims, memory::data_type::f32, order);
  };
  const memory::desc source = described(in, is_3d ? tag::ndhwc : tag::nhwc);
  const memory::desc target = described(out, is_3d ? tag::ndhwc : tag::nhwc);
  const auto filled = [&](const memory::desc& from, const memory::desc& to) {
    tensor<float> values = noise<float>(from.get_size() / sizeof(float));
    memory plain(from, engine, values.data());
    memory result(to, engine);
    dnnl::reorder(plain, result).execute(stream, plain, result);
    stream.wait();
    return result;
  };
  const auto prepare = [&](const auto& plan) {
    const memory output(target, engine);
    const std::unordered_map<int, memory> arguments{
        {DNNL_ARG_SRC, filled(source, source)},
        {DNNL_ARG_WEIGHTS,
         filled(described(kernel, is_3d ? tag::odhwi : tag::ohwi), plan.weights_desc())},
        {DNNL_ARG_DST, output}};
    return prepared{[arguments, engine, stream, primitive = dnnl::primitive(plan)]() mutable {
                      primitive.execute(stream, arguments);
                      stream.wait();
                    },
                    "oneDNN",
                    [=] {
                      const auto* const first = static_cast<const float*>(output.get_data_handle());
                      return tensor<float>(first, first + target.get_size() / sizeof(float));
                    }};
  };
  const auto forward = dnnl::prop_kind::forward_inference;
  if (l.is_transposed) {
    return prepare(dnnl::deconvolution_forward::primitive_desc(
        engine, forward, dnnl::algorithm::deconvolution_direct, source, described(kernel, tag::any),
        target, strides, pads, pads));
  }
  return prepare(dnnl::convolution_forward::primitive_desc(
      engine, forward, dnnl::algorithm::convolution_auto, source, described(kernel, tag::any),
      target, strides, pads, pads));
}

prepared with_xnnpack(const peer_layer& l) {
  const auto check = [](xnn_status status) {
    if (status != xnn_status_success)
      throw std::runtime_error("XNNPACK status " + std::to_string(status));
  };
  const auto u = [](int value) { return static_cast<std::uint32_t>(value); };
  const auto input =
      std::make_shared<tensor<float>>(noise<float>(size(l.size[1] * l.size[2] * l.channels)));
  const auto output = std::make_shared<tensor<float>>(size(l.output(1) * l.output(2) * l.filters));
  xnn_operator_t made = nullptr;
  check(xnn_initialize(nullptr));
  check(xnn_create_deconvolution2d_nhwc_f32(
      u(l.pad_of(1)), u(l.pad_of(2)), u(l.pad_of(1)), u(l.pad_of(2)), u(l.kernel[1]),
      u(l.kernel[2]), u(l.stride_of(1)), u(l.stride_of(2)), 1, 1, 1, u(l.channels), u(l.filters),
      u(l.channels), u(l.filters),
      noise<float>(size(l.filters * l.kernel[1] * l.kernel[2] * l.channels)).data(), nullptr,
      -INFINITY, INFINITY, 0, &made));
  const std::shared_ptr<xnn_operator> owner(made, xnn_delete_operator);
  check(xnn_setup_deconvolution2d_nhwc_f32(made, 1, u(l.size[1]), u(l.size[2]), 0, 0, input->data(),
                                           output->data(), nullptr));
  return {[check, owner, input] { check(xnn_run_operator(owner.get(), nullptr)); }, "XNNPACK",
          [output] { return *output; }};
}

}  // namespace bench
