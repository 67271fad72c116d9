// Runs one float layer for test_onnx_runtime.py.
#include <convkit/convkit.hpp>
#include <vector>

// Sizes go by depth, height and width, and the pads as in ONNX.
struct description {
  int batch, channels, filters, groups, is_transposed, is_planar, pad_mode;
  int size[3], kernel[3], stride[3], dilation[3], output_padding[3], pad[6];
};

extern "C" bool convolve(const description& d, const float* weights, const float* bias,
                         const float* input, float* output, int outputs) {
  using namespace convkit;
  constexpr padding_mode modes[] = {zeros, reflect, replicate, circular};
  const convolution<float> conv{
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
  return conv.output_size() == static_cast<std::size_t>(outputs) &&
         conv.pack({weights, conv.weights_size()}, {bias, static_cast<std::size_t>(d.filters)},
                   {packed.data(), packed.size()})
             .ok() &&
         conv.run({input, conv.input_size()}, {packed.data(), packed.size()},
                  {output, conv.output_size()}, {scratch.data(), scratch.size()})
             .ok();
}
