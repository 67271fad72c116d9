// Sums of bytes with the Arm DSP extension.
#pragma once

#include <cstdint>

#include "../bytes.hpp"

#ifdef CONVKIT_DSP

CONVKIT_BEGIN_DETAIL

template <>
struct byte_sum<std::uint8_t> : plain_byte_sum<std::uint8_t> {
  CONVKIT_INLINE void add(const std::uint8_t* from, isize count) {
    for (; count >= 4; count -= 4, from += 4) {
      asm("usada8 %0, %1, %2, %0" : "+r"(rest) : "r"(load_word<std::uint32_t>(from)), "r"(0));
    }
    plain_byte_sum::add(from, count);
  }
};

CONVKIT_END_DETAIL

#endif
