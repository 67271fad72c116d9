// The number types that only compiled models have. Each stands for a plain type in memory.
#pragma once

#include <cstdint>
#include <type_traits>

#include "number.hpp"

CONVKIT_BEGIN_CORE
namespace detail {

// A whole number from -128 to 127, as a storage type for reals.
class byte_real {
 public:
  byte_real() = default;
  CONVKIT_ALWAYS_INLINE constexpr explicit byte_real(float whole)
      : value_(static_cast<std::int8_t>(whole)) {}
  CONVKIT_ALWAYS_INLINE constexpr operator float() const { return value_; }

 private:
  std::int8_t value_;
};

template <>
struct number<byte_real> : number_traits<byte_real, meaning::real> {
  static constexpr const char* name = "byte real";
};

// A float, in a layer whose weights are halves or bytes.
template <class Weight>
struct narrowly_weighted {
  float value;
};

template <class Weight>
struct number<narrowly_weighted<Weight>> : number_traits<float, meaning::real> {
  static constexpr const char* name = number<Weight>::name;
  using weight = Weight;
  using other_weight = Weight;

  template <class Out>
  static constexpr bool gives = std::is_same_v<Out, narrowly_weighted<Weight>>;
};

template <>
struct number<gate_level> : number<std::int16_t> {
  static constexpr const char* name = "gate";
};

}  // namespace detail
CONVKIT_END_CORE
