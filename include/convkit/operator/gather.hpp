// Copies the slices that a tensor of indices names.
#pragma once

#include <cstddef>

#include "common.hpp"

CONVKIT_BEGIN_OPERATORS

// to[batch][outer][pick][inner] = from[batch][outer][indices[batch][pick]...][inner]
struct gather_shape {
  isize batches, outer, picks, inner;
  span<const isize> sizes;  // Of the axes that each pick has an index for.
};

template <class T, class Index>
CONVKIT_NOINLINE status gather(span<const T> from, span<const Index> indices, span<T> to,
                               const gather_shape& shape) {
  const auto depth = static_cast<isize>(shape.sizes.size());
  const isize planes = shape.batches * shape.outer;
  const isize written = planes * shape.picks * shape.inner;
  const isize count = shape.batches * shape.picks * depth;
  isize plane = shape.inner;
  for (const isize size : shape.sizes) plane *= size;
  const status result = first_refusal(check_tensors(from, planes * plane, to, written),
                                      check_tensors(indices, count, to, written));
  if (!result.ok()) return result;
  for (const Index* index = indices.data(); index != indices.data() + count;) {
    for (const isize size : shape.sizes) {
      const Index at = *index++;
      if (at < 0 || at >= size)
        return {status_code::invalid_argument, "an index lies outside the tensor that it names"};
    }
  }
  T* next = to.data();
  for (isize i = 0; i < planes; ++i) {
    const Index* index = indices.data() + i / shape.outer * shape.picks * depth;
    for (isize pick = 0; pick < shape.picks; ++pick, next += shape.inner) {
      isize slice = 0;
      for (const isize size : shape.sizes) slice = slice * size + static_cast<isize>(*index++);
      copy_rows(matrix<const T>{from.data() + i * plane + slice * shape.inner, 0, 1},
                matrix<T>{next, 0, 1}, 1, shape.inner);
    }
  }
  return {};
}

CONVKIT_END_OPERATORS
