// The functions of floats that are not activations, on vectors and without libm.
#pragma once

#include "../kernel/epilogue/activate.hpp"
#include "../simd/convert.hpp"
#include "common.hpp"

CONVKIT_BEGIN_OPERATORS

CONVKIT_INLINE vec<float> not_a_number() { return all(__builtin_nanf("")); }

CONVKIT_INLINE vec<float> negative_of(vec<float> x) { return x * all(-1); }

CONVKIT_INLINE vec<float> inverse_root_of(vec<float> x) { return all(1) / square_root(x); }

// `decay` stops a little short of the largest float, so a large power is taken as a square.
CONVKIT_INLINE vec<float> exp_of(vec<float> x) {
  const vec<float> size = magnitude(x);
  const vec<float> e = decay(if_less(all(80), size, size * all(0.5F), size));
  const vec<float> power = if_less(x, all(0), e, all(1) / e);
  return if_less(all(80), size, power * power, power);
}

// log(f) = 2 atanh((f - 1) / (f + 1))
CONVKIT_INLINE vec<float> log_of(vec<float> x) {
  const vec<float> tiny = all(0x1p-100F);
  vec<float> fraction = x;
  vec<float> exponent = x;
  split_exponent(if_less(x, tiny, x * all(0x1p32F), x), fraction, exponent);
  const vec<float> z = (fraction - all(1)) / (fraction + all(1));
  const vec<float> log =
      multiply_add(z * polynomial(z * z, 2, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9),
                   if_less(x, tiny, exponent - all(32), exponent), 0.693147181F);
  const vec<float> finite =
      if_less(all(0), x, log, if_less(x, all(0), not_a_number(), all(-infinity)));
  return if_less(x, all(infinity), finite, x);
}

// Near zero the Taylor series serves,
// and elsewhere 1 - e^(-x^2) times a polynomial in 1 / (1 + x / 2), fitted to 1e-7.
CONVKIT_INLINE vec<float> erf_of(vec<float> x) {
  const vec<float> size = at_most(magnitude(x), all(5));
  const vec<float> t = all(1) / multiply_add(all(1), size, 0.5F);
  const vec<float> height =
      all(1) - decay(size * size) * polynomial(t, -0.00113183015F, 0.283457637F, 0.320713371F,
                                               0.0569000654F, 0.540254474F, -0.200261042F);
  const vec<float> series = x * polynomial(x * x, 1.12837917F, -0.376126389F, 0.112837917F,
                                           -0.0268661706F, 0.00522397763F);
  return if_less(size, all(0.4F), series, if_less(x, all(0), negative_of(height), height));
}

// Floats from 2^23 on are whole.
CONVKIT_INLINE vec<float> floor_of(vec<float> x) {
  const vec<float> whole = truncate(between(-0x1p23F, x, 0x1p23F));
  return if_less(magnitude(x), all(0x1p23F), if_less(x, whole, whole - all(1), whole), x);
}

CONVKIT_INLINE vec<float> ceiling_of(vec<float> x) { return negative_of(floor_of(negative_of(x))); }

// 1 for an odd whole number, and 0 for an even one.
CONVKIT_INLINE vec<float> parity_of(vec<float> whole) {
  return whole - all(2) * floor_of(whole * all(0.5F));
}

// Ties go to the even neighbour.
CONVKIT_INLINE vec<float> nearest_of(vec<float> x) {
  const vec<float> below = floor_of(x);
  const vec<float> rest = x - below;
  const vec<float> step =
      if_less(rest, all(0.5F), all(0), if_less(all(0.5F), rest, all(1), parity_of(below)));
  return if_less(magnitude(x), all(0x1p23F), below + step, x);
}

CONVKIT_INLINE vec<float> quotient_of(vec<float> a, vec<float> b) { return a / b; }

// A negative base needs a whole exponent.
CONVKIT_INLINE vec<float> power_of(vec<float> base, vec<float> exponent) {
  const vec<float> size = exp_of(exponent * log_of(magnitude(base)));
  const vec<float> of_negative = if_less(floor_of(exponent), exponent, not_a_number(),
                                         size * (all(1) - all(2) * parity_of(exponent)));
  return if_less(magnitude(exponent), all(0x1p-126F), all(1),
                 if_less(base, all(0), of_negative, size));
}

// One of these as a stage of a chain.
template <vec<float> (*Function)(vec<float>)>
struct of_one_real {
  CONVKIT_INLINE static void apply(const float* from, float* to, isize count) {
    for (isize i = 0; i < count; i += vec<float>::lanes)
      store_up_to(Function(load_up_to(as<float>{}, from + i, count - i)), to + i, count - i);
  }
};

template <vec<float> (*Function)(vec<float>, vec<float>)>
struct of_two_reals {
  CONVKIT_INLINE static void apply(const float* a, const float* b, float* to, isize count) {
    for (isize i = 0; i < count; i += vec<float>::lanes) {
      store_up_to(Function(load_up_to(as<float>{}, a + i, count - i),
                           load_up_to(as<float>{}, b + i, count - i)),
                  to + i, count - i);
    }
  }
};

CONVKIT_END_OPERATORS
