// Turns a layer, options and a policy into a validated decision.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "../policy/offers.hpp"
#include "../policy/packing/numbers.hpp"

CONVKIT_BEGIN_DETAIL

inline constexpr wide max_workers = 4096;

// An invalid decision holds only its verdict.
struct decision {
  geometry layer;
  geometry view;  // As the engine runs it.
  choice chosen;
  isize workers;
  std::uint32_t tag;

  [[nodiscard]] constexpr status verdict() const { return chosen.schedule.verdict; }
  [[nodiscard]] constexpr isize parts() const {
    return chosen.schedule.blocks * chosen.schedule.shares;
  }
};

constexpr shape output_shape_of(const geometry& g) {
  return {static_cast<int>(g.batch), static_cast<int>(g.y.output), static_cast<int>(g.x.output),
          static_cast<int>(g.all_filters())};
}

template <class Policy, class Format, class = void>
struct policy_offers : identity<offers<>> {};
template <class Policy, class Format>
struct policy_offers<Policy, Format, std::void_t<typename Policy::template offers<Format>>>
    : identity<typename Policy::template offers<Format>> {};

template <class T, class Policy, class Out,
          bool Native = has_native_half && std::is_same_v<Out, half>>
struct all_offers : policy_offers<Policy, typename numbers<T, Out>::format> {};
template <class T, class Policy, class Out>
struct all_offers<T, Policy, Out, true>
    : identity<joined<typename all_offers<T, Policy, Out, false>::type,
                      typename policy_offers<Policy, format<half, Out, half>>::type>> {};

// FNV-1a, a word at a time.
class fingerprint {
 public:
  template <class... Values>
  constexpr void add(Values... values) {
    ((hash_ = (hash_ ^ static_cast<std::uint32_t>(values)) * 16777619U, hash_ ^= hash_ >> 15), ...);
  }
  constexpr void add_text(const char* text) {
    while (*text != 0) add(*text++);
  }
  [[nodiscard]] constexpr std::uint32_t tag() const { return hash_ | 1U; }

 private:
  std::uint32_t hash_ = 2166136261U;
};

template <class T, class Out>
constexpr std::uint32_t tag_of(const geometry& g, isize form) {
  using traits = numbers<T, Out>;
  fingerprint print;
  print.add_text(CONVKIT_SPELL(CONVKIT_VERSION_NAMESPACE) CONVKIT_SPELL(CONVKIT_TARGET));
  print.add(sizeof(T), sizeof(Out), traits::format::is_integer, traits::is_quantized,
            traits::fraction, traits::output_fraction, form);
  print.add(g.groups, g.channels, g.filters, g.y.kernel, g.x.kernel);
  print.add(g.activation.kind, bits_of(g.activation.a), bits_of(g.activation.b));
  return print.tag();
}

template <class T, class Policy, class Out>
constexpr decision decide(const layer& description, const options& limits) {
  using list = typename all_offers<T, Policy, Out>::type;
  const option_fields& budget = access::fields(limits);
  decision result{};
  status verdict = resolve(access::fields(description), result.layer);
  if (verdict.ok() && (budget.workers < 1 || budget.workers > max_workers)) {
    verdict = {status_code::invalid_argument, "the number of workers must be from 1 to 4096"};
  }
  if (verdict.ok() && std::is_same_v<Out, std::int32_t> &&
      result.layer.activation.kind > activation_kind::relu) {
    verdict = unsupported("raw int32 sums have no scale, so relu is their only activation");
  }
  if (verdict.ok()) {
    result.chosen = choose(list{}, result.layer, budget);
    verdict = result.verdict();
  }
  if (!verdict.ok()) return {{}, {}, {refusal(verdict)}, 0, 0};
  result.view = reshaped(result.layer, result.chosen.schedule.view);
  result.workers = static_cast<isize>(budget.workers);
  result.tag = tag_of<T, Out>(result.layer, result.chosen.form);
  return result;
}

CONVKIT_END_DETAIL
