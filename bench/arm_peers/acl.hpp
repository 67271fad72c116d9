// Arm Compute Library as a peer. Its workspace is the scratch asked of its memory manager.
#pragma once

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

#include <cstring>
#include <memory>
#include <string>

#include "../../cmake/compiler/convkit_model/cycles/a64/armcost.h"
#include "problem.hpp"

namespace arm_peers {

namespace acl = arm_compute;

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
std::vector<T> channels_last(const problem<T>& p) {
  std::vector<T> result(p.weights.size());
  const size_t taps = p.l.filter_size();
  for (size_t i = 0; i < result.size(); i++) result[i % taps * p.l.cout + i / taps] = p.weights[i];
  return result;
}

template <class Function, class T>
workspace_bytes run_acl(problem<T>& p, const std::string& region) {
  constexpr bool depthwise = std::is_same_v<Function, acl::NEDepthwiseConvolutionLayer>;
  constexpr bool winograd = std::is_same_v<Function, acl::NEWinogradConvolutionLayer>;
  constexpr bool indirect = std::is_same_v<Function, acl::NEGEMMConv2d>;
  const bench::layer& l = p.l;
  if (depthwise ? l.groups == 1 || l.groups != l.cin : l.groups != 1) return {};
  if ((winograd || indirect) && l.dilation != 1) return {};

  using acl::DataType;
  const DataType type = p.is_float ? DataType::F32 : DataType::QASYMM8_SIGNED;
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
       type, p.scale, 0);
  init(b, acl::TensorShape(l.cout), p.is_float ? DataType::F32 : DataType::S32, p.scale * p.scale,
       0);
  init(out, acl::TensorShape(l.cout, l.out_w(), l.out_h()), type, p.output_scale, p.output_zero);

  const acl::PadStrideInfo pad(l.stride, l.stride, l.pad_left, l.pad_right, l.pad_top, l.pad_bottom,
                               acl::DimensionRoundingType::FLOOR);
  const acl::ActivationLayerInfo relu(acl::ActivationLayerInfo::ActivationFunction::RELU);
  const acl::Size2D dilation(l.dilation, l.dilation);
  const auto lifetimes = std::make_shared<acl::OffsetLifetimeManager>();
  const auto manager =
      std::make_shared<acl::MemoryManagerOnDemand>(lifetimes, std::make_shared<acl::PoolManager>());
  acl::Allocator allocator;

  Function function(manager);
  const auto configure = [&](const auto&... options) {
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

  for (acl::Tensor* tensor : {&in, &w, &b, &out}) tensor->allocator()->allocate();
  manager->populate(allocator, 1);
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
  return lifetimes->info().size;
}

}  // namespace arm_peers
