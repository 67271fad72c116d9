// Sums and look-ups of bytes with AArch64's NEON.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../gemm/job.hpp"
#include "steps.hpp"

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

#ifdef __ARM_FEATURE_DOTPROD
// Dot products with ones. A run's last load ends with the run, and has zeros for what it repeats.
template <class Byte>
struct input_sums<Byte, ints> {
  static constexpr int count = 5;  // The rows of a tile.

  template <class Loop>
  CONVKIT_INLINE static void of(const gemm_job<Loop>& job, isize row, isize rows,
                                std::int32_t start, std::int32_t* totals) {
    if (job.length >= 16) {
      in_loads<16>(job, row, rows, start, totals);
    } else if (job.length >= 8) {
      in_loads<8>(job, row, rows, start, totals);
    } else if (job.length >= 4) {
      in_loads<4>(job, row, rows, start, totals);
    } else {
      for (isize r = row; r < lesser(row + count, rows); ++r) *totals++ = start + input_sum(job, r);
    }
  }

 private:
  template <int Size>
  CONVKIT_INLINE static uint8x16_t load(const Byte* from) {
    if constexpr (Size == 4) return load_lane_zero<uint8x16_t>(from);
    if constexpr (Size == 8) return vcombine_u8(load_word<uint8x8_t>(from), uint8x8_t{});
    return load_word<uint8x16_t>(from);
  }

  template <int Size, class Loop>
  CONVKIT_INLINE static void in_loads(const gemm_job<Loop>& job, isize row, isize rows,
                                      std::int32_t start, std::int32_t* totals) {
    const isize last = job.length - Size;
    const uint8x16_t lanes{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const uint8x16_t fresh = vshrq_n_u8(vcgeq_u8(lanes, vdupq_n_u8(-last & (Size - 1))), 7);
    isize offsets[count]{};
    CONVKIT_UNROLL
    for (int r = 1; r < count; ++r)
      offsets[r] = offsets[r - 1] + (r < rows - row ? job.row_step : 0);
    int32x4_t sums[count]{};
    const auto add = [&](const Byte* from, uint8x16_t factors) CONVKIT_INLINE_LAMBDA {
      CONVKIT_UNROLL
      for (int r = 0; r < count; ++r) {
        const uint8x16_t bytes = load<Size>(from + offsets[r]);
        if constexpr (std::is_signed_v<Byte>) {
          asm(CONVKIT_SDOT : "+w"(sums[r]) : "w"(bytes), "w"(factors));
        } else {
          asm(CONVKIT_UDOT : "+w"(sums[r]) : "w"(bytes), "w"(factors));
        }
      }
    };
    const Byte* first = job.inputs + row * job.row_step;
    for (isize i = job.outer.count;; first += job.outer.input_step) {
      const Byte* run = first;
      for (isize j = job.inner.count;; run += job.inner.input_step) {
        for (const Byte* from = run; from < run + last; from += Size)
          add(opaque(from), vdupq_n_u8(1));
        add(opaque(run + last), fresh);
        if (--j == 0) break;
      }
      if (--i == 0) break;
    }
    vst1q_s32(totals,
              vpaddq_s32(vpaddq_s32(sums[0], sums[1]), vpaddq_s32(sums[2], sums[3])) + start);
    totals[4] = vaddvq_s32(sums[4]) + start;
  }
};
#endif

// One instruction looks in 64 entries, and gives zero for an index that lies beyond them.
template <>
struct byte_map<ints> {
  const std::uint8_t* table;
  uint8x16x4_t first, second, third, fourth;  // GCC would keep an array of them in memory.

  CONVKIT_INLINE explicit byte_map(const std::uint8_t* entries)
      : table(entries),
        first(vld1q_u8_x4(entries)),
        second(vld1q_u8_x4(entries + 64)),
        third(vld1q_u8_x4(entries + 128)),
        fourth(vld1q_u8_x4(entries + 192)) {}

  CONVKIT_INLINE void look_up(const std::uint8_t* from, std::uint8_t* to, isize count) const {
    const isize whole = count & -16;
    for (isize i = 0; i < whole; i = opaque(i + 16))
      vst1q_u8(to + i, entries_at(vld1q_u8(from + i)));
    if (count - whole < 8) {
      look_up_each(from + whole, to + whole, count - whole, table);
      return;
    }
    const uint8x16_t ends =
        entries_at(vcombine_u8(vld1_u8(from + whole), vld1_u8(from + count - 8)));
    vst1_u8(to + whole, vget_low_u8(ends));
    vst1_u8(to + count - 8, vget_high_u8(ends));
  }

 private:
  [[nodiscard]] CONVKIT_INLINE uint8x16_t entries_at(uint8x16_t indices) const {
    return (vqtbl4q_u8(first, indices) | vqtbl4q_u8(second, indices - 64)) |
           (vqtbl4q_u8(third, indices - 128) | vqtbl4q_u8(fourth, indices - 192));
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
