// Winograd's three transforms in one dimension, derived at compile time.
//
// With n points, the interpolation points are 0, pairs +p and -p, and infinity if n is even. Let
// Q(x) be the product of x^2 - p^2 over the pairs. Then the input transform of
//   0 has the coefficients of Q,   +-p those of x (x +- p) Q / (x^2 - p^2),   infinity those of x
//   Q,
// so a pair shares its even and odd halves. The output transform evaluates powers of the points,
// and the weight transform takes every division, because it runs once and in double.
#pragma once

#include <type_traits>

#include "../../simd/vec.hpp"

CONVKIT_BEGIN_DETAIL

inline constexpr int max_points = 10;

// The pairs for each n, searched for the least rounding error among short binary fractions, whose
// products are exact in float.
inline constexpr double point_pairs[max_points + 1][4] = {{},
                                                          {},
                                                          {},
                                                          {1},
                                                          {1},
                                                          {0.75, 3},
                                                          {0.625, 1.5},
                                                          {0.625, 1.125, 3.375},
                                                          {0.5, 1, 2},
                                                          {0.5, 0.875, 1.5, 3.5},
                                                          {0.375, 0.875, 1.25, 2.25}};

// The coefficient of x^(2 * power) in Q, without the factor of pair `omitted`.
constexpr double pair_product(int points, int omitted, int power) {
  double coefficients[max_points]{1};
  for (int pair = 0; pair < (points - 1) / 2; ++pair) {
    if (pair == omitted) continue;
    const double square = point_pairs[points][pair] * point_pairs[points][pair];
    for (int i = max_points - 1; i >= 0; --i) {
      coefficients[i] = (i > 0 ? coefficients[i - 1] : 0) - square * coefficients[i];
    }
  }
  return coefficients[power];
}

constexpr double raised(double base, int power) {
  return power == 0 ? 1 : base * raised(base, power - 1);
}

// What tap `tap` of `taps` contributes to a point of the transformed weights.
constexpr double weight_factor(int points, int point, int tap, int taps) {
  if (point == 0) return tap == 0 ? 1 / pair_product(points, -1, 0) : 0;
  if (points % 2 == 0 && point == points - 1) return tap == taps - 1 ? 1 : 0;
  const int pair = (point - 1) / 2;
  const double p = point_pairs[points][pair];
  double others = 0;
  for (int power = 0; power < points / 2; ++power) {
    others += pair_product(points, pair, power) * raised(p * p, power);
  }
  return raised(point % 2 == 1 ? p : -p, tap) / (2 * p * p * others);
}

// How many times the variance of a plain sum's rounding error the worst output of a tile has. Each
// point's error is in proportion to its transformed weight and input, and the output transform
// scales it.
constexpr double error_gain(int outputs, int taps) {
  const int points = outputs + taps - 1;
  double worst = 0;
  for (int output = 0; output < outputs; ++output) {
    double total = 0;
    for (int point = 0; point < points; ++point) {
      const bool is_infinity = point > 0 && points % 2 == 0 && point == points - 1;
      const int pair = point == 0 || is_infinity ? -1 : (point - 1) / 2;
      double weight = 0;
      double input = 0;
      for (int i = 0; i < taps; ++i) weight += raised(weight_factor(points, point, i, taps), 2);
      for (int i = 0; i <= points / 2; ++i) input += raised(pair_product(points, pair, i), 2);
      if (pair >= 0) {
        const double square = raised(point_pairs[points][pair], 2);
        total += weight * input * (1 + square) * raised(square, output);
      } else if (output == (is_infinity ? outputs - 1 : 0)) {
        total += weight * input;
      }
    }
    worst = greater(worst, total / taps);
  }
  return worst;
}

template <class Factor, class T>
inline constexpr T value_as = static_cast<T>(static_cast<float>(Factor::value));

// sum + Factor::value * x, without a multiplication by one.
template <class Factor, class T>
CONVKIT_INLINE vec<T> add_scaled(vec<T> sum, vec<T> x) {
  if constexpr (Factor::value == 1) {
    return sum + x;
  } else if constexpr (Factor::value == -1) {
    return sum - x;
  } else {
    return multiply_add(sum, x, value_as<Factor, T>);
  }
}

template <class Factor, class T>
CONVKIT_INLINE vec<T> scaled(vec<T> x) {
  if constexpr (Factor::value == 1) {
    return x;
  } else {
    return x * vec<T>::broadcast(value_as<Factor, T>);
  }
}

template <int Points, int Omitted, int Power>
struct product_factor {
  static constexpr double value = pair_product(Points, Omitted, Power);
};

template <int Points, int Pair, int Power, int Sign = 1>
struct power_factor {
  static constexpr double value = Sign * raised(point_pairs[Points][Pair], Power);
};

// Applies the monic polynomial in x^2, from its term Power on, to every second value.
template <int Points, int Omitted, int Power = 0, class T>
CONVKIT_INLINE vec<T> apply_product(const vec<T>* values) {
  if constexpr (Power == (Points - 1) / 2 - (Omitted >= 0 ? 1 : 0)) {
    return values[0];
  } else {
    return add_scaled<product_factor<Points, Omitted, Power>>(
        apply_product<Points, Omitted, Power + 1>(values + 2), values[0]);
  }
}

template <int Points, class T>
CONVKIT_INLINE void to_points(const vec<T> (&inputs)[Points], vec<T> (&points)[Points]) {
  points[0] = apply_product<Points, -1>(inputs);
  unroll<(Points - 1) / 2>([&](auto pair) CONVKIT_INLINE_LAMBDA {
    constexpr int i = decltype(pair)::value;
    const vec<T> odd = apply_product<Points, i>(inputs + 1);
    const vec<T> even = apply_product<Points, i>(inputs + 2);
    points[2 * i + 1] = add_scaled<power_factor<Points, i, 1>>(even, odd);
    points[2 * i + 2] = add_scaled<power_factor<Points, i, 1, -1>>(even, odd);
  });
  if constexpr (Points % 2 == 0) points[Points - 1] = apply_product<Points, -1>(inputs + 1);
}

// A line that has only `known` inputs needs as many points: the first pairs, and zero if that count
// is odd.
constexpr range points_needed(isize known) { return {1 - known % 2, known / 2 * 2 + 1}; }

// By the count of pairs: the coefficients of their Q after the highest, negated.
template <int Points, class T>
struct recurrences {
  T factors[(Points + 1) / 2][(Points + 1) / 2]{};

  constexpr recurrences() {
    for (int pairs = 1; 2 * pairs < Points; ++pairs) {
      const auto square = static_cast<float>(raised(point_pairs[Points][pairs - 1], 2));
      const T* const fewer = factors[pairs - 1];
      for (int i = 0; i < pairs; ++i)
        factors[pairs][i] = T(fewer[i] + square * (i == 0 ? 1 : -fewer[i - 1]));
    }
  }
};

// Replaces the inputs from `known` on by those for which all the other points are zero. They obey
// the recurrence whose roots are the points that are needed.
template <int Points, class T>
CONVKIT_INLINE void continue_line(vec<T> (&inputs)[Points], isize known) {
  static constexpr recurrences<Points, T> all;
  const T* const factors = all.factors[known / 2];
  CONVKIT_UNROLL
  for (int j = 1; j < Points; ++j) {
    if (j < known) continue;
    inputs[j] = vec<T>::broadcast(T{});
    CONVKIT_UNROLL
    for (int i = 0; i < j / 2; ++i)
      inputs[j] = multiply_add(inputs[j], inputs[j - 2 - 2 * i], factors[i]);
  }
}

// Each output is its transform, plus any `start`.
template <int Points, int Outputs, class T, class... Start>
CONVKIT_INLINE void from_points(const vec<T> (&points)[Points], vec<T> (&outputs)[Outputs][1],
                                Start... start) {
  constexpr int pairs = (Points - 1) / 2;
  unroll<Outputs>([&](auto output) CONVKIT_INLINE_LAMBDA {
    constexpr int power = decltype(output)::value;
    const auto both = [&](int i) CONVKIT_INLINE_LAMBDA {
      return power % 2 == 0 ? points[2 * i + 1] + points[2 * i + 2]
                            : points[2 * i + 1] - points[2 * i + 2];
    };
    // A sum that starts from a value of its own needs no copy of a register.
    constexpr bool has_own = power == 0 || (Points % 2 == 0 && power == Outputs - 1);
    constexpr int first = has_own || sizeof...(Start) > 0 ? 0 : 1;
    vec<T>& total = outputs[power][0];
    if constexpr (power == 0 && Points % 2 == 0 && Outputs == 1) {
      total = (start + ... + (points[0] + points[Points - 1]));
    } else if constexpr (has_own) {
      total = (start + ... + points[power == 0 ? 0 : Points - 1]);
    } else if constexpr (first == 0) {
      ((total = start), ...);
    } else {
      total = scaled<power_factor<Points, 0, power>>(both(0));
    }
    unroll<pairs - first>([&](auto pair) CONVKIT_INLINE_LAMBDA {
      constexpr int i = first + decltype(pair)::value;
      total = add_scaled<power_factor<Points, i, power>>(total, both(i));
    });
  });
}

CONVKIT_END_DETAIL
