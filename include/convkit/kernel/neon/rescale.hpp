// Requantisation with NEON.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../copy.hpp"
#include "../epilogue/rescale.hpp"

#ifdef CONVKIT_NEON

CONVKIT_BEGIN_DETAIL

template <rounding How>
class rescaler<How, ints> {
 public:
  CONVKIT_INLINE rescaler(const std::int32_t* multipliers, const std::int32_t* shifts)
      : multipliers_(vld1q_s32(multipliers)), left_shifts_(vnegq_s32(vld1q_s32(shifts))) {}

  [[nodiscard]] CONVKIT_INLINE ints apply(ints sums) const {
    int32x4_t high = How == rounding::once ? vqdmulhq_s32(sums.value, multipliers_)
                                           : vqrdmulhq_s32(sums.value, multipliers_);
    // The rounding shift sends ties up, so negative values first lose one.
    if (How == rounding::ties_away) high = vsraq_n_s32(high, high, 31);
    return {vrshlq_s32(high, left_shifts_)};
  }

 private:
  int32x4_t multipliers_, left_shifts_;
};

// Each operation goes over all the rows, so that an in-order core always has independent work.
template <>
struct narrower<ints, true> {
  template <int Rows, int Vectors, class Byte>
  CONVKIT_INLINE static void store(const ints (&tile)[Rows][Vectors], integer_range range,
                                   output_rows<Byte> target) {
    const integer_range bounds = range.as_signed<Byte>();
    const output_rows<std::int8_t> rows{reinterpret_cast<std::int8_t*>(target.first), target.step,
                                        target.count, target.width};
    constexpr int eights = divide_up(Vectors, 2);
    int16x8_t shorts[Rows][eights];
    int8x16_t bytes[Rows];
    CONVKIT_UNROLL
    for (int i = 0; i < Rows * eights; ++i) {
      const ints(&row)[Vectors] = tile[i / eights];
      const int c = i % eights * 2;
      const int16x8_t pair = narrowed(row[c].value, row[lesser(c + 1, Vectors - 1)].value);
      shorts[i / eights][i % eights] =
          vqaddq_s16(pair, vdupq_n_s16(static_cast<std::int16_t>(bounds.zero_point)));
    }
    CONVKIT_UNROLL
    for (int r = 0; r < Rows; ++r) {
      bytes[r] = vcombine_s8(vqmovn_s16(shorts[r][0]),
                             eights > 1 ? vqmovn_s16(shorts[r][eights - 1]) : vdup_n_s8(0));
    }
    // ReLU is usually the whole range already.
    if (bounds.high - bounds.low < 255) {
      CONVKIT_UNROLL
      for (int r = 0; r < Rows; ++r) {
        bytes[r] = vminq_s8(vmaxq_s8(bytes[r], vdupq_n_s8(static_cast<std::int8_t>(bounds.low))),
                            vdupq_n_s8(static_cast<std::int8_t>(bounds.high)));
      }
    }
    if constexpr (!std::is_signed_v<Byte>) {
      CONVKIT_UNROLL
      for (int r = 0; r < Rows; ++r) bytes[r] = veorq_s8(bytes[r], vdupq_n_s8(-128));
    }
    if (Vectors == 4 && rows.width == 16) {
      rows.each<Rows>([&](int r, std::int8_t* to)
                          CONVKIT_INLINE_LAMBDA { vst1q_s8(to, bytes[r]); });
    } else if (Vectors == 3 && rows.width == 12) {
      rows.each<Rows>([&](int r, std::int8_t* to) CONVKIT_INLINE_LAMBDA {
        vst1_s8(to, vget_low_s8(bytes[r]));
        store_word(to + 8, vgetq_lane_s32(vreinterpretq_s32_s8(bytes[r]), 2));
      });
    } else if (Vectors == 2 && rows.width == 8) {
      rows.each<Rows>([&](int r, std::int8_t* to)
                          CONVKIT_INLINE_LAMBDA { vst1_s8(to, vget_low_s8(bytes[r])); });
    } else {
      std::int8_t buffer[Rows * 16];
      CONVKIT_UNROLL
      for (int r = 0; r < Rows; ++r) vst1q_s8(buffer + r * 16, bytes[r]);
      store_partial(buffer, rows, lesser(rows.count, Rows));
    }
  }

 private:
  CONVKIT_INLINE static int16x8_t narrowed(int32x4_t low, int32x4_t high) {
#if defined(__aarch64__) && !defined(__clang__)
    // With the intrinsics, GCC 12 copies the register between its halves.
    int16x8_t both;
    asm("sqxtn %0.4h, %1.4s" : "=w"(both) : "w"(low));
    asm("sqxtn2 %0.8h, %1.4s" : "+w"(both) : "w"(high));
    return both;
#else
    return vcombine_s16(vqmovn_s32(low), vqmovn_s32(high));
#endif
  }

  CONVKIT_NOINLINE static void store_partial(const std::int8_t* buffer,
                                             output_rows<std::int8_t> rows, isize count) {
    copy_in_chunks<8>(matrix<const std::int8_t>{buffer, 16, 1},
                      matrix<std::int8_t>{rows.first, rows.step, 1}, count, rows.width);
  }
};

CONVKIT_END_DETAIL

#endif
