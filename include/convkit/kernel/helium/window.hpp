// The rolling depthwise kernel's arithmetic with Helium. The window does not fit the
// registers, so each weight is loaded for its one multiply.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../depthwise/window.hpp"

#ifdef CONVKIT_HELIUM

CONVKIT_BEGIN_DETAIL

#if __ARM_FEATURE_MVE & 2
template <>
struct rolling_window<float, float, float> : plain_window<float, float, float> {
  template <int Tap>
  [[nodiscard]] CONVKIT_INLINE floats add(floats sum, const column& inputs) const {
    float32x4_t weight;
    asm volatile(
        "vldrw.32 %q[weight], [%[window], #%c[at]]\n"
        "vfma.f32 %q[sum], %q[weight], %q[x0]\n"
        "vldrw.32 %q[weight], [%[window], #%c[at] + 16]\n"
        "vfma.f32 %q[sum], %q[weight], %q[x1]\n"
        "vldrw.32 %q[weight], [%[window], #%c[at] + 32]\n"
        "vfma.f32 %q[sum], %q[weight], %q[x2]"
        : [sum] "+&w"(sum.value), [weight] "=&w"(weight)
        : [x0] "w"(inputs.x[0].value), [x1] "w"(inputs.x[1].value), [x2] "w"(inputs.x[2].value),
          [window] "r"(this), [at] "i"(Tap * sizeof weights[0]), "m"(*this));
    return sum;
  }
};
#endif

template <class Input>
struct rolling_window<Input, std::int8_t, std::int32_t>
    : plain_window<Input, std::int8_t, std::int32_t> {
  using typename plain_window<Input, std::int8_t, std::int32_t>::column;

  template <int Tap>
  [[nodiscard]] CONVKIT_INLINE ints add(ints sum, const column& inputs) const {
    int32x4_t total;
    int32x4_t product;
    asm volatile(
        "vldrw.32 %q[product], [%[window], #%c[at]]\n"
        "vmul.i32 %q[product], %q[product], %q[x0]\n"
        "vadd.i32 %q[total], %q[sum], %q[product]\n"
        "vldrw.32 %q[product], [%[window], #%c[at] + 16]\n"
        "vmul.i32 %q[product], %q[product], %q[x1]\n"
        "vadd.i32 %q[total], %q[total], %q[product]\n"
        "vldrw.32 %q[product], [%[window], #%c[at] + 32]\n"
        "vmul.i32 %q[product], %q[product], %q[x2]\n"
        "vadd.i32 %q[total], %q[total], %q[product]"
        : [total] "=&w"(total), [product] "=&w"(product)
        : [sum] "w"(sum.value), [x0] "w"(inputs.x[0].value), [x1] "w"(inputs.x[1].value),
          [x2] "w"(inputs.x[2].value), [window] "r"(this), [at] "i"(Tap * sizeof this->weights[0]),
          "m"(*this));
    return {total};
  }
};

template <class Byte>
class byte_writer<Byte, ints> {
 public:
  CONVKIT_INLINE byte_writer(const std::int32_t* multipliers, const std::int32_t* shifts,
                             std::int32_t zero_point)
      : scale_{ints::load(multipliers).value, -ints::load(shifts).value}, zero_point_(zero_point) {}

  // Narrowing twice saturates each lane's lowest byte.
  CONVKIT_INLINE void operator()(ints sums, Byte* to) const {
    int32x4_t factor;
    asm volatile(
        "vldrw.32 %q[factor], [%[scale]]\n"
        "vqrdmulh.s32 %q[x], %q[x], %q[factor]\n"
        "vldrw.32 %q[factor], [%[scale], #16]\n"
        "vrshl.s32 %q[x], %q[x], %q[factor]\n"
        "vadd.i32 %q[x], %q[x], %[zero_point]\n"
        "vqmovnb.s32 %q[x], %q[x]\n"
        ".if %c[is_signed]\n"
        "vqmovnb.s16 %q[x], %q[x]\n"
        ".else\n"
        "vqmovunb.s16 %q[x], %q[x]\n"
        ".endif"
        : [x] "+w"(sums.value), [factor] "=&w"(factor)
        : [scale] "r"(scale_), [zero_point] "r"(zero_point_),
          [is_signed] "i"(int{std::is_signed_v<Byte>}), "m"(scale_));
    sums.store(to);
  }

 private:
  int32x4_t scale_[2];  // NOLINT(modernize-use-default-member-init)
  std::int32_t zero_point_;
};

CONVKIT_END_DETAIL

#endif
