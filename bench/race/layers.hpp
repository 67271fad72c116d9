// The list of layers to measure: a CSV file with a header.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace bench {

struct layer {
  std::string suite, name;
  int h, w, cin, cout, kh, kw, stride, pad_top, pad_left, pad_bottom, pad_right, dilation, groups;

  [[nodiscard]] int out_h() const {
    return (h + pad_top + pad_bottom - (kh - 1) * dilation - 1) / stride + 1;
  }
  [[nodiscard]] int out_w() const {
    return (w + pad_left + pad_right - (kw - 1) * dilation - 1) / stride + 1;
  }
  [[nodiscard]] int group_cin() const { return cin / groups; }
  [[nodiscard]] int group_cout() const { return cout / groups; }
  [[nodiscard]] int filter_size() const { return kh * kw * group_cin(); }
  [[nodiscard]] int input_size() const { return h * w * cin; }
  [[nodiscard]] int output_size() const { return out_h() * out_w() * cout; }
  [[nodiscard]] double macs() const { return 1.0 * output_size() * filter_size(); }
};

// Throws, naming the line and the cause, if the file is not such a list.
std::vector<layer> read_layers(const std::string& path);

}  // namespace bench
