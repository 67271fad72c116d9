// Transposes eight by eight narrow integers, in the compiler's own 16-byte vectors.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "hints.hpp"
#include "partial.hpp"

CONVKIT_BEGIN_DETAIL

using eight_byte_pair = std::uint64_t __attribute__((vector_size(16)));
using sixteen_bytes = std::uint8_t __attribute__((vector_size(16)));

// Takes elements of `Size` bytes in turn from the lower or the upper halves of two vectors.
template <int Size, int Half, int... Bytes>
CONVKIT_INLINE sixteen_bytes zip(sixteen_bytes a, sixteen_bytes b,
                                 std::integer_sequence<int, Bytes...> /*all*/) {
#ifdef __clang__
  return __builtin_shufflevector(
      a, b, (8 * Half + Bytes / Size / 2 * Size + Bytes % Size + Bytes / Size % 2 * 16)...);
#else
  return __builtin_shuffle(a, b,
                           sixteen_bytes{(8 * Half + Bytes / Size / 2 * Size + Bytes % Size +
                                          Bytes / Size % 2 * 16)...});
#endif
}

// Three perfect shuffles of the 64 elements swap their rows and columns.
template <class T>
CONVKIT_INLINE void transpose_square(const T* from, isize from_step, T* to, isize to_step) {
  constexpr int size = sizeof(T);
  constexpr int count = 4 * size;
  sixteen_bytes vectors[4][count];
  repeat<count>([&](int i) CONVKIT_INLINE_LAMBDA {
    const T* const first = from + (size == 1 ? 2 * i : i) * from_step;
    vectors[0][i] =
        size == 2
            ? load_word<sixteen_bytes>(first)
            : bit_cast<sixteen_bytes>(eight_byte_pair{load_word<std::uint64_t>(first),
                                                      load_word<std::uint64_t>(first + from_step)});
  });
  repeat<3 * count / 2>([&](int step) CONVKIT_INLINE_LAMBDA {
    const int round = step / (count / 2);
    const int i = step % (count / 2);
    constexpr std::make_integer_sequence<int, 16> all;
    vectors[round + 1][2 * i] = zip<size, 0>(vectors[round][i], vectors[round][i + count / 2], all);
    vectors[round + 1][2 * i + 1] =
        zip<size, 1>(vectors[round][i], vectors[round][i + count / 2], all);
  });
  repeat<8>([&](int row) CONVKIT_INLINE_LAMBDA {
    if constexpr (size == 2) {
      store_word(to + row * to_step, vectors[3][row]);
    } else {
      store_word(to + row * to_step, bit_cast<eight_byte_pair>(vectors[3][row / 2])[row % 2]);
    }
  });
}

CONVKIT_END_DETAIL
