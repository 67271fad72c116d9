// Sums and look-ups of bytes with AArch64's NEON.
#pragma once

#include <cstdint>

#include "../bytes.hpp"

#if defined(CONVKIT_NEON) && defined(__aarch64__)

CONVKIT_BEGIN_DETAIL

template <>
struct byte_sum<std::uint8_t> : plain_byte_sum<std::uint8_t> {
  uint32x4_t sums = vdupq_n_u32(0);

  CONVKIT_INLINE void add(const std::uint8_t* from, isize count) {
    for (; count >= 32; count -= 32, from += 32) {
      sums = vpadalq_u16(sums, vpadalq_u8(vpaddlq_u8(vld1q_u8(from)), vld1q_u8(from + 16)));
    }
    for (; count >= 8; count -= 8, from += 8) sums = vaddw_u16(sums, vpaddl_u8(vld1_u8(from)));
    plain_byte_sum::add(from, count);
  }
  [[nodiscard]] CONVKIT_INLINE std::int32_t total() const {
    return rest + static_cast<std::int32_t>(vaddvq_u32(sums));
  }
};

// One instruction looks in 64 entries, and leaves the lanes whose index lies beyond them.
template <>
struct byte_table<ints> {
  const std::uint8_t* table;
  uint8x16x4_t quarters[4];  // NOLINT(modernize-use-default-member-init)

  CONVKIT_INLINE explicit byte_table(const std::uint8_t* entries)
      : table(entries),
        quarters{vld1q_u8_x4(entries), vld1q_u8_x4(entries + 64), vld1q_u8_x4(entries + 128),
                 vld1q_u8_x4(entries + 192)} {}

  CONVKIT_INLINE void look_up(std::uint8_t* bytes, isize count) const {
    for (; count >= 16; count -= 16, bytes += 16) {
      const uint8x16_t indices = vld1q_u8(bytes);
      const uint8x16_t low =
          vqtbx4q_u8(vqtbl4q_u8(quarters[0], indices), quarters[1], indices - 64);
      const uint8x16_t high =
          vqtbx4q_u8(vqtbl4q_u8(quarters[2], indices - 128), quarters[3], indices - 192);
      vst1q_u8(bytes, low | high);
    }
    look_up_each(bytes, count, table);
  }
};

template <>
struct byte_picker<ints> {
  uint8x16_t indices;

  CONVKIT_INLINE explicit byte_picker(const std::uint8_t* given) : indices(vld1q_u8(given)) {}
  CONVKIT_INLINE void pick(const void* from, void* to) const {
    store_word(to, vqtbl1q_u8(load_word<uint8x16_t>(from), indices));
  }
};

CONVKIT_END_DETAIL

#endif
