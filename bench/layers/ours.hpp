// convkit as a contender.
#pragma once

#include <convkit/convkit.hpp>
#include <convkit/thread_pool.hpp>
#include <type_traits>

#include "../shared/check.hpp"
#include "contender.hpp"

namespace bench {

struct setting {
  convkit::options options;
  bool planar = false;
  std::size_t threads = 1;
};

inline convkit::layer layer_of(const layer& l, const setting& how) {
  return convkit::layer{}
      .input(1, l.h, l.w, l.cin)
      .filters(l.cout, l.kh, l.kw)
      .stride(l.stride, l.stride)
      .dilation(l.dilation, l.dilation)
      .groups(l.groups)
      .pad(l.pad_top, l.pad_left, l.pad_bottom, l.pad_right)
      .layout(how.planar ? convkit::nchw : convkit::nhwc)
      .activation(convkit::relu());
}

template <class Values>
Values transposed(const Values& values, std::size_t columns) {
  Values result(values.size());
  const std::size_t rows = values.size() / columns;
  for (std::size_t i = 0; i < values.size(); ++i)
    result[i % columns * rows + i / columns] = values[i];
  return result;
}

template <class T, class Plan>
class ours : public contender {
 public:
  ours(const data& values, const Plan& conv, const setting& how)
      : conv_(conv),
        how_(how),
        output_(conv.output_size()),
        packed_(conv.packed_bytes()),
        scratch_(conv.workspace_bytes()),
        pool_(how.threads) {
    const convkit::packed_weights packed{packed_.data(), packed_.size()};
    if constexpr (std::is_same_v<T, std::int8_t>) {
      input_ = values.int8.input;
      const auto scales = convkit::quantization{}
                              .input(1, zero_point)
                              .weights(values.weight_scales)
                              .output(1, zero_point);
      check(conv.pack(values.int8.weights, values.int8.bias, scales, packed));
    } else {
      const auto converted = [](const tensor<float>& from) {
        return tensor<T>(from.begin(), from.end());
      };
      input_ = converted(values.f32.input);
      check(conv.pack(converted(values.f32.weights), converted(values.f32.bias), packed));
    }
    if (how.planar) input_ = transposed(input_, size(values.shape.cin));
    kernel = conv.name();
    workspace_bytes = conv.workspace_bytes();
  }

  void run() override {
    const convkit::const_packed_weights packed{packed_.data(), packed_.size()};
    const convkit::workspace scratch{scratch_.data(), scratch_.size()};
    check(how_.threads > 1 ? conv_.run(pool_, input_, packed, output_, scratch)
                           : conv_.run(input_, packed, output_, scratch));
  }

  std::vector<float> output() override {
    const std::size_t pixels = output_.size() / size(conv_.output_shape().channels);
    return real_values(how_.planar ? transposed(output_, pixels) : output_);
  }

 private:
  Plan conv_;
  setting how_;
  tensor<T> input_, output_;
  tensor<unsigned char> packed_, scratch_;
  convkit::thread_pool pool_;
};

template <class T, class Policy = convkit::automatic, class Plan = convkit::convolution<T, Policy>>
entry our_entry(const std::string& name, const setting& how = {}) {
  const precision type = sizeof(T) == 4   ? precision::f32
                         : sizeof(T) == 2 ? precision::f16
                                          : precision::int8;
  return {name, type, [how](const data& values) -> std::unique_ptr<contender> {
            const Plan conv{layer_of(values.shape, how), how.options};
            if (!conv.validate().ok()) return nullptr;
            return std::make_unique<ours<T, Plan>>(values, conv, how);
          }};
}

}  // namespace bench
