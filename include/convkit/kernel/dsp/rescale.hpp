// Requantisation with the Arm DSP extension.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../epilogue/rescale.hpp"

#ifdef CONVKIT_DSP

CONVKIT_BEGIN_DETAIL

template <>
struct narrower<vec<std::int32_t>, true> {
  template <int Rows, int Vectors, class Byte>
  CONVKIT_INLINE static void store(const vec<std::int32_t> (&tile)[Rows][Vectors],
                                   integer_range bounds, output_rows<Byte> rows) {
    const auto store_all = [&](auto limit) CONVKIT_INLINE_LAMBDA {
      rows.template each<Rows>([&](int r, Byte* to) CONVKIT_INLINE_LAMBDA {
        repeat<Vectors>([&](int c) CONVKIT_INLINE_LAMBDA {
          to[c] = static_cast<Byte>(limit(tile[r][c].value + bounds.zero_point));
        });
      });
    };
    // ReLU is usually the whole range, which takes one instruction.
    if (__builtin_expect(bounds.high - bounds.low == 255, 1)) {
      store_all([](std::int32_t x) CONVKIT_INLINE_LAMBDA {
        if constexpr (std::is_signed_v<Byte>) {
          asm("ssat %0, #8, %1" : "=r"(x) : "r"(x));
        } else {
          asm("usat %0, #8, %1" : "=r"(x) : "r"(x));
        }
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
