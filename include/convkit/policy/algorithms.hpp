// A policy is a list of algorithms. An algorithm pairs the maker of an engine with a rule, which
// gives it a name and may refuse a layer.
#pragma once

#include <initializer_list>
#include <type_traits>

#include "../engine/engine.hpp"

CONVKIT_BEGIN_DETAIL

template <class Rule, class Maker>
struct algorithm {
  using rule = Rule;
  using maker = Maker;
  using engine = typename Maker::engine;
};

template <class... Algorithms>
struct algorithms {
  static constexpr int count = sizeof...(Algorithms);
};

template <class... First, class... Second>
algorithms<First..., Second...> operator+(algorithms<First...> /*first*/,
                                          algorithms<Second...> /*second*/);

template <class... Lists>
using joined = decltype((algorithms<>{} + ... + Lists{}));

template <class Rule, class... Makers>
using algorithms_of = algorithms<algorithm<Rule, Makers>...>;

template <bool Condition, class Rule, class... Makers>
using algorithms_if = std::conditional_t<Condition, algorithms_of<Rule, Makers...>, algorithms<>>;

template <int Index, class List>
struct algorithm_at {};
template <int Index, class First, class... Rest>
struct algorithm_at<Index, algorithms<First, Rest...>>
    : std::conditional_t<Index == 0, identity<First>,
                         algorithm_at<Index - 1, algorithms<Rest...>>> {};

// The base of a rule that refuses nothing. A rule sees the layer as the caller gave it.
struct any_layer {
  static constexpr status check(const resolved_layer& /*layer*/, const option_fields& /*options*/) {
    return {};
  }
};

constexpr status check_square(const geometry& g, int kernel, int stride) {
  if (g.y.kernel != kernel || g.x.kernel != kernel) {
    return unsupported("the kernel size differs from the policy's");
  }
  if (g.y.stride != stride || g.x.stride != stride) {
    return unsupported("the stride differs from the policy's");
  }
  return {};
}

// A name such as "direct<3,2>", from numbers below 100.
struct spelled_name {
  char text[28]{};

  template <class... Numbers>
  constexpr explicit spelled_name(const char* stem, Numbers... numbers) {
    int end = 0;
    while (*stem != 0) text[end++] = *stem++;
    char separator = '<';
    for (const int number : {numbers...}) {
      text[end++] = separator;
      if (number >= 10) text[end++] = static_cast<char>('0' + number / 10 % 10);
      text[end++] = static_cast<char>('0' + number % 10);
      separator = ',';
    }
    text[end] = '>';
  }
};

CONVKIT_END_DETAIL
