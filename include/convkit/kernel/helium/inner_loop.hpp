// Helium's multiplies.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../gemm/inner_loop.hpp"

#ifdef CONVKIT_HELIUM

// The text of one run: from the inputs at `a` and the weights at `w`, into four even registers.
// It needs the operands `length`, `inputs` and `weights`, the constants `bits` and `is_unsigned`,
// and a `spare` vector. The loop is tail-predicated, which ends a run without reading past it.
#define CONVKIT_HELIUM_RUN(a, w, s0, s1, s2, s3, spare) \
  ".if %c[is_unsigned]\n"                               \
  "vmov.i8 " spare                                      \
  ", #128\n"                                            \
  ".endif\n"                                            \
  "dlstp.%c[bits] lr, %[length]\n"                      \
  "9: .if %c[bits] == 16\n"                             \
  "vldrh.16 %q[inputs], [" a                            \
  "], #16\n"                                            \
  ".else\n"                                             \
  "vldrb.8 %q[inputs], [" a                             \
  "], #16\n"                                            \
  ".endif\n"                                            \
  "vldrb.s%c[bits] %q[weights], [" w                    \
  "], #512 / %c[bits]\n"                                \
  ".if %c[is_unsigned]\n"                               \
  "veor %q[inputs], %q[inputs], " spare                 \
  "\n"                                                  \
  ".endif\n"                                            \
  "vmladava.s%c[bits] " s0                              \
  ", %q[inputs], %q[weights]\n"                         \
  "vldrb.s%c[bits] %q[weights], [" w                    \
  ", #-384 / %c[bits]]\n"                               \
  "vmladava.s%c[bits] " s1                              \
  ", %q[inputs], %q[weights]\n"                         \
  "vldrb.s%c[bits] %q[weights], [" w                    \
  ", #-256 / %c[bits]]\n"                               \
  "vmladava.s%c[bits] " s2                              \
  ", %q[inputs], %q[weights]\n"                         \
  "vldrb.s%c[bits] %q[weights], [" w                    \
  ", #-128 / %c[bits]]\n"                               \
  "vmladava.s%c[bits] " s3                              \
  ", %q[inputs], %q[weights]\n"                         \
  "letp lr, 9b\n"

CONVKIT_BEGIN_DETAIL

// vmladava adds a vector of products to a scalar register, so a step is a whole vector of inputs
// and a tile is one pixel by four filters. Unsigned inputs lose 128.
template <class Input>
struct inner_loop<Input, std::int8_t, std::int32_t>
    : loop_format<Input, std::int8_t, std::int32_t, 16 / sizeof(Input)> {
  static constexpr int input_offset = std::is_signed_v<Input> ? 0 : -128;
  static constexpr float cycles = 10;
  static constexpr int max_vectors = 1;
  static constexpr int max_rows(int /*vectors*/) { return 1; }

  CONVKIT_INLINE static void accumulate(ints (&tile)[1][1], const Input* a, isize /*row_step*/,
                                        const std::int8_t* w, isize length, lookahead /*ahead*/) {
    int32x4_t inputs;
    int32x4_t weights;
    std::int32_t s[4];
    asm("vmov %[s0], %[s2], %q[sums][2], %q[sums][0]\n"
        "vmov %[s1], %[s3], %q[sums][3], %q[sums][1]\n"
        // clang-format off
        CONVKIT_HELIUM_RUN("%[a]", "%[w]", "%[s0]", "%[s1]", "%[s2]", "%[s3]", "%q[sums]")
        // clang-format on
        "vmov %q[sums][2], %q[sums][0], %[s0], %[s2]\n"
        "vmov %q[sums][3], %q[sums][1], %[s1], %[s3]"
        : [sums] "+w"(tile[0][0].value), [a] "+&r"(a), [w] "+&r"(w), [inputs] "=&w"(inputs),
          [weights] "=&w"(weights), [s0] "=&Te"(s[0]), [s1] "=&Te"(s[1]), [s2] "=&Te"(s[2]),
          [s3] "=&Te"(s[3])
        : [length] "r"(length), [bits] "i"(8 * sizeof(Input)),
          [is_unsigned] "i"(int{input_offset != 0})
        : "lr", "memory");
  }
};

template <>
struct inner_loop<std::int16_t, std::int16_t, std::int32_t>
    : broadcast_loop<plain_step<std::int16_t, std::int32_t, std::int32_t>> {};

#if __ARM_FEATURE_MVE & 2
// One pointer reads all the rows, and one all the weights. Left alone, GCC gives each its own and
// spills them. The inputs stay integers, or it would take them through the stack.
template <>
struct inner_loop<float, float, float> : loop_format<float, float, float> {
  template <int Rows, int Vectors>
  CONVKIT_INLINE static void accumulate(floats (&tile)[Rows][Vectors], const float* a,
                                        isize row_step, const float* w, isize length,
                                        lookahead /*ahead*/) {
    static_assert(Rows <= 3);
    const isize step = row_step * bytes_of<float>;
    for (; length > 0; --length) {
      std::uint32_t x[3];
      if (Rows > 2) asm("ldr %0, [%1, %2, lsl #1]" : "=r"(x[2]) : "r"(a), "r"(step) : "memory");
      if (Rows > 1) asm("ldr %0, [%1, %2]" : "=r"(x[1]) : "r"(a), "r"(step) : "memory");
      asm("ldr %0, [%1], #4" : "=r"(x[0]), "+r"(a) : : "memory");
      repeat<Vectors>([&](int v) CONVKIT_INLINE_LAMBDA {
        float32x4_t weights;
        asm("vldrw.32 %q0, [%1], #16" : "=w"(weights), "+r"(w) : : "memory");
        repeat<Rows>([&](int r) CONVKIT_INLINE_LAMBDA {
          asm("vfma.f32 %q0, %q1, %2" : "+w"(tile[r][v].value) : "w"(weights), "r"(x[r]));
        });
      });
    }
  }
};
#endif

CONVKIT_END_DETAIL

#endif
