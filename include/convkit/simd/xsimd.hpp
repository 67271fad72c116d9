// Float vectors through xsimd. On x86, intrinsics supply what xsimd lacks or leaves unspecified:
// half precision, masks, shuffles, and the fate of a NaN in min and max.
#pragma once

#include "hints.hpp"
#include "partial.hpp"

#ifdef CONVKIT_XSIMD
// xsimd has functions with these names, which <windows.h> and Arduino define as macros.
#pragma push_macro("abs")
#pragma push_macro("max")
#pragma push_macro("min")
#pragma push_macro("round")
#undef abs
#undef max
#undef min
#undef round
#include <xsimd/xsimd.hpp>
#pragma pop_macro("abs")
#pragma pop_macro("max")
#pragma pop_macro("min")
#pragma pop_macro("round")

#ifdef CONVKIT_X86
#include <immintrin.h>
#if defined(__AVX512F__)
#define CONVKIT_X86_FLOAT(name) _mm512_##name
#elif defined(__AVX__)
#define CONVKIT_X86_FLOAT(name) _mm256_##name
#else
#define CONVKIT_X86_FLOAT(name) _mm_##name
#endif
#endif

// GCC 12 takes the placeholder operand inside its own AVX-512 intrinsics for a mistake.
#ifdef __clang__
#define CONVKIT_BEGIN_X86 CONVKIT_BEGIN_DETAIL
#define CONVKIT_END_X86 CONVKIT_END_DETAIL
#else
#define CONVKIT_BEGIN_X86                                                              \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wuninitialized\"") \
      _Pragma("GCC diagnostic ignored \"-Wmaybe-uninitialized\"") CONVKIT_BEGIN_DETAIL
#define CONVKIT_END_X86 CONVKIT_END_DETAIL _Pragma("GCC diagnostic pop")
#endif

CONVKIT_BEGIN_X86

using float_batch = xsimd::batch<float>;
using float_register = float __attribute__((vector_size(sizeof(float_batch))));

#ifdef __riscv
// Compilers keep a tile of RISC-V's own vector types in memory, and one of these in registers.
using float_value = float_register;
CONVKIT_INLINE float_batch batched(float_value x) { return load_word<float_batch>(&x); }
CONVKIT_INLINE float_value unbatched(float_batch x) { return load_word<float_value>(&x); }
#else
using float_value = float_batch;
CONVKIT_INLINE float_batch batched(float_value x) { return x; }
CONVKIT_INLINE float_value unbatched(float_batch x) { return x; }
#endif

template <>
struct vec<float> {
  static constexpr int lanes = float_batch::size;
  float_value value;

#ifdef __riscv
  CONVKIT_INLINE static vec broadcast(float x) {
    return {x - float_value {}};
  }
  CONVKIT_INLINE static vec load(const float* from) {
    return {load_word<float_value>(__builtin_assume_aligned(from, 4))};
  }
  CONVKIT_INLINE void store(float* to) const { store_word(__builtin_assume_aligned(to, 4), value); }
#else
  CONVKIT_INLINE static vec broadcast(float x) { return {float_batch(x)}; }
  CONVKIT_INLINE static vec load(const float* from) { return {float_batch::load_unaligned(from)}; }
  CONVKIT_INLINE void store(float* to) const { value.store_unaligned(to); }
#endif

  using words = std::uint32_t __attribute__((vector_size(4 * lanes)));
  using short_words = std::uint16_t __attribute__((vector_size(2 * lanes)));

  CONVKIT_INLINE static vec load(const byte_real* from) {
    using signed_words = std::int32_t __attribute__((vector_size(4 * lanes)));
#if defined(__AVX512F__)
    const auto whole = bit_cast<signed_words>(_mm512_cvtepi8_epi32(load_word<__m128i>(from)));
#elif defined(__AVX2__)
    const auto whole =
        bit_cast<signed_words>(_mm256_cvtepi8_epi32(_mm_set_epi64x(0, load_word<long long>(from))));
#else
    using bytes = std::int8_t __attribute__((vector_size(lanes)));
    const auto whole = __builtin_convertvector(load_word<bytes>(from), signed_words);
#endif
    const auto reals = __builtin_convertvector(whole, float_register);
    return {load_word<float_value>(&reals)};
  }

  CONVKIT_INLINE static vec load(const bfloat16* from) {
    // GCC would widen a long vector in two halves.
#if defined(__AVX512F__)
    const auto bits = bit_cast<words>(_mm512_cvtepu16_epi32(load_word<__m256i>(from))) << 16;
#elif defined(__AVX2__)
    const auto bits = bit_cast<words>(_mm256_cvtepu16_epi32(load_word<__m128i>(from))) << 16;
#else
    const words bits = __builtin_convertvector(load_word<short_words>(from), words) << 16;
#endif
    return {load_word<float_value>(&bits)};
  }
  CONVKIT_INLINE void store(bfloat16* to) const {
    store_word(to, __builtin_convertvector(bfloat16_bits(load_word<words>(&value)), short_words));
  }

#if defined(__AVX512F__) || defined(__F16C__)
  using halves = short __attribute__((vector_size(2 * lanes)));
  using half_register = long long __attribute__((vector_size(2 * lanes)));

  CONVKIT_INLINE static vec broadcast(half x) {
    const halves all = halves{} + static_cast<short>(x.bits());
    return {CONVKIT_X86_FLOAT(cvtph_ps)(bit_cast<half_register>(all))};
  }
  CONVKIT_INLINE static vec load(const half* from) {
    return {CONVKIT_X86_FLOAT(cvtph_ps)(load_word<half_register>(from))};
  }
  CONVKIT_INLINE void store(half* to) const {
#ifdef __AVX512F__
    store_word(to, _mm512_maskz_cvtps_ph(0xffff, value, _MM_FROUND_TO_NEAREST_INT));
#else
    store_word(to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
#endif
  }
#else
  CONVKIT_INLINE static vec load(const half* from) { return load_halves_by_lane<vec>(from); }
  CONVKIT_INLINE void store(half* to) const { store_halves_by_lane(*this, to); }
#endif
};

using floats = vec<float>;

CONVKIT_INLINE floats multiply_add(floats sum, floats a, floats b) {
#if defined(__FMA__) || defined(__AVX512F__)
  return {CONVKIT_X86_FLOAT(fmadd_ps)(a.value, b.value, sum.value)};
#elif defined(__riscv)
  return {a.value * b.value + sum.value};
#else
  return {xsimd::fma(a.value, b.value, sum.value)};
#endif
}

CONVKIT_INLINE floats if_less(floats a, floats b, floats then, floats otherwise) {
#ifdef __riscv
  return {a.value < b.value ? then.value : otherwise.value};
#else
  return {xsimd::select(a.value < b.value, then.value, otherwise.value)};
#endif
}

CONVKIT_INLINE floats magnitude(floats x) { return {unbatched((xsimd::abs)(batched(x.value)))}; }
CONVKIT_INLINE floats square_root(floats x) { return {unbatched(xsimd::sqrt(batched(x.value)))}; }

CONVKIT_INLINE floats truncate(floats x) {
  return {unbatched(xsimd::batch_cast<float>(xsimd::batch_cast<std::int32_t>(batched(x.value))))};
}

CONVKIT_INLINE floats power_of_two(floats n) {
  const floats biased =
      multiply_add(floats::broadcast(127 * 0x1p23F), n, floats::broadcast(0x1p23F));
  const auto bits = xsimd::batch_cast<std::int32_t>(batched(biased.value));
  return {load_word<float_value>(&bits)};
}

#ifdef CONVKIT_X86

// These instructions return their second operand if either is a NaN.
CONVKIT_INLINE floats at_least(floats x, floats low) {
  return {CONVKIT_X86_FLOAT(max_ps)(low.value, x.value)};
}

CONVKIT_INLINE floats at_most(floats x, floats high) {
  return {CONVKIT_X86_FLOAT(min_ps)(high.value, x.value)};
}

#ifdef __AVX512F__
CONVKIT_INLINE __mmask16 lane_mask(range valid) {
  return static_cast<__mmask16>((1U << valid.last) - (1U << valid.first));
}

// A load waits for a masked store, but takes a plain one's value at once.
CONVKIT_INLINE bool is_known_half(range valid) {
  return __builtin_constant_p(valid.first) != 0 && __builtin_constant_p(valid.last) != 0 &&
         valid.first == 0 && valid.last == 8;
}

CONVKIT_INLINE floats load_lanes(as<float> /*type*/, const float* from, range valid) {
  if (is_known_half(valid))
    return {_mm512_maskz_mov_ps(0xff, _mm512_castps256_ps512(_mm256_loadu_ps(from)))};
  return {_mm512_maskz_loadu_ps(lane_mask(valid), displaced(from, -valid.first))};
}

CONVKIT_INLINE void store_first(floats values, float* to, isize count) {
  if (is_known_half({0, count})) {
    _mm256_storeu_ps(to, _mm512_castps512_ps256(values.value));
  } else {
    _mm512_mask_storeu_ps(to, lane_mask({0, count}), values.value);
  }
}

template <>
inline constexpr bool has_masks<float, float> = true;

#if defined(__AVX512BW__) && defined(__AVX512VL__)
template <class Narrow>
inline constexpr bool has_masks<float, Narrow> = true;

template <class Narrow>
CONVKIT_INLINE floats load_lanes(as<float> /*type*/, const Narrow* from, range valid) {
  Narrow elements[floats::lanes];
  store_word(elements, _mm256_maskz_loadu_epi16(lane_mask(valid), displaced(from, -valid.first)));
  return floats::load(elements);
}

template <class Narrow>
CONVKIT_INLINE void store_first(floats values, Narrow* to, isize count) {
  Narrow elements[floats::lanes];
  values.store(elements);
  _mm256_mask_storeu_epi16(to, lane_mask({0, count}), load_word<__m256i>(elements));
}
#endif
#elif defined(__AVX__)
// Some cores take many cycles for a masked store, so those stay in pieces.
template <>
inline constexpr bool has_masked_loads<float, float> = true;

CONVKIT_INLINE floats load_lanes(as<float> /*type*/, const float* from, range valid) {
  using lanes = int __attribute__((vector_size(32)));
  constexpr lanes index{0, 1, 2, 3, 4, 5, 6, 7};
  const lanes mask =
      (index >= static_cast<int>(valid.first)) & (index < static_cast<int>(lesser(valid.last, 8)));
  return {_mm256_maskload_ps(displaced(from, -valid.first), bit_cast<__m256i>(mask))};
}
#endif

#else

CONVKIT_INLINE floats at_least(floats x, floats low) { return if_less(x, low, low, x); }
CONVKIT_INLINE floats at_most(floats x, floats high) { return if_less(high, x, high, x); }

#endif

// Lane i is lane Pick::at(i) of a followed by b.
template <class Pick, int... Lanes>
CONVKIT_INLINE floats shuffle(floats a, floats b, std::integer_sequence<int, Lanes...> /*all*/) {
  const auto first = load_word<float_register>(&a);
  const auto second = load_word<float_register>(&b);
#ifdef __clang__
  const float_register picked = __builtin_shufflevector(first, second, Pick::at(Lanes)...);
#else
  using indices = int __attribute__((vector_size(sizeof(float_batch))));
  const float_register picked = __builtin_shuffle(first, second, indices{Pick::at(Lanes)...});
#endif
  return {load_word<float_value>(&picked)};
}

template <class Pick>
CONVKIT_INLINE floats shuffle(floats a, floats b) {
  return shuffle<Pick>(a, b, std::make_integer_sequence<int, floats::lanes>{});
}

// The even or the odd blocks of two vectors, taken in turn.
template <int Block, int Odd>
struct alternate_blocks {
  CONVKIT_ALWAYS_INLINE static constexpr int at(int i) {
    return (i & ~Block) + Odd * Block + ((i & Block) != 0 ? floats::lanes : 0);
  }
};

template <int Block = floats::lanes / 2>
CONVKIT_INLINE void transpose(floats (&square)[floats::lanes]) {
  CONVKIT_UNROLL
  for (int i = 0; i < floats::lanes; ++i) {
    if ((i & Block) != 0) continue;
    const floats upper = square[i];
    square[i] = shuffle<alternate_blocks<Block, 0>>(upper, square[i + Block]);
    square[i + Block] = shuffle<alternate_blocks<Block, 1>>(upper, square[i + Block]);
  }
  if constexpr (Block > 1) transpose<Block / 2>(square);
}

template <int Step, int First = 0>
struct every_lane {
  CONVKIT_ALWAYS_INLINE static constexpr int at(int i) {
    return (First + i * Step) % (2 * floats::lanes);
  }
};

// Keeps what every_lane<3> found in two vectors, and takes the rest from the third.
struct last_third {
  CONVKIT_ALWAYS_INLINE static constexpr int at(int i) {
    return 3 * i < 2 * floats::lanes ? i : 3 * i - floats::lanes;
  }
};

CONVKIT_INLINE floats load_every(as<float> /*type*/, const float* from, constant<2> /*step*/) {
  return shuffle<every_lane<2>>(floats::load(from), floats::load(from + floats::lanes));
}

CONVKIT_INLINE floats load_every(as<float> /*type*/, const float* from, constant<3> /*step*/) {
  const floats two = shuffle<every_lane<3>>(floats::load(from), floats::load(from + floats::lanes));
  return shuffle<last_third>(two, floats::load(from + isize{2} * floats::lanes));
}

CONVKIT_END_X86
#endif
