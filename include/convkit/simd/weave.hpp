// Interleaves a few planes, or parts them, in the compiler's own 16-byte vectors.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "square.hpp"
#include "vec.hpp"

CONVKIT_BEGIN_DETAIL

// SSE2 has no shuffle of bytes.
template <class T>
inline constexpr bool weaves_vectors =
#if defined(__SSE2__) && !defined(__SSSE3__)
    sizeof(T) >= 4 &&
#endif
    vec<float>::lanes > 1;

// The planes' vectors are side by side. This gives where a byte of the result lies among them.
template <int Planes, int Size, bool Interleaves>
constexpr int woven_from(int byte) {
  const int element = byte / Size;
  const int lanes = 16 / Size;
  const int source = Interleaves ? element % Planes * lanes + element / Planes
                                 : element % lanes * Planes + element / lanes;
  return source * Size + byte % Size;
}

// Gives vector `To` of the result the bytes that it takes from vector `From`.
template <int Planes, int Size, bool Interleaves, int To, int From, int... Bytes>
CONVKIT_INLINE sixteen_bytes with_bytes_of(sixteen_bytes so_far, sixteen_bytes from,
                                           std::integer_sequence<int, Bytes...> /*all*/) {
  constexpr auto pick = [](int byte) {
    const int source = woven_from<Planes, Size, Interleaves>(16 * To + byte);
    if (source / 16 == From) return 16 + source % 16;
    return From == 1 && source < 16 ? source : byte;
  };
#ifdef __clang__
  return __builtin_shufflevector(so_far, from, pick(Bytes)...);
#else
  return __builtin_shuffle(so_far, from, sixteen_bytes{pick(Bytes)...});
#endif
}

template <int Planes, int Size, bool Interleaves, int To, int... From>
CONVKIT_INLINE sixteen_bytes woven(const sixteen_bytes* from,
                                   std::integer_sequence<int, 0, From...> /*all*/) {
  sixteen_bytes result = from[0];
  ((result = with_bytes_of<Planes, Size, Interleaves, To, From>(
        result, from[From], std::make_integer_sequence<int, 16>{})),
   ...);
  return result;
}

// From vectors that are `from_step` elements apart, to those that are `to_step` apart.
template <bool Interleaves, class T, int... Each>
CONVKIT_INLINE void weave_vectors(const T* from, isize from_step, T* to, isize to_step,
                                  std::integer_sequence<int, Each...> planes) {
  const sixteen_bytes given[] = {load_word<sixteen_bytes>(from + Each * from_step)...};
  (store_word(to + Each * to_step,
              woven<sizeof...(Each), sizeof(T), Interleaves, Each>(given, planes)),
   ...);
}

CONVKIT_END_DETAIL
