// The activation functions on vectors of floats.
#pragma once

#include "../../core/activation.hpp"
#include "../../simd/vec.hpp"

CONVKIT_BEGIN_DETAIL

CONVKIT_INLINE vec<float> all(float x) { return vec<float>::broadcast(x); }

CONVKIT_INLINE vec<float> between(float low, vec<float> x, float high) {
  return at_most(at_least(x, all(low)), all(high));
}

// c0 + x * (c1 + x * (c2 + ...))
template <class... Rest>
CONVKIT_INLINE vec<float> polynomial(vec<float> x, float c0, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return all(c0);
  } else {
    return multiply_add(all(c0), x, polynomial(x, rest...));
  }
}

// e^-x for x >= 0, as 2^n * e^-r with |r| <= ln(2) / 2. It is zero beyond x = 87.7.
CONVKIT_INLINE vec<float> decay(vec<float> x) {
  const vec<float> limited = at_most(x, all(88));
  const vec<float> n = truncate(multiply_add(all(-0.5F), limited, all(-1.44269504F)));
  // The first part of ln(2) is short, so that its product with n is exact. A NaN carries on in r.
  const vec<float> coarse = multiply_add(limited, n, all(0.693359375F));
  const vec<float> r = multiply_add(coarse, n, all(-2.12194440e-4F));
  return power_of_two(n) * polynomial(r, 1, -0.999999707F, 0.499991483F, -0.166676376F,
                                      0.0418980995F, -0.00829028684F);
}

CONVKIT_INLINE vec<float> logistic_of(vec<float> x) {
  const vec<float> e = decay(magnitude(x));
  return if_less(x, all(0), e, all(1)) / (all(1) + e);
}

// A ratio of polynomials, fitted to 2e-8 of the result. It passes 1 before x reaches 10.
CONVKIT_INLINE vec<float> tanh_of(vec<float> any) {
  const vec<float> x = between(-10, any, 10);
  const vec<float> above =
      polynomial(x * x, 1, 0.133839771F, 3.49899312e-3F, 2.06612131e-5F, 1.34197515e-8F);
  const vec<float> below =
      polynomial(x * x, 1, 0.46717298F, 2.58901957e-2F, 3.2910335e-4F, 7.80470089e-7F);
  return between(-1, x * above / below, 1);
}

// max(x, 0) + log(1 + e), where log(1 + e) = 2 atanh(e / (2 + e)).
CONVKIT_INLINE vec<float> soft_relu_of(vec<float> x) {
  const vec<float> e = decay(magnitude(x));
  const vec<float> z = e / (all(2) + e);
  const vec<float> series =
      polynomial(z * z, 2, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9, 2.0F / 11, 2.0F / 13);
  return multiply_add(at_least(x, all(0)), z, series);
}

// max(x, 0) - |x| * tail, where the normal distribution's tail is e^(-x^2 / 2) times a ratio of
// polynomials, fitted to 4e-7.
CONVKIT_INLINE vec<float> gelu_of(vec<float> x) {
  const vec<float> size = at_most(magnitude(x), all(14));
  const vec<float> above = polynomial(size, 0.5F, 0.357247497F, 0.11679728F, 0.0163891309F);
  const vec<float> below =
      polynomial(size, 1, 1.51236893F, 0.940394276F, 0.292524201F, 0.0410879196F);
  return at_least(x, all(0)) - size * above / below * decay(size * size * all(0.5F));
}

// (1 + tanh(y)) / 2 is logistic(2 y).
CONVKIT_INLINE vec<float> gelu_tanh_of(vec<float> x) {
  return x * logistic_of(x * polynomial(x * x, 1.59576912F, 0.0713548163F));
}

CONVKIT_INLINE vec<float> elu_of(vec<float> x, vec<float> alpha) {
  // Near zero e^x - 1 cancels, and the Taylor series takes over.
  const vec<float> series =
      x * polynomial(x, 1, 0.5F, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720, 1.0F / 5040);
  return if_less(x, all(0), alpha * if_less(x, all(-0.35F), decay(magnitude(x)) - all(1), series),
                 x);
}

// tanh(log(1 + e^x)) is n / (n + 2) with n = e^x (e^x + 2). For x > 0 both parts are times e^-2x.
CONVKIT_INLINE vec<float> mish_of(vec<float> x) {
  const vec<float> e = decay(magnitude(x));
  const vec<float> n = if_less(x, all(0), e * (e + all(2)), all(1) + e + e);
  return x * (n / (n + if_less(x, all(0), all(2), (e + e) * e)));
}

template <class T>
CONVKIT_INLINE vec<T> hard_swish_of(vec<T> x) {
  constexpr T zero(0.0F), three(3.0F), six(6.0F), sixth(1.0F / 6);
  const vec<T> above = at_least(x + vec<T>::broadcast(three), vec<T>::broadcast(zero));
  return x * (at_most(above, vec<T>::broadcast(six)) * vec<T>::broadcast(sixth));
}

template <activation_kind Kind>
CONVKIT_INLINE vec<float> activated(vec<float> x, [[maybe_unused]] vec<float> a,
                                    [[maybe_unused]] vec<float> b) {
  using kind = activation_kind;
  // clang-format off
  if constexpr (Kind == kind::relu) return at_least(x, a);
  else if constexpr (Kind == kind::clamp) return at_most(at_least(x, a), b);
  else if constexpr (Kind == kind::leaky_relu) return if_less(x, all(0), a * x, x);
  else if constexpr (Kind == kind::logistic) return logistic_of(x);
  else if constexpr (Kind == kind::tanh) return tanh_of(x);
  else if constexpr (Kind == kind::soft_relu) return soft_relu_of(x);
  else if constexpr (Kind == kind::abs) return magnitude(x);
  else if constexpr (Kind == kind::square) return x * x;
  else if constexpr (Kind == kind::sqrt) return square_root(x);
  else if constexpr (Kind == kind::linear) return multiply_add(b, a, x);
  else if constexpr (Kind == kind::hard_swish) return hard_swish_of(x);
  else if constexpr (Kind == kind::silu) return x * logistic_of(x);
  else if constexpr (Kind == kind::gelu) return gelu_of(x);
  else if constexpr (Kind == kind::gelu_tanh) return gelu_tanh_of(x);
  else if constexpr (Kind == kind::elu) return elu_of(x, a);
  else if constexpr (Kind == kind::mish) return mish_of(x);
  else if constexpr (Kind == kind::hard_sigmoid) return between(0, multiply_add(b, a, x), 1);
  else static_assert(Kind == kind::none, "every activation needs a vector form");
  // clang-format on
}

// Works in place, on rows that are `step` apart. Each has `count` values, rounded up to whole
// vectors.
template <activation_kind Kind>
void activate(float* values, isize rows, isize step, isize count, float a, float b) {
  for (isize r = 0; r < rows; ++r) {
    float* const row = values + r * step;
    // One index, which waits for no store, in place of a pointer that the store would move on.
    for (isize i = 0; i < count; i = opaque(i + vec<float>::lanes))
      activated<Kind>(vec<float>::load(row + i), all(a), all(b)).store(row + i);
  }
}

using activator = void (*)(float* values, isize rows, isize step, isize count, float a, float b);

// Null for no activation. With a constant argument, only the chosen function is linked.
template <int Kind = static_cast<int>(activation_kind::count) - 1>
CONVKIT_INLINE activator activator_for([[maybe_unused]] activation_kind kind) {
  if constexpr (Kind == 0) {
    return nullptr;
  } else {
    constexpr auto candidate = static_cast<activation_kind>(Kind);
    return kind == candidate ? activate<candidate> : activator_for<Kind - 1>(kind);
  }
}

CONVKIT_END_DETAIL
