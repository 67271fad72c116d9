// Runs one float or uint8 layer for test_onnx_runtime.py.
#include <convkit/convkit.hpp>
#include <vector>

// Sizes go by depth, height and width, and the pads as in ONNX.
struct description {
  int batch, channels, filters, groups, is_transposed, is_planar, pad_mode;
  int size[3], kernel[3], stride[3], dilation[3], output_padding[3], pad[6];
};

namespace {

using namespace convkit;

template <class T, class Bias, class... Scales>
bool convolve(const description& d, const T* weights, const Bias* bias, const T* input,
              span<T> output, const Scales&... scales) {
  constexpr padding_mode modes[] = {zeros, reflect, replicate, circular};
  const convolution<T> conv{
      layer{}
          .input(d.batch, d.size[0], d.size[1], d.size[2], d.channels)
          .filters(d.filters, d.kernel[0], d.kernel[1], d.kernel[2])
          .groups(d.groups)
          .stride(d.stride[0], d.stride[1], d.stride[2])
          .dilation(d.dilation[0], d.dilation[1], d.dilation[2])
          .pad(d.pad[0], d.pad[1], d.pad[2], d.pad[3], d.pad[4], d.pad[5])
          .pad_mode(modes[d.pad_mode])
          .transposed(d.is_transposed != 0)
          .output_padding(d.output_padding[0], d.output_padding[1], d.output_padding[2])
          .layout(d.is_planar != 0 ? nchw : nhwc)
          .weight_layout(d.is_transposed != 0 ? iohw : oihw)};
  std::vector<char> packed(conv.packed_bytes());
  std::vector<char> scratch(conv.workspace_bytes());
  return conv.output_size() == output.size() &&
         conv.pack({weights, conv.weights_size()}, {bias, static_cast<std::size_t>(d.filters)},
                   scales..., {packed.data(), packed.size()})
             .ok() &&
         conv.run({input, conv.input_size()}, {packed.data(), packed.size()}, output,
                  {scratch.data(), scratch.size()})
             .ok();
}

}  // namespace

extern "C" bool convolve_floats(const description& d, const float* weights, const float* bias,
                                const float* input, float* output, unsigned outputs) {
  return convolve<float>(d, weights, bias, input, {output, outputs});
}

// The scales and zero points are those of the input, the weights and the output.
extern "C" bool convolve_bytes(const description& d, const std::uint8_t* weights,
                               const std::int32_t* bias, const std::uint8_t* input,
                               std::uint8_t* output, unsigned outputs, const float* scales,
                               const std::uint8_t* zero_points) {
  return convolve<std::uint8_t>(d, weights, bias, input, {output, outputs},
                                quantization{}
                                    .input(scales[0], zero_points[0])
                                    .weights(scales[1])
                                    .weight_zero_points(zero_points[1])
                                    .output(scales[2], zero_points[2]));
}
