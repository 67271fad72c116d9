// oneDNN 3 as a contender. It must run with OMP_NUM_THREADS=1.
#include <oneapi/dnnl/dnnl.hpp>
#include <unordered_map>

#include "contender.hpp"

namespace bench {
namespace {

enum class mode { nhwc, blocked, int8 };

template <mode Mode>
class onednn : public contender {
  using memory = dnnl::memory;
  using tag = memory::format_tag;
  using type = memory::data_type;
  static constexpr bool is_int8 = Mode == mode::int8;

 public:
  explicit onednn(const data& values) {
    const layer& l = values.shape;
    const bool grouped = l.groups > 1;
    const type element = is_int8 ? type::s8 : type::f32;
    tag source_tag = tag::nhwc;
    tag target_tag = tag::nhwc;
    if (Mode == mode::blocked) {  // Other choices fall back to the slow "ref" kernel.
      const bool is_avx2 = dnnl::get_effective_cpu_isa() < dnnl::cpu_isa::avx512_core;
      target_tag = is_avx2 || (grouped && l.group_cout() % 16 == 8) ? tag::nChw8c : tag::nChw16c;
      source_tag = l.cin < 16 ? tag::any : target_tag;
    }
    const memory::dims source_dims{1, l.cin, l.h, l.w};
    memory::dims weight_dims{l.group_cout(), l.group_cin(), l.kh, l.kw};
    if (grouped) weight_dims.insert(weight_dims.begin(), l.groups);
    const memory::desc source(source_dims, element, tag::nhwc);
    const memory::desc weights(weight_dims, element, grouped ? tag::gohwi : tag::ohwi);
    const memory::desc bias({l.cout}, type::f32, tag::x);

    const dnnl::convolution_forward::primitive_desc plan(
        engine_, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_auto,
        {source_dims, element, source_tag}, {weight_dims, element, tag::any}, bias,
        {{1, l.cout, l.out_h(), l.out_w()}, element, target_tag}, {l.stride, l.stride},
        {l.dilation - 1, l.dilation - 1}, {l.pad_top, l.pad_left}, {l.pad_bottom, l.pad_right},
        attributes(values, bias));
    convolution_ = dnnl::convolution_forward(plan);
    kernel = plan.impl_info_str();
    workspace_bytes = plan.scratchpad_desc().get_size();

    tensor<float> real_bias = values.f32.bias;
    for (std::size_t f = 0; is_int8 && f < real_bias.size(); ++f) {  // It is added after scaling.
      real_bias[f] = static_cast<float>(values.int8.bias[f]) * values.weight_scales[f];
    }
    const auto either = [](const void* real, const void* integer) {
      return is_int8 ? integer : real;
    };
    arguments_[DNNL_ARG_SRC] =
        copy(either(values.f32.input.data(), values.int8.input.data()), source, plan.src_desc());
    arguments_[DNNL_ARG_WEIGHTS] =
        copy(either(values.f32.weights.data(), values.int8.weights.data()), weights,
             plan.weights_desc());
    arguments_[DNNL_ARG_BIAS] = copy(real_bias.data(), bias, bias);
    arguments_[DNNL_ARG_DST] = memory(plan.dst_desc(), engine_);
    arguments_[DNNL_ARG_SCRATCHPAD] = memory(plan.scratchpad_desc(), engine_);
  }

  void run() override {
    convolution_.execute(stream_, arguments_);
    stream_.wait();
  }

  std::vector<float> output() override {
    const memory& target = arguments_[DNNL_ARG_DST];
    const memory::desc nhwc(target.get_desc().get_dims(), type::f32, tag::nhwc);
    const memory plain = copy(target.get_data_handle(), target.get_desc(), nhwc);
    const auto* const first = static_cast<const float*>(plain.get_data_handle());
    std::vector<float> values(first, first + nhwc.get_size() / sizeof(float));
    for (float& value : values) value -= is_int8 ? zero_point : 0;
    return values;
  }

 private:
  dnnl::primitive_attr attributes(const data& values, const memory::desc& per_filter) {
    dnnl::primitive_attr result;
    result.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    if (!is_int8) {  // With int8, saturation at the zero point is the ReLU.
      dnnl::post_ops relu;
      relu.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
      result.set_post_ops(relu);
      return result;
    }
    result.set_scales_mask(DNNL_ARG_WEIGHTS, values.shape.groups > 1 ? 0b11 : 0b1);
    arguments_[DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS] =
        copy(values.weight_scales.data(), per_filter, per_filter);
    for (const int argument : {DNNL_ARG_SRC, DNNL_ARG_DST}) {
      const memory::desc scalar({1}, type::s32, tag::x);
      result.set_zero_points_mask(argument, 0);
      arguments_[DNNL_ARG_ATTR_ZERO_POINTS | argument] = copy(&zero_point, scalar, scalar);
    }
    return result;
  }

  memory copy(const void* values, const memory::desc& from, const memory::desc& to) {
    memory source(from, engine_, const_cast<void*>(values));
    memory result(to, engine_);
    dnnl::reorder(source, result).execute(stream_, source, result);
    stream_.wait();
    return result;
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  dnnl::convolution_forward convolution_;
  std::unordered_map<int, memory> arguments_;
};

const bool entered = enter({{"onednn", precision::f32, make<onednn<mode::nhwc>>},
                            {"onednn_blocked", precision::f32, make<onednn<mode::blocked>>},
                            {"onednn_int8", precision::int8, make<onednn<mode::int8>>}});

}  // namespace
}  // namespace bench
