// The list of layers to measure: a CSV file with a header.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "csv.hpp"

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
};

// Throws, naming the line and the cause, if the file is not such a list.
inline std::vector<layer> read_layers(const std::string& path) {
  std::vector<layer> layers;
  for (const csv_row& row : read_csv(path)) {
    const auto at_least = [&](int least, const char* column) {
      const int value = row.number<int>(column);
      if (value < least || value > 1 << 24) row.fail(std::string(column) + " is out of range");
      return value;
    };
    const layer l{row.text("suite"),        row.text("name"),        at_least(1, "h"),
                  at_least(1, "w"),         at_least(1, "cin"),      at_least(1, "cout"),
                  at_least(1, "kh"),        at_least(1, "kw"),       at_least(1, "stride"),
                  at_least(0, "pad_top"),   at_least(0, "pad_left"), at_least(0, "pad_bottom"),
                  at_least(0, "pad_right"), at_least(1, "dilation"), at_least(1, "groups")};
    const double height = l.h + l.pad_top + l.pad_bottom;
    const double width = l.w + l.pad_left + l.pad_right;
    if ((l.suite + l.name).find(',') != std::string::npos) row.fail("a name holds a comma");
    if (l.cin % l.groups != 0 || l.cout % l.groups != 0)
      row.fail("groups must divide cin and cout");
    if (height <= (l.kh - 1.0) * l.dilation || width <= (l.kw - 1.0) * l.dilation) {
      row.fail("the kernel is larger than the padded input");
    }
    if (std::max(height * width * std::max(l.cin, l.cout),
                 1.0 * l.kh * l.kw * l.group_cin() * l.cout) > 1e9) {
      row.fail("the layer is too large to benchmark");
    }
    layers.push_back(l);
  }
  return layers;
}

}  // namespace bench
