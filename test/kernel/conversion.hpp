// Vector loads and stores of a 16-bit real type, against the type's own conversions.
#pragma once

#include "support/report.hpp"
#include "support/stores.hpp"

namespace test {

inline bool is_same_number(float a, float b) {
  return is_nan(a) ? is_nan(b) : bits_of(a) == bits_of(b);
}

// Every value is loaded. Then the tie above it is stored, and the floats on either side of that.
template <class Narrow>
void check_conversions(const char* type) {
  constexpr int lanes = vec<float>::lanes;
  constexpr std::uint32_t half_step = std::is_same_v<Narrow, convkit::half> ? 1 << 12 : 1 << 15;
  report check(type, " conversions");
  for (int first = 0; first < 1 << 16; first += lanes) {
    Narrow narrow[lanes];
    float loaded[lanes];
    for (int i = 0; i < lanes; ++i)
      narrow[i] = Narrow::from_bits(static_cast<std::uint16_t>(first + i));
    vec<float>::load(narrow).store(loaded);
    for (int i = 0; i < lanes; ++i)
      check.expect(is_same_number(narrow[i], loaded[i]), "the load of ", long{first + i});
    for (std::uint32_t offset = half_step - 1; offset <= half_step + 1; ++offset) {
      float between[lanes];
      for (int i = 0; i < lanes; ++i) between[i] = float_from_bits(bits_of(loaded[i]) + offset);
      vec<float>::load(between).store(narrow);
      for (int i = 0; i < lanes; ++i)
        check.expect(is_same_number(Narrow(between[i]), narrow[i]), "near ", long{first + i});
    }
  }
}

}  // namespace test
