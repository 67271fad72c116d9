// Sums of products that no packed weights can serve, as both factors vary or both have 16 bits.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../simd/convert.hpp"
#include "common.hpp"

CONVKIT_BEGIN_OPERATORS

// to[batch][row][column] = sum over k < depth of a[batch][row][k] * b[batch][k][column]
//
// If it is lanewise, there is one row, and `a` is laid out like `b`. Integer sums wrap.
struct product_shape {
  isize batches, rows, depth, columns;
  std::int32_t a_zero_point, b_zero_point;
};

// Some vectors of one row's columns. Only the last may be partial.
template <bool IsLanewise, int Vectors, class T, class Sum>
CONVKIT_INLINE void sum_columns(const T* a, const T* b, Sum* to, isize count, product_shape shape) {
  using vector = vec<Sum>;
  const auto level = [](vector x, [[maybe_unused]] std::int32_t zero_point) CONVKIT_INLINE_LAMBDA {
    if constexpr (is_byte<T>) return x - vector::broadcast(zero_point);
    return x;
  };
  const auto load = [&](const T* from, isize v) CONVKIT_INLINE_LAMBDA {
    return Vectors > 1 ? vector::load(from + v * vector::lanes)
                       : load_up_to(as<Sum>{}, from, count);
  };
  const vector zero = vector::broadcast(0);
  vector sums[Vectors];
  repeat<Vectors>([&](int v) CONVKIT_INLINE_LAMBDA { sums[v] = zero; });
  for (isize k = shape.depth; k > 0; --k) {
    repeat<Vectors>([&](int v) CONVKIT_INLINE_LAMBDA {
      const vector x = level(IsLanewise ? load(a, v) : vector::broadcast(*a), shape.a_zero_point);
      const vector y = level(load(b, v), shape.b_zero_point);
      if constexpr (std::is_same_v<Sum, std::int32_t>) {
        sums[v] = wrapping_sum(sums[v], x * y);
      } else {
        sums[v] = multiply_add(sums[v], x, y);
      }
    });
    a = displaced(a, IsLanewise ? shape.columns : 1);
    b = displaced(b, shape.columns);
  }
  repeat<Vectors>([&](isize v) CONVKIT_INLINE_LAMBDA {
    store_up_to(sums[v], to + v * vector::lanes, count - v * vector::lanes);
  });
}

// Only bytes have zero points.
template <bool IsLanewise, class T, class Sum>
CONVKIT_NOINLINE status sum_products(span<const T> a, span<const T> b, span<Sum> to,
                                     product_shape shape) {
  constexpr int vectors = registers<Sum> >= 16 && vec<Sum>::lanes > 1 ? 8 : 4;
  constexpr isize lanes = vec<Sum>::lanes;
  const isize b_size = shape.depth * shape.columns;
  const isize a_row = IsLanewise ? b_size : shape.depth;
  const isize rows = shape.batches * shape.rows;
  const status result =
      first_refusal(check_tensors(a, rows * a_row, to, rows * shape.columns),
                    check_tensors(b, shape.batches * b_size, to, rows * shape.columns));
  for (isize row = 0; result.ok() && row < rows; ++row) {
    for (isize c = 0; c < shape.columns;) {
      const T* const left = a.data() + row * a_row + (IsLanewise ? c : 0);
      const T* const right = b.data() + row / shape.rows * b_size + c;
      Sum* const sums = to.data() + row * shape.columns + c;
      const isize count = shape.columns - c;
      if (count >= vectors * lanes) {
        sum_columns<IsLanewise, vectors>(left, right, sums, count, shape);
        c += vectors * lanes;
      } else {
        sum_columns<IsLanewise, 1>(left, right, sums, count, shape);
        c += lanes;
      }
    }
  }
  return result;
}

CONVKIT_END_OPERATORS
