// Loads and stores of some lanes only. These portable forms go through the stack; a back end with
// masks or de-interleaving loads overloads them on its `as` tag.
#pragma once

#include "../core/unroll.hpp"
#include "scalar.hpp"

CONVKIT_BEGIN_DETAIL

// Names the sum type of the vector to load.
template <class T>
struct as {};

// Lane i is from[i * step] where i is in `valid`, and zero elsewhere. `from` points at the first
// valid lane's element.
template <class T, class Stored>
CONVKIT_INLINE vec<T> gather_lanes(as<T> /*type*/, const Stored* from, isize step, range valid) {
  Stored elements[vec<T>::lanes]{};
  CONVKIT_UNROLL
  for (int i = 0; i < vec<T>::lanes; ++i) {
    if (valid.contains(i)) elements[i] = from[(i - valid.first) * step];
  }
  return vec<T>::load(elements);
}

template <class T, class Stored>
CONVKIT_INLINE vec<T> load_lanes(as<T> type, const Stored* from, range valid) {
  return gather_lanes(type, from, 1, valid);
}

// Lane i is from[i * Step]. May read all of lanes * Step elements.
template <class T, class Stored, int Step>
CONVKIT_INLINE vec<T> load_every(as<T> type, const Stored* from, constant<Step> /*step*/) {
  if constexpr (Step == 1) return vec<T>::load(from);
  return gather_lanes(type, from, Step, {0, vec<T>::lanes});
}

// Loads the first `count` lanes, which are fewer than all, and zeros after them.
template <class T, class Stored>
CONVKIT_INLINE vec<T> load_first(as<T> type, const Stored* from, isize count) {
  return load_lanes(type, from, range{0, count});
}

// Stores the first `count` lanes, which are fewer than all.
template <class T, class Stored>
CONVKIT_INLINE void store_first(vec<T> values, Stored* to, isize count) {
  Stored elements[vec<T>::lanes];
  values.store(elements);
  CONVKIT_UNROLL
  for (int size = vec<T>::lanes / 2; size > 0; size /= 2) {
    const isize done = count & -2 * size;
    if ((count & size) != 0) {
      __builtin_memcpy(to + done, elements + done, static_cast<std::size_t>(size) * sizeof(Stored));
    }
  }
}

// Copies fewer than `Most` elements, in pieces whose sizes are constants.
template <int Most, class T>
CONVKIT_INLINE void copy_few(const T* from, T* to, isize count) {
  CONVKIT_UNROLL
  for (int size = Most / 2; size > 0; size /= 2) {
    const isize done = count & -2 * size;
    if ((count & size) != 0)
      __builtin_memcpy(to + done, from + done, static_cast<std::size_t>(size) * sizeof(T));
  }
}

// Whether `store_first` is one instruction, which takes all the lanes too.
template <class T, class Stored>
inline constexpr bool has_masks = false;

// The same of `load_lanes`.
template <class T, class Stored>
inline constexpr bool has_masked_loads = has_masks<T, Stored>;

template <class T, class Stored>
CONVKIT_INLINE vec<T> load_up_to(as<T> type, const Stored* from, isize count) {
  if (vec<T>::lanes == 1 || count >= vec<T>::lanes) return vec<T>::load(from);
  return load_first(type, from, count);
}

template <class T, class Stored>
CONVKIT_INLINE void store_up_to(vec<T> values, Stored* to, isize count) {
  if (vec<T>::lanes == 1 || count >= vec<T>::lanes) {
    values.store(to);
  } else {
    store_first(values, to, count);
  }
}

// Reads a wider type from any address.
template <class Word>
CONVKIT_INLINE Word load_word(const void* from) {
  Word word;
  __builtin_memcpy(static_cast<void*>(&word), from, sizeof word);
  return word;
}

template <class Word>
CONVKIT_INLINE void store_word(void* to, Word word) {
  __builtin_memcpy(to, static_cast<const void*>(&word), sizeof word);
}

template <int Count>
CONVKIT_INLINE void copy_bytes(void* to, const void* from) {
  __builtin_memcpy(to, from, Count);
}

// The bits of floats, in one of the compiler's vector types, rounded as `bfloat16` rounds them.
template <class Words>
CONVKIT_INLINE Words bfloat16_bits(Words bits) {
  const Words rounded = bits + 0x7fffU + (bits >> 16 & 1U);
  return ((bits & 0x7fffffffU) > 0x7f800000U ? bits | 0x400000U : rounded) >> 16;
}

// For targets without half-precision conversions.
template <class Vector>
CONVKIT_INLINE Vector load_halves_by_lane(const half* from) {
  float elements[Vector::lanes];
  for (int i = 0; i < Vector::lanes; ++i) elements[i] = from[i];
  return Vector::load(elements);
}

template <class Vector>
CONVKIT_INLINE void store_halves_by_lane(Vector values, half* to) {
  float elements[Vector::lanes];
  values.store(elements);
  for (int i = 0; i < Vector::lanes; ++i) to[i] = half(elements[i]);
}

CONVKIT_END_DETAIL
