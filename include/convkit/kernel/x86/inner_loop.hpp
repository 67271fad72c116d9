// x86's own multiplies. Bytes use VNNI where there is one, and 16-bit pairs elsewhere: the byte
// multiply of SSSE3 and AVX2 saturates.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../gemm/inner_loop.hpp"

#ifdef CONVKIT_X86

CONVKIT_BEGIN_X86

template <class Input>
struct pair_step : loop_format<Input, std::int16_t, std::int32_t, 2> {
#ifdef __AVX512VNNI__
  static constexpr float cycles = machine::x86_vnni_pair_cycles;
#else
  static constexpr float cycles =
      is_byte<Input> ? machine::x86_byte_pair_cycles : machine::x86_pair_cycles;
#endif
  static constexpr int max_rows(int vectors) {
    return vectors == 1 ? 8 : ints::lanes == 16 ? 6 : 5;
  }

  CONVKIT_INLINE static ints load_input(const std::int16_t* from) {
    return ints::broadcast(load_word<std::int32_t>(from));
  }
  CONVKIT_INLINE static ints load_input(const std::int8_t* from) {
    const auto pair = load_word<std::int16_t>(from);
#if CONVKIT_X86_INTEGER_BYTES == 64
    return ints::from_bits(_mm512_cvtepi8_epi16(_mm256_set1_epi16(pair)));
#elif CONVKIT_X86_INTEGER_BYTES == 32
    return ints::from_bits(_mm256_cvtepi8_epi16(_mm_set1_epi16(pair)));
#else
    const __m128i pairs = _mm_set1_epi16(pair);
    return ints::from_bits(_mm_srai_epi16(_mm_unpacklo_epi8(pairs, pairs), 8));
#endif
  }
  CONVKIT_INLINE static ints load_input(const std::uint8_t* from) {
    const integer_register pairs = CONVKIT_X86_INTEGER(set1_epi16)(load_word<std::int16_t>(from));
    return ints::from_bits(CONVKIT_X86_INTEGER(unpacklo_epi8)(pairs, integer_register{}));
  }
  CONVKIT_INLINE static ints load_weights(const std::int16_t* from) {
    return {load_word<int32_register>(from)};
  }
  CONVKIT_INLINE static ints multiply(ints total, ints weights, ints x) {
    return multiply_add_pairs(total, weights, x);
  }
};

template <>
struct inner_loop<std::int16_t, std::int16_t, std::int32_t>
    : broadcast_loop<pair_step<std::int16_t>> {};
template <>
struct inner_loop<std::int16_t, std::int8_t, std::int32_t>
    : broadcast_loop<pair_step<std::int16_t>> {};

#if CONVKIT_X86_INTEGER_BYTES >= 32
template <class Step>
struct row_step : Step {
  static constexpr float cycles = Step::cycles + machine::x86_row_cycles;
  static constexpr int max_vectors = 4;
  static constexpr int max_rows(int /*vectors*/) { return 2; }
};

template <class Input>
struct byte_pair_step : pair_step<Input> {
  using weight = std::int8_t;

  CONVKIT_INLINE static ints load_weights(const std::int8_t* from) {
#if CONVKIT_X86_INTEGER_BYTES == 64
    return ints::from_bits(_mm512_cvtepi8_epi16(load_word<__m256i>(from)));
#else
    return ints::from_bits(_mm256_cvtepi8_epi16(load_word<__m128i>(from)));
#endif
  }
};

template <>
struct row_loop<float, byte_real, float>
    : identity<broadcast_loop<row_step<plain_step<float, byte_real, float>>>> {};
#endif

#if CONVKIT_X86_INTEGER_BYTES == 64
// Gives each of eight filters two adjacent lanes, which take two steps' inputs from one broadcast.
template <class Step>
struct two_way_loop : Step {
  static constexpr int depth = 2 * Step::depth;
  static constexpr int ways = 2;
  static constexpr int max_vectors = 1;

  // A run is a whole number of steps, and usually one, so this sets nothing up.
  template <class Vector, int Rows>
  CONVKIT_INLINE static void accumulate(Vector (&tile)[Rows][1], const typename Step::input* a,
                                        isize row_step, const typename Step::weight* w,
                                        isize length, lookahead /*ahead*/) {
    do {
      const auto weights = Step::load_weights(w);
      const auto* row = a;
      CONVKIT_UNROLL
      for (int r = 0; r < Rows; ++r) {
        if (r > 0) row = Rows > Step::max_rows(1) ? row + row_step : opaque(row + row_step);
        __m512i inputs = _mm512_set1_epi64(load_word<long long>(row));
        asm("" : "+v"(inputs));  // Or GCC takes them through a scalar register.
        tile[r][0] = Step::multiply(tile[r][0], weights, Step::operand(inputs));
      }
      a += depth;
      w += Vector::lanes * Step::depth;
    } while ((length -= depth) > 0);
  }

  // Two rows at once, side by side.
  CONVKIT_INLINE static floats fold(floats a, floats b) {
    return shuffle<every_lane<2>>(a, b) + shuffle<every_lane<2, 1>>(a, b);
  }

  template <class Vector>
  CONVKIT_INLINE static Vector fold(Vector sums) {
    const auto both = sums + bit_cast<Vector>(_mm512_maskz_shuffle_epi32(
                                 0xffff, bit_cast<__m512i>(sums), _MM_PERM_CDAB));
    return bit_cast<Vector>(_mm512_maskz_compress_epi32(0x5555, bit_cast<__m512i>(both)));
  }
};

struct float_step : plain_step<float, float, float> {
  CONVKIT_INLINE static floats operand(__m512i inputs) { return {_mm512_castsi512_ps(inputs)}; }
};

template <>
struct narrow_loop<float, float, float> : identity<two_way_loop<float_step>> {};
#endif

#if defined(__AVX512VNNI__) && CONVKIT_X86_INTEGER_BYTES == 64
#define CONVKIT_VPDPBUSD "vpdpbusd"
#elif defined(__AVXVNNI__) && !defined(__AVX512F__)
#define CONVKIT_VPDPBUSD "%{vex%} vpdpbusd"
#endif

#ifdef CONVKIT_VPDPBUSD
// vpdpbusd wants unsigned inputs, so signed ones gain 128.
template <class Byte>
struct vnni_step : loop_format<Byte, std::int8_t, std::int32_t, 4> {
  static constexpr int input_offset = std::is_signed_v<Byte> ? 128 : 0;

  CONVKIT_INLINE static ints load_input(const Byte* from) {
    return operand(ints::broadcast(load_word<std::int32_t>(from)).bits());
  }
  CONVKIT_INLINE static ints operand(integer_register inputs) {
    return ints::from_bits(input_offset == 0 ? inputs
                                             : inputs ^ CONVKIT_X86_INTEGER(set1_epi8)(-128));
  }
  CONVKIT_INLINE static ints load_weights(const std::int8_t* from) {
    return {load_word<int32_register>(from)};
  }
  CONVKIT_INLINE static ints multiply(ints total, ints weights, ints x) {
    // With the intrinsic, GCC 12 copies every accumulator on every step. The braces hold the AT&T
    // and the Intel dialect.
    asm(CONVKIT_VPDPBUSD " {%2, %1, %0|%0, %1, %2}"
        : "+v"(total.value)
        : "v"(x.value), "v"(weights.value));
    return total;
  }
};

template <class Byte>
struct inner_loop<Byte, std::int8_t, std::int32_t> : broadcast_loop<vnni_step<Byte>> {};
#if CONVKIT_X86_INTEGER_BYTES == 64
template <class Byte>
struct narrow_loop<Byte, std::int8_t, std::int32_t>
    : std::conditional<is_byte<Byte>, two_way_loop<vnni_step<Byte>>, void> {};
#endif
#else
template <class Byte>
struct inner_loop<Byte, std::int8_t, std::int32_t> : broadcast_loop<pair_step<Byte>> {};
template <>
struct gathered_loop<std::int8_t, std::int8_t, std::int32_t>
    : widening<std::int16_t, std::int32_t> {};
template <>
struct gathered_loop<std::uint8_t, std::int8_t, std::int32_t>
    : widening<std::int16_t, std::int32_t> {};
#if CONVKIT_X86_INTEGER_BYTES >= 32
template <class Byte>
struct row_loop<Byte, std::int8_t, std::int32_t>
    : std::conditional<is_byte<Byte>, broadcast_loop<row_step<byte_pair_step<Byte>>>, void> {};
#endif
#endif

template <class Narrow>
using float_widening =
    widening<float, float, broadcast_loop<plain_step<float, plain_weight<Narrow, float>, float>>>;

template <>
struct gathered_loop<half, half, float> : float_widening<half> {};

#if defined(__AVX512BF16__) && CONVKIT_X86_INTEGER_BYTES == 64
struct bfloat16_step : loop_format<bfloat16, bfloat16, float, 2> {
  CONVKIT_INLINE static ints load_input(const bfloat16* from) {
    return ints::broadcast(load_word<std::int32_t>(from));
  }
  CONVKIT_INLINE static ints load_weights(const bfloat16* from) {
    return {load_word<int32_register>(from)};
  }
  CONVKIT_INLINE static floats multiply(floats total, ints weights, ints x) {
    __m512 sums = total.value;
    asm("vdpbf16ps {%2, %1, %0|%0, %1, %2}" : "+v"(sums) : "v"(x.value), "v"(weights.value));
    return {sums};
  }
};

template <>
struct inner_loop<bfloat16, bfloat16, float> : broadcast_loop<bfloat16_step> {};
#else
template <>
struct gathered_loop<bfloat16, bfloat16, float> : float_widening<bfloat16> {};
#endif

CONVKIT_END_X86

#endif
