// Integer arithmetic for RISC-V and WebAssembly vectors.
#pragma once

#include <cstdint>

#include "../epilogue/rescale.hpp"
#include "../gemm/inner_loop.hpp"

#if defined(CONVKIT_XSIMD) && !defined(CONVKIT_X86)

CONVKIT_BEGIN_DETAIL

template <rounding How>
class rescaler<How, ints> {
 public:
  CONVKIT_INLINE rescaler(const std::int32_t* multipliers, const std::int32_t* shifts)
      : multipliers_(ints::load(multipliers)), shifts_(ints::load(shifts) - ints::broadcast(1)) {}

  [[nodiscard]] CONVKIT_INLINE ints apply(ints sums) const {
    using longs = vector_of<std::int64_t>::type;
    const longs product = __builtin_convertvector(sums.value, longs) *
                          __builtin_convertvector(multipliers_.value, longs);
    auto high = __builtin_convertvector((product + (How == rounding::once ? 0 : 1 << 30)) >> 31,
                                        ints::words);
    if (How == rounding::ties_away) high += high >> 31;
    const ints::words halves = high >> shifts_.value;
    return {halves - (halves >> 1)};
  }

 private:
  ints multipliers_, shifts_;
};

#ifdef __wasm__
// One instruction multiplies pairs of 16-bit values, and adds each pair's products.
template <class Input>
struct pair_step : loop_format<Input, std::int16_t, std::int32_t, 2> {
  using shorts = std::int16_t __attribute__((vector_size(16)));

  CONVKIT_INLINE static shorts load_input(const Input* from) {
    const std::int16_t pair[] = {from[0], from[1]};
    return bit_cast<shorts>(ints::broadcast(load_word<std::int32_t>(pair)).value);
  }
  CONVKIT_INLINE static shorts load_weights(const std::int16_t* from) {
    return load_word<shorts>(from);
  }
  CONVKIT_INLINE static ints multiply(ints total, shorts weights, shorts x) {
    return {total.value + __builtin_wasm_dot_s_i32x4_i16x8(weights, x)};
  }
};

template <class Input>
struct inner_loop<Input, std::int8_t, std::int32_t> : broadcast_loop<pair_step<Input>> {
  static constexpr float cycles =
      is_byte<Input> ? machine::wasm_byte_pair_cycles : machine::wasm_pair_cycles;
};
template <>
struct inner_loop<std::int16_t, std::int16_t, std::int32_t>
    : broadcast_loop<pair_step<std::int16_t>> {};

template <>
struct gathered_loop<std::int8_t, std::int8_t, std::int32_t>
    : widening<std::int16_t, std::int32_t> {};
template <>
struct gathered_loop<std::uint8_t, std::int8_t, std::int32_t>
    : widening<std::int16_t, std::int32_t> {};
#endif

CONVKIT_END_DETAIL

#endif
