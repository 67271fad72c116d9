// Requantisation with NEON.
#pragma once

#include <cstdint>

#include "../rescale.hpp"

#ifdef CONVKIT_NEON

CONVKIT_BEGIN_DETAIL

template <>
class rescaler<ints> {
 public:
  CONVKIT_INLINE rescaler(const std::int32_t* multipliers, const std::int32_t* shifts)
      : multipliers_(vld1q_s32(multipliers)), left_shifts_(vnegq_s32(vld1q_s32(shifts))) {}

  template <bool TiesAway>
  [[nodiscard]] CONVKIT_INLINE ints apply(ints sums) const {
    int32x4_t high = vqrdmulhq_s32(sums.value, multipliers_);
    // The rounding shift sends ties up, so negative values first lose one.
    if (TiesAway) high = vsraq_n_s32(high, high, 31);
    return {vrshlq_s32(high, left_shifts_)};
  }

 private:
  int32x4_t multipliers_, left_shifts_;
};

template <>
struct narrower<ints> {
  template <int Columns>
  CONVKIT_INLINE static void store(const ints (&row)[Columns], int8_range bounds, std::int8_t* to,
                                   isize width) {
    const auto eight = [&](int c) CONVKIT_INLINE_LAMBDA {
      const int16x8_t shorts =
          vcombine_s16(vqmovn_s32(row[c].value), vqmovn_s32(row[lesser(c + 1, Columns - 1)].value));
      const int16x8_t zero_point = vdupq_n_s16(static_cast<std::int16_t>(bounds.zero_point));
      return vqmovn_s16(vqaddq_s16(shorts, zero_point));
    };
    int8x16_t bytes = vcombine_s8(eight(0), Columns > 2 ? eight(2) : vdup_n_s8(0));
    bytes = vmaxq_s8(bytes, vdupq_n_s8(static_cast<std::int8_t>(bounds.low)));
    bytes = vminq_s8(bytes, vdupq_n_s8(static_cast<std::int8_t>(bounds.high)));
    if (Columns == 4 && width == 16) {
      vst1q_s8(to, bytes);
      return;
    }
    if (Columns > 1 && (width & 8) != 0) {
      vst1_s8(to, vget_low_s8(bytes));
      if (width == 8) return;
      bytes = vextq_s8(bytes, bytes, 8);
      to += 8;
    }
    auto rest = vgetq_lane_u64(vreinterpretq_u64_s8(bytes), 0);
    for (isize i = 0; i < (width & 7); ++i, rest >>= 8) to[i] = static_cast<std::int8_t>(rest);
  }
};

CONVKIT_END_DETAIL

#endif
