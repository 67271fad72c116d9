// Reads NumPy's .npy files of little-endian float32, int32 or int8, in C order.
#pragma once

#include <cstdint>
#include <cstring>
#include <fstream>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

// Only the vector of the file's type is filled.
struct tensor {
  std::vector<int> shape;
  std::vector<float> reals;
  std::vector<std::int32_t> integers;
  std::vector<std::int8_t> bytes;
};

inline tensor read_npy(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  const std::string all{std::istreambuf_iterator<char>(file), {}};
  const std::size_t data = all.find('\n', 10) + 1;
  const std::string header = all.substr(0, data);
  const auto says = [&](const char* text) { return header.find(text) != std::string::npos; };
  if (header.rfind("\x93NUMPY", 0) != 0 || !says("'shape': ("))
    throw std::runtime_error(path + " is not a .npy file");
  if (!says("'fortran_order': False")) throw std::runtime_error(path + " is not in C order");

  tensor result;
  double count = 1;
  std::istringstream sizes(header.substr(header.find("'shape': (") + 10));
  for (int size = 0; sizes >> size; sizes.ignore()) {
    result.shape.push_back(size);
    count *= size > 0 ? size : 0;
  }
  const auto fill = [&](auto& values) {
    values.resize((all.size() - data) / sizeof values[0]);
    if (count == 0 || static_cast<double>(values.size()) != count)
      throw std::runtime_error(path + " is empty or cut short");
    std::memcpy(values.data(), &all[data], values.size() * sizeof values[0]);
  };
  if (says("'<f4'")) {
    fill(result.reals);
  } else if (says("'<i4'")) {
    fill(result.integers);
  } else if (says("'|i1'")) {
    fill(result.bytes);
  } else {
    throw std::runtime_error(path + " does not hold float32, int32 or int8");
  }
  return result;
}

}  // namespace example
