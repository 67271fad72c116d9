// Copies between the caller's tensors and the library's own buffers.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../simd/square.hpp"
#include "../simd/vec.hpp"

CONVKIT_BEGIN_DETAIL

// Element (r, c) is data[r * row_step + c * column_step].
template <class T>
struct matrix {
  T* data;
  isize row_step;
  isize column_step;

  [[nodiscard]] CONVKIT_INLINE T* at(isize row, isize column) const {
    return data + (row * row_step + column * column_step);
  }
  [[nodiscard]] CONVKIT_INLINE matrix transposed() const { return {data, column_step, row_step}; }
};

// Copies rows of at least `Chunk` bytes. The last chunk overlaps the one before it.
template <int Chunk, class T>
CONVKIT_INLINE void copy_in_chunks(matrix<const T> from, matrix<T> to, isize rows, isize columns) {
  constexpr isize step = Chunk / bytes_of<T>;
  if constexpr (step > 1) {
    if (columns < step) {
      copy_in_chunks<Chunk / 2>(from, to, rows, columns);
      return;
    }
  }
  const isize last = columns - step;
  if (!machine::small_code && last <= step) {
    // A first layer's rows are so short that the inner loop's test would show.
    for (; rows > 0; --rows, from.data = displaced(from.data, from.row_step),
                             to.data = displaced(to.data, to.row_step)) {
      copy_bytes<Chunk>(to.data, from.data);
      copy_bytes<Chunk>(to.data + last, from.data + last);
    }
    return;
  }
  CONVKIT_NO_UNROLL
  for (isize r = 0; r < rows; ++r) {
    const T* source = from.data + r * from.row_step;
    T* target = to.data + r * to.row_step;
    copy_bytes<Chunk>(target, source);
    for (isize c = step; c < last; c += step) copy_bytes<Chunk>(target + c, source + c);
    copy_bytes<Chunk>(target + last, source + last);
  }
}

template <class T>
CONVKIT_INLINE void copy_rows(matrix<const T> from, matrix<T> to, isize rows, isize columns) {
  if constexpr (calls_for_short_copies) {
    for (isize r = 0; r < rows; ++r)
      __builtin_memcpy(to.at(r, 0), from.at(r, 0), static_cast<std::size_t>(columns) * sizeof(T));
  } else {
    copy_in_chunks<greater(int{sizeof(vec<float>)}, sizeof(T))>(from, to, rows, columns);
  }
}

// For a source whose rows are contiguous, and a target whose columns are.
template <class From, class To>
void copy_transposing(matrix<const From> from, matrix<To> to, isize rows, isize columns) {
  constexpr int lanes = vec<float>::lanes;
  for (isize r = 0; r < rows; r += lanes) {
    for (isize c = 0; c < columns; c += lanes) {
      vec<float> square[lanes];
      CONVKIT_UNROLL
      for (int i = 0; i < lanes; ++i) {
        square[i] = load_up_to(as<float>{}, from.data + lesser(r + i, rows - 1) * from.row_step + c,
                               columns - c);
      }
      transpose(square);
      CONVKIT_UNROLL
      for (int i = 0; i < lanes; ++i) {
        if (c + i >= columns) break;
        store_up_to(square[i], to.data + (c + i) * to.column_step + r, rows - r);
      }
    }
  }
}

// Narrow integers are transposed in squares of this side.
inline constexpr isize square_side = 8;

template <class T>
inline constexpr bool transposes_squares = (is_byte<T> || std::is_same_v<T, std::int16_t>) &&
                                           vec<std::int32_t>::lanes > 1 && !machine::small_code;

// The same for narrow integers, at least eight each way. The last squares overlap those before
// them.
template <class T>
void copy_squares(matrix<const T> from, matrix<T> to, isize rows, isize columns) {
  for (isize r = 0; r < rows; r += square_side) {
    for (isize c = 0; c < columns; c += square_side) {
      const isize row = lesser(r, rows - square_side);
      const isize column = lesser(c, columns - square_side);
      transpose_square(from.at(row, column), from.row_step, to.at(row, column), to.column_step);
    }
  }
}

template <class From, class To>
CONVKIT_INLINE void copy_elements(matrix<const From> from, matrix<To> to, isize rows,
                                  isize columns) {
  for (isize r = 0; r < rows; ++r) {
    const auto copy = [&](isize c)
                          CONVKIT_INLINE_LAMBDA { *to.at(r, c) = static_cast<To>(*from.at(r, c)); };
    isize c = 0;
    for (; !machine::small_code && c + 4 <= columns; c += 4)
      repeat<4>([&](int i) CONVKIT_INLINE_LAMBDA { copy(c + i); });
    for (; c < columns; ++c) copy(c);
  }
}

// Copies a block of at least one column, converting between real types if they differ.
template <class From, class To>
CONVKIT_COMPACT void copy_block(matrix<const From> from, matrix<To> to, isize rows, isize columns) {
  constexpr bool vectorised = !std::is_integral_v<To> && vec<float>::lanes > 1;
  if (from.column_step == 1 && to.column_step == 1) {
    if constexpr (std::is_same_v<From, To>) {
      copy_rows(from, to, rows, columns);
      return;
    } else if constexpr (vectorised) {
      for (isize r = 0; r < rows; ++r) {
        for (isize c = 0; c < columns; c += vec<float>::lanes) {
          store_up_to(load_up_to(as<float>{}, from.at(r, c), columns - c), to.at(r, c),
                      columns - c);
        }
      }
      return;
    }
  }
  const bool flipped = from.row_step == 1 && to.column_step == 1;
  if (!machine::small_code || vectorised) {
    // The longer loop, or the source's contiguous one, goes inside.
    if (flipped || (from.column_step != 1 && rows > columns)) {
      from = from.transposed();
      to = to.transposed();
      const isize count = rows;
      rows = columns;
      columns = count;
    }
  }
  if (from.column_step == 1 && to.row_step == 1) {
    if constexpr (vectorised) {
      copy_transposing(from, to, rows, columns);
      return;
    } else if constexpr (transposes_squares<To>) {
      if (rows >= square_side && columns >= square_side) {
        copy_squares(from, to, rows, columns);
        return;
      }
    }
  }
  call_inlined_if<machine::small_code, copy_elements<From, To>>(from, to, rows, columns);
}

// Padding is zero, or a byte's zero point.
template <class T>
CONVKIT_INLINE void fill_padding(T* to, isize count, [[maybe_unused]] T padding) {
  int byte = 0;
  if constexpr (number<T>::has_zero_point) byte = static_cast<unsigned char>(padding);
  __builtin_memset(static_cast<void*>(to), byte, static_cast<std::size_t>(count) * sizeof(T));
}

CONVKIT_END_DETAIL
