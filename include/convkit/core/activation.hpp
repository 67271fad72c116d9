// The functions that can be fused after the bias and the residual.
#pragma once

#include "real_math.hpp"

CONVKIT_BEGIN_CORE
namespace detail {

enum class activation_kind {
  none,
  relu,
  clamp,
  leaky_relu,
  logistic,
  tanh,
  soft_relu,
  abs,
  square,
  sqrt,
  linear,
  hard_swish,
  silu,
  gelu,
  gelu_tanh,
  elu,
  mish,
  hard_sigmoid,
  count,  // Not a function. The kernels must define every kind before it.
};

struct activation_fields {
  activation_kind kind;
  float a;
  float b;

  // Whether the function is at most a lower bound `a` and an upper bound `b`.
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr bool is_clamp() const {
    return kind <= activation_kind::clamp;
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr bool has_low() const {
    return kind == activation_kind::relu || kind == activation_kind::clamp;
  }
  [[nodiscard]] CONVKIT_ALWAYS_INLINE constexpr bool has_high() const {
    return kind == activation_kind::clamp;
  }
};

[[maybe_unused]] static constexpr double exact_decay(double x) {
  return exp_of_negative(x < 0 ? x : -x);
}

[[maybe_unused]] static constexpr double exact_logistic(double x) {
  const double decay = exact_decay(x);
  return (x < 0 ? decay : 1) / (1 + decay);
}

[[maybe_unused]] static constexpr double exact_tanh(double x) {
  const double decay = exact_decay(x);
  return (x < 0 ? -1 : 1) * (1 - decay * decay) / (1 + decay * decay);
}

[[maybe_unused]] static constexpr double exact_soft_relu(double x) {
  return greater(x, 0) + log_of_one_plus(exact_decay(x));
}

// The definition of each function, for finite x. Here the root of a negative number is zero,
// because integer outputs have no NaN.
[[maybe_unused]] static constexpr double evaluate(const activation_fields& function, double x) {
  const auto a = static_cast<double>(function.a);
  const auto b = static_cast<double>(function.b);
  switch (function.kind) {
    case activation_kind::none:
    case activation_kind::count: return x;
    case activation_kind::relu: return greater(x, 0);
    case activation_kind::clamp: return clamped(x, a, b);
    case activation_kind::leaky_relu: return x < 0 ? a * x : x;
    case activation_kind::logistic: return exact_logistic(x);
    case activation_kind::tanh: return exact_tanh(x);
    case activation_kind::soft_relu: return exact_soft_relu(x);
    case activation_kind::abs: return x < 0 ? -x : x;
    case activation_kind::square: return x * x;
    case activation_kind::sqrt: return root_of(greater(x, 0));
    case activation_kind::linear: return a * x + b;
    case activation_kind::hard_swish: return x * clamped(x + 3, 0, 6) / 6;
    case activation_kind::silu: return x * exact_logistic(x);
    case activation_kind::gelu: return x * normal_share(x);
    case activation_kind::gelu_tanh:
      return x * exact_logistic(1.5957691216057308 * (x + 0.044715 * x * x * x));
    case activation_kind::elu: return x < 0 ? a * (exact_decay(x) - 1) : x;
    case activation_kind::mish: return x * exact_tanh(exact_soft_relu(x));
    case activation_kind::hard_sigmoid: return clamped(a * x + b, 0, 1);
  }
  return x;
}

}  // namespace detail

// Made by the functions below. The default is no activation.
class activation {
 public:
  CONVKIT_ALWAYS_INLINE constexpr activation() : activation(detail::activation_kind::none) {}
  CONVKIT_ALWAYS_INLINE constexpr explicit activation(detail::activation_kind kind, float a = 0,
                                                      float b = 0)
      : fields_{kind, a, b} {}

 private:
  friend class layer;
  detail::activation_fields fields_;
};

// max(x, 0)
CONVKIT_ALWAYS_INLINE constexpr activation relu() {
  return activation(detail::activation_kind::relu);
}
// min(max(x, low), high)
CONVKIT_ALWAYS_INLINE constexpr activation clamp(float low, float high) {
  return activation(detail::activation_kind::clamp, low, high);
}
CONVKIT_ALWAYS_INLINE constexpr activation relu6() { return clamp(0, 6); }
// x < 0 ? slope * x : x
CONVKIT_ALWAYS_INLINE constexpr activation leaky_relu(float slope) {
  return activation(detail::activation_kind::leaky_relu, slope);
}
// 1 / (1 + e^-x)
CONVKIT_ALWAYS_INLINE constexpr activation logistic() {
  return activation(detail::activation_kind::logistic);
}
CONVKIT_ALWAYS_INLINE constexpr activation tanh() {
  return activation(detail::activation_kind::tanh);
}
// log(1 + e^x)
CONVKIT_ALWAYS_INLINE constexpr activation soft_relu() {
  return activation(detail::activation_kind::soft_relu);
}
// The brackets hide the name from Arduino's abs(x) macro.
CONVKIT_ALWAYS_INLINE constexpr activation(abs)() {
  return activation(detail::activation_kind::abs);
}
CONVKIT_ALWAYS_INLINE constexpr activation square() {
  return activation(detail::activation_kind::square);
}
CONVKIT_ALWAYS_INLINE constexpr activation sqrt() {
  return activation(detail::activation_kind::sqrt);
}
// scale * x + offset
CONVKIT_ALWAYS_INLINE constexpr activation linear(float scale, float offset) {
  return activation(detail::activation_kind::linear, scale, offset);
}
// x * relu6(x + 3) / 6
CONVKIT_ALWAYS_INLINE constexpr activation hard_swish() {
  return activation(detail::activation_kind::hard_swish);
}
// x * logistic(x)
CONVKIT_ALWAYS_INLINE constexpr activation silu() {
  return activation(detail::activation_kind::silu);
}
// x times the normal distribution's share below x
CONVKIT_ALWAYS_INLINE constexpr activation gelu() {
  return activation(detail::activation_kind::gelu);
}
// x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2
CONVKIT_ALWAYS_INLINE constexpr activation gelu_tanh() {
  return activation(detail::activation_kind::gelu_tanh);
}
// x < 0 ? alpha * (e^x - 1) : x
CONVKIT_ALWAYS_INLINE constexpr activation elu(float alpha) {
  return activation(detail::activation_kind::elu, alpha);
}
// x * tanh(soft_relu(x))
CONVKIT_ALWAYS_INLINE constexpr activation mish() {
  return activation(detail::activation_kind::mish);
}
// min(max(slope * x + offset, 0), 1)
CONVKIT_ALWAYS_INLINE constexpr activation hard_sigmoid(float slope, float offset) {
  return activation(detail::activation_kind::hard_sigmoid, slope, offset);
}

CONVKIT_END_CORE
