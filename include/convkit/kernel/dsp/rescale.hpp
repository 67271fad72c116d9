// Requantisation with the Arm DSP extension.
#pragma once

#include <cstdint>

#include "../rescale.hpp"

#ifdef CONVKIT_DSP

CONVKIT_BEGIN_DETAIL

template <>
struct narrower<vec<std::int32_t>> {
  template <int Rows, int Columns>
  CONVKIT_INLINE static void store(const vec<std::int32_t> (&tile)[Rows][Columns],
                                   int8_range bounds, int8_rows rows) {
    const auto store_all = [&](auto limit) CONVKIT_INLINE_LAMBDA {
      rows.each<Rows>([&](int r, std::int8_t* to) CONVKIT_INLINE_LAMBDA {
        repeat<Columns>([&](int c) CONVKIT_INLINE_LAMBDA {
          to[c] = static_cast<std::int8_t>(limit(tile[r][c].value + bounds.zero_point));
        });
      });
    };
    // ReLU is usually the whole range, which takes one instruction.
    if (__builtin_expect(bounds.high - bounds.low == 255, 1)) {
      store_all([](std::int32_t x) CONVKIT_INLINE_LAMBDA {
        asm("ssat %0, #8, %1" : "=r"(x) : "r"(x));
        return x;
      });
    } else {
      store_all([&](std::int32_t x)
                    CONVKIT_INLINE_LAMBDA { return clamped(x, bounds.low, bounds.high); });
    }
  }
};

CONVKIT_END_DETAIL

#endif
