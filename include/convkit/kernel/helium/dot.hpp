// Helium's int8 multiplies.
#pragma once

#include <cstdint>

#include "../dot.hpp"

#ifdef CONVKIT_HELIUM

CONVKIT_BEGIN_DETAIL

// vmladava adds 16 products to a scalar register, so a step is 16 deep and a tile is one pixel by
// four filters. The loop is tail-predicated, which ends a run without reading past it.
template <>
struct dot<std::int8_t, std::int32_t> : dot_format<std::int8_t, std::int8_t, std::int32_t, 16> {
  static constexpr double cycles = 10;
  static constexpr int max_columns = 1;
  static constexpr int max_rows(int /*columns*/) { return 1; }

  CONVKIT_INLINE static void accumulate(ints (&tile)[1][1], const std::int8_t* a,
                                        isize /*row_step*/, const std::int8_t* w, isize length,
                                        isize /*ahead*/) {
    int32x4_t inputs;
    int32x4_t weights;
    std::int32_t s[4];  // vmladava adds to even registers only.
    asm("vmov %[s0], %[s2], %q[sums][2], %q[sums][0]\n"
        "vmov %[s1], %[s3], %q[sums][3], %q[sums][1]\n"
        "dlstp.8 lr, %[length]\n"
        "1: vldrb.8 %q[inputs], [%[a]], #16\n"
        "vldrb.8 %q[weights], [%[w]], #64\n"
        "vmladava.s8 %[s0], %q[inputs], %q[weights]\n"
        "vldrb.8 %q[weights], [%[w], #-48]\n"
        "vmladava.s8 %[s1], %q[inputs], %q[weights]\n"
        "vldrb.8 %q[weights], [%[w], #-32]\n"
        "vmladava.s8 %[s2], %q[inputs], %q[weights]\n"
        "vldrb.8 %q[weights], [%[w], #-16]\n"
        "vmladava.s8 %[s3], %q[inputs], %q[weights]\n"
        "letp lr, 1b\n"
        "vmov %q[sums][2], %q[sums][0], %[s0], %[s2]\n"
        "vmov %q[sums][3], %q[sums][1], %[s1], %[s3]"
        : [sums] "+w"(tile[0][0].value), [a] "+&r"(a), [w] "+&r"(w), [inputs] "=&w"(inputs),
          [weights] "=&w"(weights), [s0] "=&Te"(s[0]), [s1] "=&Te"(s[1]), [s2] "=&Te"(s[2]),
          [s3] "=&Te"(s[3])
        : [length] "r"(length)
        : "lr", "memory");
  }
};

template <>
struct dot<std::int16_t, std::int32_t>
    : broadcast_dot<plain_step<std::int16_t, std::int32_t, std::int32_t>> {};

CONVKIT_END_DETAIL

#endif
