// Vectors whose lanes are bytes or 16-bit integers, as they are stored. They only compare.
#pragma once

#include <cstdint>
#include <type_traits>

#include "square.hpp"
#include "vec.hpp"

CONVKIT_BEGIN_DETAIL

// vec<unwidened<T, Bytes>> has broadcast, load, store, at_least and at_most. `Bytes` is a power of
// two from `least` to `most`. Where `are_masked`, it has load_up_to and store_up_to as well.
template <class T, int Bytes>
struct unwidened {};

struct unwidened_sizes {
  int least, most;
  bool are_masked;
};

#if defined(CONVKIT_HELIUM)
inline constexpr unwidened_sizes unwidened_bytes{16, 16, true};
#elif defined(CONVKIT_X86) && CONVKIT_X86_INTEGER_BYTES == 64
inline constexpr unwidened_sizes unwidened_bytes{64, 64, true};
#elif defined(CONVKIT_X86)
inline constexpr unwidened_sizes unwidened_bytes{8, CONVKIT_X86_INTEGER_BYTES, false};
#elif defined(CONVKIT_NEON) || defined(CONVKIT_XSIMD)
inline constexpr unwidened_sizes unwidened_bytes{8, 16, false};
#elif defined(CONVKIT_DSP)
inline constexpr unwidened_sizes unwidened_bytes{4, 4, false};
#else
inline constexpr unwidened_sizes unwidened_bytes{1, 0, false};
#endif

#ifdef CONVKIT_DSP

template <class T>
struct vec<unwidened<T, 4>> {
  static constexpr int lanes = 4 / bytes_of<T>;
  std::uint32_t value;

  CONVKIT_INLINE static vec broadcast(std::int32_t x) {
    return {static_cast<std::make_unsigned_t<T>>(x) * (lanes == 4 ? 0x01010101U : 0x00010001U)};
  }
  CONVKIT_INLINE static vec load(const T* from) { return {load_word<std::uint32_t>(from)}; }
  CONVKIT_INLINE void store(T* to) const { store_word(to, value); }

  // a >= b ? then : otherwise. The subtraction leaves a flag for each lane.
  CONVKIT_INLINE static vec pick(vec a, vec b, vec then, vec otherwise) {
    std::uint32_t picked = 0;
    asm(".if %c[lanes] == 2\n ssub16 %0, %1, %2\n"
        ".elseif %c[is_signed]\n ssub8 %0, %1, %2\n"
        ".else\n usub8 %0, %1, %2\n"
        ".endif\n sel %0, %3, %4"
        : "=&r"(picked)
        : "r"(a.value), "r"(b.value), "r"(then.value),
          "r"(otherwise.value), [lanes] "i"(lanes), [is_signed] "i"(int{std::is_signed_v<T>})
        : "cc");
    return {picked};
  }
};

template <class T>
CONVKIT_INLINE auto at_least(vec<unwidened<T, 4>> x, vec<unwidened<T, 4>> low) {
  return x.pick(x, low, x, low);
}

template <class T>
CONVKIT_INLINE auto at_most(vec<unwidened<T, 4>> x, vec<unwidened<T, 4>> high) {
  return x.pick(x, high, high, x);
}

#else

// Eight bytes take half a register, since the compiler's own 8-byte vectors may be MMX's.
template <class T, int Bytes>
struct vec<unwidened<T, Bytes>> {
  static constexpr int lanes = Bytes / bytes_of<T>;
  // NOLINTNEXTLINE(modernize-use-using): an alias would lose the attribute.
  typedef T elements __attribute__((vector_size(Bytes == 8 ? 16 : Bytes)));
  elements value;

  CONVKIT_INLINE static vec broadcast(std::int32_t x) { return {elements{} + static_cast<T>(x)}; }
  CONVKIT_INLINE static vec load(const T* from) {
    if constexpr (Bytes == 8) {
      return bit_cast<vec>(eight_byte_pair{load_word<std::uint64_t>(from), 0});
    } else {
      return {load_word<elements>(from)};
    }
  }
  CONVKIT_INLINE void store(T* to) const {
    if constexpr (Bytes == 8) {
      store_word(to, bit_cast<eight_byte_pair>(value)[0]);
    } else {
      store_word(to, value);
    }
  }
};

template <class T, int Bytes>
CONVKIT_INLINE auto at_least(vec<unwidened<T, Bytes>> x, vec<unwidened<T, Bytes>> low) {
  return decltype(x){x.value < low.value ? low.value : x.value};
}

template <class T, int Bytes>
CONVKIT_INLINE auto at_most(vec<unwidened<T, Bytes>> x, vec<unwidened<T, Bytes>> high) {
  return decltype(x){high.value < x.value ? high.value : x.value};
}

#endif

#if defined(CONVKIT_HELIUM)

template <class T>
CONVKIT_INLINE mve_pred16_t first_elements(isize count) {
  return vctp8q(static_cast<std::uint32_t>(count * bytes_of<T>));
}

template <class T>
CONVKIT_INLINE auto load_up_to(as<unwidened<T, 16>> /*type*/, const T* from, isize count) {
  return bit_cast<vec<unwidened<T, 16>>>(
      vldrbq_z_u8(reinterpret_cast<const std::uint8_t*>(from), first_elements<T>(count)));
}

template <class T>
CONVKIT_INLINE void store_up_to(vec<unwidened<T, 16>> values, T* to, isize count) {
  vstrbq_p_u8(reinterpret_cast<std::uint8_t*>(to), bit_cast<uint8x16_t>(values),
              first_elements<T>(count));
}

#elif defined(CONVKIT_X86) && CONVKIT_X86_INTEGER_BYTES == 64

template <class T>
CONVKIT_INLINE __mmask64 first_elements(isize count) {
  return ~0ULL >> (64 - lesser(count * bytes_of<T>, 64));
}

template <class T>
CONVKIT_INLINE auto load_up_to(as<unwidened<T, 64>> /*type*/, const T* from, isize count) {
  return bit_cast<vec<unwidened<T, 64>>>(_mm512_maskz_loadu_epi8(first_elements<T>(count), from));
}

template <class T>
CONVKIT_INLINE void store_up_to(vec<unwidened<T, 64>> values, T* to, isize count) {
  _mm512_mask_storeu_epi8(to, first_elements<T>(count), bit_cast<__m512i>(values));
}

#endif

CONVKIT_END_DETAIL
