// The parts of a model's SELF_TEST. The model compiler works out the same noise and checksum.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "common.hpp"

CONVKIT_BEGIN_OPERATORS

// What a self-test returns, beside 0 and the status code of a run.
inline constexpr int wrong_output = -1, wrong_weights = -2;

// A sequence that takes no flash to store.
class noise {
 public:
  // With `levels` whole numbers from `lowest`. A float is one of those in 32768ths.
  template <class T>
  CONVKIT_NOINLINE void fill(void* tensor, std::size_t count, std::int32_t lowest,
                             std::uint32_t levels) {
    for (std::size_t i = 0; i < count; ++i) {
      std::uint32_t bits = ++index_ * 0x9e3779b1U;
      bits = (bits ^ bits >> 15) * 0x85ebca77U;
      auto value = static_cast<T>(lowest + static_cast<std::int32_t>((bits >> 16) * levels >> 16));
      if constexpr (std::is_floating_point_v<T>) value /= 32768;
      static_cast<T*>(tensor)[i] = value;
    }
  }

 private:
  std::uint32_t index_ = 0;
};

// Whether each `pitch`th value is within its bounds. Bounds in the wrong order allow anything.
template <class T, std::size_t Count>
CONVKIT_NOINLINE bool is_within(const void* tensor, std::size_t pitch, const T (&lows)[Count],
                                const T (&highs)[Count]) {
  for (std::size_t i = 0; i < Count; ++i) {
    const T value = static_cast<const T*>(tensor)[i * pitch];
    const bool is_inside = lows[i] <= value && value <= highs[i];
    if (!is_inside && lows[i] <= highs[i]) return false;
  }
  return true;
}

struct stored_bytes {
  const void* first;
  std::size_t count;
};

// Fletcher's two sums. A change to any one byte changes it.
CONVKIT_NOINLINE inline std::uint32_t checksum(span<const stored_bytes> arrays) {
  std::uint32_t sum = 0;
  std::uint32_t sum_of_sums = 0;
  for (const stored_bytes& array : arrays) {
    // Volatile, or the compiler could answer for the flash.
    const auto* const bytes = static_cast<const volatile unsigned char*>(array.first);
    for (std::size_t i = 0; i < array.count; ++i) {
      sum += bytes[i];
      sum_of_sums += sum;
    }
  }
  return sum_of_sums * 256 + sum;
}

CONVKIT_END_OPERATORS
