// XNNPACK, with its February 2022 interface, as a contender.
#include <xnnpack.h>

#include <cmath>
#include <cstdlib>
#include <stdexcept>

#include "contender.hpp"

namespace bench {
namespace {

std::size_t requested_bytes = 0;

const xnn_allocator counting_allocator{
    nullptr,
    [](void* /*context*/, std::size_t bytes) {
      return requested_bytes += bytes, std::malloc(bytes);
    },
    [](void* /*context*/, void* old, std::size_t bytes) {
      return requested_bytes += bytes, std::realloc(old, bytes);
    },
    [](void* /*context*/, void* old) { std::free(old); },
    [](void* /*context*/, std::size_t alignment, std::size_t bytes) {
      requested_bytes += bytes;
      return std::aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
    },
    [](void* /*context*/, void* old) { std::free(old); }};

template <class T>
class xnnpack : public contender {
 public:
  explicit xnnpack(const data& values) : output_(size(values.shape.output_size())) {
    const layer& l = values.shape;
    check(xnn_initialize(&counting_allocator));
    const auto create = [&](auto function, auto... operands) {
      const auto u = [](int value) { return static_cast<std::uint32_t>(value); };
      xnn_operator_t made = nullptr;
      check(function(u(l.pad_top), u(l.pad_right), u(l.pad_bottom), u(l.pad_left), u(l.kh), u(l.kw),
                     u(l.stride), u(l.stride), u(l.dilation), u(l.dilation), u(l.groups),
                     u(l.group_cin()), u(l.group_cout()), u(l.cin), u(l.cout), operands...,
                     /*flags=*/0, &made));
      operator_.reset(made);
    };
    const auto set_up = [&](auto function, const T* input) {  // Allocates the indirection buffer.
      requested_bytes = 0;
      check(function(operator_.get(), 1, size(l.h), size(l.w), input, output_.data(),
                     /*threadpool=*/nullptr));
      workspace_bytes = requested_bytes;
    };
    if constexpr (sizeof(T) == 1) {
      constexpr std::int8_t zero = zero_point;
      create(xnn_create_convolution2d_nhwc_qc8, zero, 1.0F, values.weight_scales.data(),
             values.int8.weights.data(), values.int8.bias.data(), zero, 1.0F, zero,
             std::int8_t{127});
      set_up(xnn_setup_convolution2d_nhwc_qc8, values.int8.input.data());
    } else {
      create(xnn_create_convolution2d_nhwc_f32, values.f32.weights.data(), values.f32.bias.data(),
             0.0F, INFINITY);
      set_up(xnn_setup_convolution2d_nhwc_f32, values.f32.input.data());
    }
  }

  void run() override { check(xnn_run_operator(operator_.get(), /*threadpool=*/nullptr)); }
  std::vector<float> output() override { return real_values(output_); }

 private:
  static void check(xnn_status status) {
    if (status != xnn_status_success)
      throw std::runtime_error("XNNPACK status " + std::to_string(status));
  }

  tensor<T> output_;
  std::unique_ptr<xnn_operator, decltype(&xnn_delete_operator)> operator_{nullptr,
                                                                          xnn_delete_operator};
};

const bool entered = enter({{"xnnpack", precision::f32, make<xnnpack<float>>},
                            {"xnnpack_int8", precision::int8, make<xnnpack<std::int8_t>>}});

}  // namespace
}  // namespace bench
