// Just enough of the protocol-buffer wire format to read ONNX's test files on any target.
#pragma once

#include <cstdint>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace test {

class message {
 public:
  explicit message(const std::string& bytes) {
    for (std::size_t at = 0; at < bytes.size();) {
      const auto varint = [&] {
        std::uint64_t value = 0;
        for (int shift = 0;; shift += 7) {
          const auto byte = static_cast<unsigned char>(bytes.at(at++));
          value |= std::uint64_t{byte & 0x7fU} << shift;
          if (byte < 0x80) return value;
        }
      };
      const std::uint64_t key = varint();
      const auto field = static_cast<int>(key / 8);
      if (key % 8 == 0) {
        numbers_[field].push_back(static_cast<int>(varint()));
      } else {
        const auto length = static_cast<std::size_t>(key % 8 == 2   ? varint()
                                                     : key % 8 == 1 ? 8
                                                                    : 4);
        strings_[field].push_back(bytes.substr(at, length));
        at += length;
      }
    }
  }

  static message read(const std::string& path) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return message(bytes.str());
  }

  const std::vector<int>& numbers(int field) { return numbers_[field]; }
  const std::vector<std::string>& strings(int field) { return strings_[field]; }

 private:
  std::map<int, std::vector<int>> numbers_;
  std::map<int, std::vector<std::string>> strings_;
};

}  // namespace test
