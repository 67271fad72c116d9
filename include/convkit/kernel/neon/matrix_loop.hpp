// The register tile for the matrix instructions of Armv8.6. Each multiplies eight bytes of two
// pixels by those of two filters, so the tile holds pairs of rows together:
//
//   tile[r][v] = filters 0 and 1 of rows r and r + 1      tile[r + 1][v] = their filters 2 and 3
#pragma once

#include <cstdint>
#include <type_traits>

#include "steps.hpp"

#if defined(CONVKIT_NEON) && defined(__aarch64__)

CONVKIT_BEGIN_DETAIL

template <class Sum>
CONVKIT_INLINE void swap_halves(vec<Sum>& upper, vec<Sum>& lower) {
  const auto a = bit_cast<uint64x2_t>(upper);
  const auto b = bit_cast<uint64x2_t>(lower);
  upper = bit_cast<vec<Sum>>(vzip1q_u64(a, b));
  lower = bit_cast<vec<Sum>>(vzip2q_u64(a, b));
}

// The last `count` elements of a run, which are fewer than `Depth`, with zeros after them.
template <int Depth, class Input>
CONVKIT_INLINE std::uint64_t end_of_run(const Input* from, isize count, bool follows_a_step) {
  if (follows_a_step)
    return load_word<std::uint64_t>(from + count - Depth) >> (64 - count * (64 / Depth));
  std::uint64_t word = 0;
  for (isize i = count * bytes_of<Input>; i-- > 0;)
    word = word << 8 | reinterpret_cast<const std::uint8_t*>(from)[i];
  return word;
}

// Multiplies each pair of rows by one step of a vector's filters, which are two registers.
template <class Input, class Sum, int Rows, int Vectors, int Pairs, class Weight>
CONVKIT_INLINE void multiply_pairs(vec<Sum> (&tile)[Rows][Vectors], const uint64x2_t (&x)[Pairs],
                                   const Weight*& w) {
  repeat<2 * Vectors>([&](int i) CONVKIT_INLINE_LAMBDA {
    const auto weights = load_word<uint64x2_t>(w + i * (16 / bytes_of<Weight>));
    repeat<Pairs>([&](int p) CONVKIT_INLINE_LAMBDA {
      auto& total = tile[2 * p + i % 2][i / 2].value;
      if constexpr (std::is_same_v<Sum, float>) {
        asm volatile(CONVKIT_BFMMLA : "+w"(total) : "w"(x[p]), "w"(weights));
      } else if constexpr (std::is_unsigned_v<Input>) {
        asm volatile(CONVKIT_USMMLA : "+w"(total) : "w"(x[p]), "w"(weights));
      } else {
        asm volatile(CONVKIT_SMMLA : "+w"(total) : "w"(x[p]), "w"(weights));
      }
    });
  });
  w += Vectors * (32 / bytes_of<Weight>);
}

// Register plan: 6 x 4 sums, two steps of three pairs of inputs, and two of weights.
template <class Input, class Weight, class Sum>
struct matrix_loop : loop_format<Input, Weight, Sum, 8 / sizeof(Input)> {
  using base = loop_format<Input, Weight, Sum, 8 / sizeof(Input)>;
  using base::depth;
  static constexpr float cycles = machine::neon_matrix_multiplies * machine::multiply_cycles;
  static constexpr bool loads_are_free = true;
  static constexpr int row_multiple = 2;
  static constexpr int max_rows(int /*vectors*/) { return 6; }

  template <int Rows, int Vectors>
  CONVKIT_INLINE static void rearrange(vec<Sum> (&tile)[Rows][Vectors]) {
    repeat<Rows / 2 * Vectors>([&](int i) CONVKIT_INLINE_LAMBDA {
      swap_halves(tile[i / Vectors * 2][i % Vectors], tile[i / Vectors * 2 + 1][i % Vectors]);
    });
  }

  template <int Rows, int Vectors>
  CONVKIT_INLINE static void accumulate(vec<Sum> (&tile)[Rows][Vectors], const Input* a,
                                        isize row_step, const Weight* w, isize length,
                                        lookahead /*ahead*/) {
    if constexpr (Rows % 2 == 0) {
      accumulate_pairs<Rows>(tile, a, row_step, w, length);
    } else {
      // The last row is its own partner, whose sums are dropped.
      vec<Sum> even[Rows + 1][Vectors];
      repeat<(Rows + 1) * Vectors>([&](int i) CONVKIT_INLINE_LAMBDA {
        even[i / Vectors][i % Vectors] = tile[lesser(i / Vectors, Rows - 1)][i % Vectors];
      });
      const auto swap_last = [&](int v) CONVKIT_INLINE_LAMBDA {
        swap_halves(even[Rows - 1][v], even[Rows][v]);
      };
      repeat<Vectors>(swap_last);
      accumulate_pairs<Rows>(even, a, row_step, w, length);
      repeat<Vectors>(swap_last);
      repeat<Rows * Vectors>([&](int i) CONVKIT_INLINE_LAMBDA {
        tile[i / Vectors][i % Vectors] = even[i / Vectors][i % Vectors];
      });
    }
  }

 private:
  template <int Inputs, int Rows, int Vectors>
  CONVKIT_INLINE static void accumulate_pairs(vec<Sum> (&tile)[Rows][Vectors], const Input* a,
                                              isize row_step, const Weight* w, isize length) {
    constexpr int pairs = Rows / 2;
    const auto row = [&](int r)
                         CONVKIT_INLINE_LAMBDA { return a + lesser(r, Inputs - 1) * row_step; };
    const bool has_whole_step = length >= depth;
    uint64x2_t x[2][pairs];
    for (const Input* const end = a + (length & -2 * depth); a != end; a += 2 * depth) {
      repeat<pairs>([&](int p) CONVKIT_INLINE_LAMBDA {
        const auto upper = load_word<uint64x2_t>(row(2 * p));
        const auto lower = load_word<uint64x2_t>(row(2 * p + 1));
        x[0][p] = vzip1q_u64(upper, lower);
        x[1][p] = vzip2q_u64(upper, lower);
      });
      multiply_pairs<Input>(tile, x[0], w);
      multiply_pairs<Input>(tile, x[1], w);
    }
    for (length &= 2 * depth - 1; length > 0; length -= depth, a += depth) {
      const auto pair_up = [&](auto word) CONVKIT_INLINE_LAMBDA {
        repeat<pairs>([&](int p) CONVKIT_INLINE_LAMBDA {
          x[0][p] = uint64x2_t{word(row(2 * p)), word(row(2 * p + 1))};
        });
      };
      if (length >= depth) {
        pair_up([](const Input* from)
                    CONVKIT_INLINE_LAMBDA { return load_word<std::uint64_t>(from); });
      } else {
        pair_up([&](const Input* from) CONVKIT_INLINE_LAMBDA {
          return end_of_run<depth>(from, length, has_whole_step);
        });
      }
      multiply_pairs<Input>(tile, x[0], w);
    }
  }
};

// 16-bit inputs, split as in split_loop.hpp. A pixel's lower and upper bytes make a pair of rows.
struct split_matrix_loop : loop_format<std::int16_t, std::int8_t, std::int32_t, 8> {
  static constexpr int input_offset = -128;
  static constexpr float cycles = machine::neon_split_matrix_multiplies * machine::multiply_cycles;
  static constexpr int max_rows(int vectors) { return vectors > 2 ? 3 : 4; }

  template <int Rows, int Vectors>
  CONVKIT_INLINE static void accumulate(ints (&tile)[Rows][Vectors], const input* a, isize row_step,
                                        const weight* w, isize length, lookahead /*ahead*/) {
    const uint8x16_t order{0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15};
    const uint64x2_t lower_signs{0x8080808080808080, 0};
    ints parts[2 * Rows][Vectors]{};
    const auto step = [&](auto eight) CONVKIT_INLINE_LAMBDA {
      uint64x2_t x[Rows];
      repeat<Rows>([&](int r) CONVKIT_INLINE_LAMBDA {
        x[r] = vreinterpretq_u64_u8(vqtbl1q_u8(eight(a + r * row_step), order)) ^ lower_signs;
      });
      multiply_pairs<std::int8_t>(parts, x, w);
    };
    for (; length >= depth; length -= depth, a += depth)
      step([](const input* from) CONVKIT_INLINE_LAMBDA { return load_word<uint8x16_t>(from); });
    if (length > 0) {
      step([&](const input* from) CONVKIT_INLINE_LAMBDA {
        input few[depth]{};
        copy_few<depth>(from, few, length);
        return load_word<uint8x16_t>(few);
      });
    }
    repeat<Rows * Vectors>([&](int i) CONVKIT_INLINE_LAMBDA {
      ints& lower = parts[i / Vectors * 2][i % Vectors];
      ints& upper = parts[i / Vectors * 2 + 1][i % Vectors];
      swap_halves(lower, upper);
      ints& total = tile[i / Vectors][i % Vectors];
      total.value = vmlaq_n_s32(vaddq_s32(total.value, lower.value), upper.value, 256);
    });
  }
};

CONVKIT_END_DETAIL

#endif
