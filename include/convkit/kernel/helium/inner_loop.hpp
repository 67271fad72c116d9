// Helium's multiplies.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../gemm/inner_loop.hpp"

#ifdef CONVKIT_HELIUM

// The text of one run: from the inputs at `a` and the weights at `w`, into four even registers.
// `begin` starts a tail-predicated loop, which ends a run without reading past it, and `also` sees
// each vector of inputs. It needs the operands `inputs` and `weights`, the constants `bits` and
// `is_unsigned`, and a `spare` vector.
// clang-format off
#define CONVKIT_HELIUM_RUN(begin, a, w, s0, s1, s2, s3, spare, also) \
  ".if %c[is_unsigned]\n"                                            \
  "vmov.i8 " spare ", #128\n"                                        \
  ".endif\n"                                                         \
  begin                                                              \
  "9: .if %c[bits] == 16\n"                                          \
  "vldrh.16 %q[inputs], [" a "], #16\n"                              \
  ".else\n"                                                          \
  "vldrb.8 %q[inputs], [" a "], #16\n"                               \
  ".endif\n"                                                         \
  "vldrb.s%c[bits] %q[weights], [" w "], #512 / %c[bits]\n"          \
  also                                                               \
  ".if %c[is_unsigned]\n"                                            \
  "veor %q[inputs], %q[inputs], " spare "\n"                         \
  ".endif\n"                                                         \
  "vmladava.s%c[bits] " s0 ", %q[inputs], %q[weights]\n"             \
  "vldrb.s%c[bits] %q[weights], [" w ", #-384 / %c[bits]]\n"         \
  "vmladava.s%c[bits] " s1 ", %q[inputs], %q[weights]\n"             \
  "vldrb.s%c[bits] %q[weights], [" w ", #-256 / %c[bits]]\n"         \
  "vmladava.s%c[bits] " s2 ", %q[inputs], %q[weights]\n"             \
  "vldrb.s%c[bits] %q[weights], [" w ", #-128 / %c[bits]]\n"         \
  "vmladava.s%c[bits] " s3 ", %q[inputs], %q[weights]\n"             \
  "letp lr, 9b\n"
// clang-format on

CONVKIT_BEGIN_DETAIL

// vmladava adds a vector of products to a scalar register, so a step is a whole vector of inputs
// and a tile is one pixel by four filters. Unsigned inputs lose 128.
template <class Input>
struct inner_loop<Input, std::int8_t, std::int32_t>
    : loop_format<Input, std::int8_t, std::int32_t, 16 / sizeof(Input)> {
  static constexpr int input_offset = std::is_signed_v<Input> ? 0 : -128;
  static constexpr float cycles = machine::helium_cycles;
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
        CONVKIT_HELIUM_RUN("dlstp.%c[bits] lr, %[length]\n", "%[a]", "%[w]",
                           "%[s0]", "%[s1]", "%[s2]", "%[s3]", "%q[sums]", "")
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
// One pointer reads all the rows, and one all the weights. Left alone, compilers give each its own,
// and take the inputs through the stack.
template <>
struct inner_loop<float, float, float> : loop_format<float, float, float> {
  template <int Rows, int Vectors>
  CONVKIT_INLINE static void accumulate(floats (&tile)[Rows][Vectors], const float* a,
                                        isize row_step, const float* w, isize length,
                                        lookahead /*ahead*/) {
    static_assert(Rows <= 3 && Vectors <= 2);
    float32x4_t s[3][2];
    repeat<6>([&](int i) CONVKIT_INLINE_LAMBDA {
      if (i / 2 < Rows && i % 2 < Vectors) {
        s[i / 2][i % 2] = tile[i / 2][i % 2].value;
      } else {
        asm("" : "=w"(s[i / 2][i % 2]));  // Unused, so it may hold anything.
      }
    });
    float32x4_t weights;
    std::uint32_t x[2];  // The first row's input takes the register of the length.
    asm("wls lr, %[x0], 2f\n"
        "1: vldrw.32 %q[weights], [%[w]], #16\n"
        ".if %c[rows] > 2\n"
        "ldr %[x2], [%[a], %[step], lsl #1]\n"
        "vfma.f32 %q[s20], %q[weights], %[x2]\n"
        ".endif\n"
        ".if %c[rows] > 1\n"
        "ldr %[x1], [%[a], %[step]]\n"
        "vfma.f32 %q[s10], %q[weights], %[x1]\n"
        ".endif\n"
        "ldr %[x0], [%[a]], #4\n"
        "vfma.f32 %q[s00], %q[weights], %[x0]\n"
        ".if %c[vectors] > 1\n"
        "vldrw.32 %q[weights], [%[w]], #16\n"
        "vfma.f32 %q[s01], %q[weights], %[x0]\n"
        ".if %c[rows] > 1\n"
        "vfma.f32 %q[s11], %q[weights], %[x1]\n"
        ".endif\n"
        ".if %c[rows] > 2\n"
        "vfma.f32 %q[s21], %q[weights], %[x2]\n"
        ".endif\n"
        ".endif\n"
        "le lr, 1b\n"
        "2:"
        : [x0] "+&r"(length), [x1] "=&r"(x[0]), [x2] "=&r"(x[1]), [a] "+&r"(a), [w] "+&r"(w),
          [weights] "=&w"(weights), [s00] "+w"(s[0][0]), [s01] "+w"(s[0][1]), [s10] "+w"(s[1][0]),
          [s11] "+w"(s[1][1]), [s20] "+w"(s[2][0]), [s21] "+w"(s[2][1])
        : [step] "r"(row_step * bytes_of<float>), [rows] "i"(Rows), [vectors] "i"(Vectors)
        : "lr", "memory");
    repeat<Rows * Vectors>([&](int i) CONVKIT_INLINE_LAMBDA {
      tile[i / Vectors][i % Vectors] = {s[i / Vectors][i % Vectors]};
    });
  }
};
#endif

CONVKIT_END_DETAIL

#endif
