// XNNPACK as a peer. Its workspace is its indirection buffer, which is filled outside the region.
#pragma once

#include <malloc.h>
#include <xnnpack.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "../../cmake/compiler/convkit_model/cycles/a64/armcost.h"
#include "problem.hpp"

namespace arm_peers {

inline size_t heap_bytes() {
  const auto info = mallinfo2();
  return info.uordblks + info.hblkhd;
}

inline void check(xnn_status status) {
  if (status != xnn_status_success)
    throw std::runtime_error("XNNPACK status " + std::to_string(status));
}

template <class T>
workspace_bytes run_xnnpack(problem<T>& p, const std::string& region) {
  static_assert(problem<T>::slack >= XNN_EXTRA_BYTES);
  const bench::layer& l = p.l;
  const std::vector<float> scales(l.cout, p.scale);
  xnn_operator_t op = nullptr;
  const auto create = [&](auto function, auto... rest) {
    check(function(l.pad_top, l.pad_right, l.pad_bottom, l.pad_left, l.kh, l.kw, l.stride, l.stride,
                   l.dilation, l.dilation, l.groups, l.group_cin(), l.group_cout(), l.cin, l.cout,
                   rest..., 0, nullptr, nullptr, &op));
  };
  if constexpr (problem<T>::is_float) {
    create(xnn_create_convolution2d_nhwc_f32, p.weights.data(), p.bias.data(), 0.0F, INFINITY);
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
  if constexpr (problem<T>::is_float) {
    set_up(xnn_reshape_convolution2d_nhwc_f32, xnn_setup_convolution2d_nhwc_f32);
  } else {
    set_up(xnn_reshape_convolution2d_nhwc_qs8_qc8w, xnn_setup_convolution2d_nhwc_qs8_qc8w);
  }
  const size_t workspace = heap_bytes() - heap_created;

  armcost_begin(region.c_str());
  const xnn_status status = xnn_run_operator(op, nullptr);
  armcost_end();
  check(status);
  check(xnn_delete_operator(op));
  return workspace;
}

}  // namespace arm_peers
