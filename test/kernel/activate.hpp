// The activations' vector forms, against their definitions and within their documented errors.
#pragma once

#include <convkit/kernel/epilogue/activate.hpp>

#include "support/report.hpp"
#include "support/stores.hpp"

namespace test {

inline bool is_near(const activation_fields& function, float x, float actual) {
  using kind = activation_kind;
  if (is_nan(x) || (function.kind == kind::sqrt && x < 0)) return is_nan(actual);
  const bool is_coarse = function.kind == kind::gelu || function.kind == kind::gelu_tanh;
  const double exact = evaluate(function, static_cast<double>(x));
  // The definition itself is good only to 1e-10. activation_test.cpp follows the tails further.
  const double size = greater(exact, -exact) + (function.kind == kind::linear ? 1.5 : 1e-4);
  const double error = static_cast<double>(actual) - exact;
  return !is_nan(actual) && greater(error, -error) <= (is_coarse ? 1e-5 : 1e-6) * size;
}

// Of both signs, from 2^-10 to 2^7, and then some that are far larger or no numbers.
inline float activation_input(isize index) {
  constexpr std::uint32_t steps = 17 * 32;
  const auto step = static_cast<std::uint32_t>(index / 2);
  const std::uint32_t sign = index % 2 == 1 ? 1U << 31 : 0;
  if (step > steps) return float_from_bits(0x7fc00000U);
  return float_from_bits(sign |
                         (step < steps ? bits_of(0x1p-10F) + step * 262147 : bits_of(1e18F)));
}

inline void check_activations() {
  constexpr isize count = 2 * 17 * 32 + 16;
  for (int kind = 1; kind < static_cast<int>(activation_kind::count); ++kind) {
    report check("activation ", long{kind});
    const auto named = static_cast<activation_kind>(kind);
    const activation_fields function{named, named == activation_kind::relu ? 0 : 0.25F, 1.5F};
    const buffer memory(element_of<float>, count);
    auto* const row = memory.data<float>();
    for (isize i = 0; i < count; ++i) row[i] = activation_input(i);
    activator_for(named)(row, 1, 0, count, function.a, function.b);
    for (isize i = 0; i < count; ++i)
      check.expect(is_near(function, activation_input(i), row[i]), "input ", i);
    check.expect(memory.has_clean_margins(), "beyond the row");
  }
}

}  // namespace test
