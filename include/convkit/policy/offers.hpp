// A policy is a list of offers. An offer pairs an engine with a rule, which gives it a name and
// may refuse a layer. The cheapest offer that fits wins.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include "cost.hpp"
#include "packing/sections.hpp"

CONVKIT_BEGIN_DETAIL

template <class Rule, class Engine>
struct offer {
  using rule = Rule;
  using engine = Engine;
  using loops = typename Engine::loops;
};

template <class... Offers>
struct offers {
  static constexpr int count = sizeof...(Offers);
};

template <class... First, class... Second>
offers<First..., Second...> operator+(offers<First...> /*first*/, offers<Second...> /*second*/);

template <class... Lists>
using joined = decltype((offers<>{} + ... + Lists{}));

template <bool Condition, class Rule, class... Engines>
using offers_if = std::conditional_t<Condition, offers<offer<Rule, Engines>...>, offers<>>;

template <class Rule, class... Engines>
using offers_of = offers<offer<Rule, Engines>...>;

template <int Index, class List>
struct offer_at {};
template <int Index, class First, class... Rest>
struct offer_at<Index, offers<First, Rest...>>
    : std::conditional_t<Index == 0, identity<First>, offer_at<Index - 1, offers<Rest...>>> {};

// The base of a rule that refuses nothing.
struct any_layer {
  static constexpr status check(const geometry& /*g*/, const option_fields& /*options*/) {
    return {};
  }
};

template <int Kernel, int Stride>
constexpr status check_square(const geometry& g) {
  if (g.y.kernel != Kernel || g.x.kernel != Kernel) {
    return unsupported("the kernel size differs from the policy's");
  }
  if (g.y.stride != Stride || g.x.stride != Stride) {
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

// The winner, with the sizes that the caller sees.
struct choice {
  plan schedule;
  int index = 0;
  const char* name = "none";
  isize form = 0;
  wide packed_bytes = 0;
  wide workspace_bytes = 0;
};

template <class Loops>
constexpr choice weigh(const Loops& engine, const geometry& g, const option_fields& options) {
  if (std::is_same_v<typename Loops::format::sum, half> && !options.fast_math) {
    return {refusal(unsupported("sums in half precision need fast_math"))};
  }
  const wide packed = packed_layout<Loops>(engine, g).bytes();
  if (packed > 4 * max_elements) return {refusal(size_overflow)};

  plan p = engine.make_plan(g, options);
  if (!p.verdict.ok()) return {p};
  if (packed > options.max_packed) {
    return {refusal({status_code::over_budget, "the packed weights are larger than max_packed"})};
  }
  if (p.workspace > usable_workspace(options)) return {refusal(over_workspace)};
  p.workspace = round_up(p.workspace, alignment);
  const wide slices = capped_product(p.workspace, options.workers);
  if (slices > 4 * max_elements) return {refusal(size_overflow)};
  const isize form = engine.order().id() * 16 + bytes_of<typename Loops::format::sum>;
  return {p, 0, "", form, packed, slices == 0 ? 0 : slices + alignment - 1};
}

// Among refusals, one that a larger budget would lift is the most useful to hear.
constexpr bool is_better(const plan& candidate, const plan& best) {
  if (candidate.verdict.ok()) return !best.verdict.ok() || candidate.cycles < best.cycles;
  return best.verdict.code() == status_code::unsupported &&
         candidate.verdict.code() != status_code::unsupported;
}

template <class Offer>
constexpr choice weigh_offer(const geometry& g, const option_fields& options) {
  const status allowed = Offer::rule::check(g, options);
  return allowed.ok() ? weigh(Offer::engine::for_planning(), g, options) : choice{refusal(allowed)};
}

template <class... Offers>
constexpr choice choose(offers<Offers...> /*list*/, const geometry& g,
                        const option_fields& options) {
  constexpr choice (*weighers[])(const geometry&, const option_fields&) = {weigh_offer<Offers>...,
                                                                           nullptr};
  constexpr const char* names[] = {Offers::rule::name..., nullptr};
  choice best{};
  for (int index = 0; index < int{sizeof...(Offers)}; ++index) {
    const choice candidate = weighers[index](g, options);
    if (index > 0 && !is_better(candidate.schedule, best.schedule)) continue;
    best = candidate;
    best.index = index;
    best.name = names[index];
  }
  return best;
}

CONVKIT_END_DETAIL
