// Spells what the target's compiler knows as lines of text, for probe.py to find in its object.
#pragma once

#include <convkit/convkit.hpp>
#include <cstdint>

#include "formats.hpp"

namespace convkit_model {

// Fields, each after a bar.
class report {
 public:
  constexpr explicit report(const char* kind) {
    add("convkit-");
    add(kind);
  }

  template <class... Numbers>
  constexpr void field(const char* words, Numbers... numbers) {
    add("|");
    add(words);
    (number(static_cast<wide>(numbers)), ...);
  }

  constexpr void number(wide value) {
    add(value < 0 ? " -" : " ");
    const wide size = greater(value, -value);
    wide power = 1;
    while (power <= size / 10) power *= 10;
    for (; power > 0; power /= 10) text_[end_++] = static_cast<char>('0' + size / power % 10);
  }

  constexpr report finished() {
    add("\n");
    return *this;
  }

 private:
  constexpr void add(const char* words) {
    while (*words != 0) text_[end_++] = *words++;
  }

  char text_[512]{};
  int end_ = 0;
};

constexpr report machine_report() {
#ifdef __ARM_ARCH_PROFILE
  const int profile = __ARM_ARCH_PROFILE;
#else
  const int profile = 0;
#endif
  report r("machine");
  r.field("", alignment, machine::small_code, machine::l1_bytes,
          __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, profile);
  return r.finished();
}

template <class... Algorithms>
constexpr weight_facts chosen_facts(algorithms<Algorithms...> /*all*/, const plan& p) {
  int index = 0;
  weight_facts found("");
  ((found = index++ == p.chosen.index ? portable_facts(weights_for<typename Algorithms::maker>(p))
                                      : found),
   ...);
  return found;
}

// Of the `fixed_convolution`, or the fixed stream if the layer has a time axis.
template <class T, class Policy = convkit::automatic>
constexpr report plan_report(int key, const convkit::layer& layer,
                             const convkit::options& options) {
  const layer_fields& fields = access::fields(layer);
  plan p = fields.has_time_axis
               ? stream_planner::make<T, Policy, T>(fields, access::fields(options))
               : whole_planner::make<T, Policy, T>(fields, access::fields(options));
  p.facts.needs.takes_zero_points = fixed_takes_zero_points<T>;
  const std::size_t state =
      fields.has_time_axis ? state_needs_of(p, stream_planner::timeline_for(fields, p)).bytes : 0;
  const weight_facts weights = chosen_facts(typename all_algorithms<T, Policy, T>::type{}, p);

  report r("plan");
  r.field("", key);
  r.field(p.verdict().message());
  r.field(p.facts.name);
  r.field("", p.facts.needs.packed, p.facts.needs.workspace, state, p.facts.needs.output,
          p.facts.needs.tag);
  r.field(weights.name);
  r.field("");
  for (int i = 0; i < weights.count; ++i) r.number(weights.values[i]);
  r.field("");
  each_layout_fact(p, [&](auto fact) { r.number(static_cast<wide>(fact)); });
  return r.finished();
}

}  // namespace convkit_model
