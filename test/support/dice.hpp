// Random choices that are the same on every platform, or that a fuzzer's bytes dictate.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace test {

class dice {
 public:
  // The script decides the first rolls, a byte each, and seeds the rest.
  constexpr explicit dice(std::string_view seed, std::string_view script = {}) : script_(script) {
    for (const std::string_view text : {seed, script}) {
      for (const char c : text) state_ = state_ * 1099511628211U + static_cast<unsigned char>(c);
    }
  }

  // Both ends are included.
  int between(int low, int high) {
    const auto count = static_cast<std::uint64_t>(std::int64_t{high} - low + 1);
    std::uint64_t roll = next() >> 16;
    if (!script_.empty() && count <= 256) {
      roll = static_cast<unsigned char>(script_.front());
      script_.remove_prefix(1);
    }
    return static_cast<int>(low + static_cast<std::int64_t>(roll % count));
  }

  bool one_in(int count) { return between(1, count) == count; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, static_cast<int>(choices.size()) - 1)];
  }

  // From -1 to 1. Never scripted.
  double real() { return static_cast<double>(next() >> 11) * 0x1p-52 - 1; }

 private:
  // SplitMix64.
  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return z ^ z >> 31;
  }

  std::string_view script_;
  std::uint64_t state_ = 1;
};

}  // namespace test
