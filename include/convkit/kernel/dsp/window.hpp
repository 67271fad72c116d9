// The rolling depthwise kernel's arithmetic with the Arm DSP extension, for one channel. The window
// does not fit the registers, so it stays in memory in pairs of words, which load together.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../depthwise/window.hpp"

#ifdef CONVKIT_DSP

CONVKIT_BEGIN_DETAIL

struct alignas(8) word_pair {
  std::int32_t first, second;

  // Otherwise the compiler would keep some words in registers, and spill the loop's own.
  [[nodiscard]] CONVKIT_INLINE word_pair reloaded() const {
#ifdef __thumb2__
    word_pair words;
    asm volatile("ldrd %0, %1, %2" : "=r"(words.first), "=r"(words.second) : "m"(*this));
    return words;
#else
    return *this;
#endif
  }
};

// The first two inputs of a column share a word, and so take one multiply.
template <class Input>
struct rolling_window<Input, std::int8_t, std::int32_t> {
  using vector = vec<std::int32_t>;
  using column = word_pair;

  word_pair weights[3];

  CONVKIT_INLINE void set(int tap, const vector (&across)[3]) {
    weights[tap] = {joined(across[0].value, across[1].value), across[2].value};
  }

  CONVKIT_INLINE static column load(const Input* from, isize second, isize third) {
    return {joined(*from, from[second]), from[third]};
  }

  template <int Tap>
  [[nodiscard]] CONVKIT_INLINE vector add(vector sum, column inputs) const {
    const word_pair w = weights[Tap].reloaded();
    std::int32_t total;
    asm("smlad %0, %1, %2, %3" : "=r"(total) : "r"(w.first), "r"(inputs.first), "r"(sum.value));
    return {total + w.second * inputs.second};
  }

 private:
  CONVKIT_INLINE static std::int32_t joined(std::int32_t low, std::int32_t high) {
    std::int32_t both;
    asm("pkhbt %0, %1, %2, lsl #16" : "=r"(both) : "r"(low), "r"(high));
    return both;
  }
};

// It rounds as the line kernel in line.hpp does.
template <class Byte>
class byte_writer<Byte, vec<std::int32_t>> {
 public:
  CONVKIT_INLINE byte_writer(const std::int32_t* multipliers, const std::int32_t* shifts,
                             std::int32_t zero_point)
      : scale_{static_cast<std::int32_t>(2U * static_cast<std::uint32_t>(*multipliers)),
               *shifts - 1 + (2 * zero_point + 1) * 256} {}

  CONVKIT_INLINE void operator()(vec<std::int32_t> sums, Byte* to) const {
    const word_pair scale = scale_.reloaded();
    std::int32_t x = sums.value;
    asm("smmlar %0, %0, %1, %2" : "+r"(x) : "r"(scale.first), "r"(x & scale.first >> 31));
    asm("asr %0, %0, %1" : "+r"(x) : "r"(scale.second));
    asm("qadd %0, %0, %1" : "+r"(x) : "r"(scale.second >> 8));
    if constexpr (std::is_signed_v<Byte>) {
      asm("ssat %0, #8, %0, asr #1" : "+r"(x));
    } else {
      asm("usat %0, #8, %0, asr #1" : "+r"(x));
    }
    *to = static_cast<Byte>(x);
  }

 private:
  // The doubled multiplier. Then the shift, in the byte that `asr` reads, and above it the zero
  // point and a half, in halves.
  word_pair scale_;
};

CONVKIT_END_DETAIL

#endif
