// Spells what the target's compiler knows as lines of text, for probe.py to find in its object.
#pragma once

#include <convkit/convkit.hpp>
#include <convkit/front/band_plan.hpp>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "formats.hpp"

// The `Form` of probe.py that suits the target, if the model has it.
#if defined(CONVKIT_MODEL_FORM)
#elif defined(CONVKIT_VPDPBUSD)
#define CONVKIT_MODEL_FORM 1
#elif defined(CONVKIT_NATIVE_HALF)
#define CONVKIT_MODEL_FORM 2
#else
#define CONVKIT_MODEL_FORM 0
#endif

namespace convkit_model {

// Fields, each after a bar.
class report {
 public:
  constexpr report() = default;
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

inline constexpr bool has_byte_rows = !std::is_void_v<row_loop<float, byte_real, float>::type>;

constexpr report machine_report() {
#ifdef __ARM_ARCH_PROFILE
  const int profile = __ARM_ARCH_PROFILE;
#else
  const int profile = 0;
#endif
#if defined(__linux__) || defined(__unix__) || defined(__APPLE__) || defined(_WIN32)
  const bool is_hosted = true;
#else
  const bool is_hosted = false;
#endif
  report r("machine");
  r.field(convkit::backend());
  r.field("", alignment, machine::small_code, machine::l1_bytes, machine::weights_may_grow,
          has_byte_rows, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, profile, is_hosted,
          CONVKIT_MODEL_FORM);
  return r.finished();
}

template <class Maker>
constexpr weight_facts maker_facts(const plan& p) {
  weight_facts facts = portable_facts(weights_for<Maker>(p));
  facts.sums_halves = Maker::engine::format::sums_halves;
  return facts;
}

template <class... Algorithms>
constexpr weight_facts chosen_facts(algorithms<Algorithms...> /*all*/, const plan& p) {
  int index = 0;
  weight_facts found("");
  ((found = index++ == p.chosen.index ? maker_facts<typename Algorithms::maker>(p) : found), ...);
  return found;
}

struct wishes {
  bool lacks_extras = false, fast_math = false;
  int workers = 1;
};

// The options that a plan was made with. A limit that is not given is negative.
struct limits : wishes {
  wide max_workspace, max_packed;

  [[nodiscard]] constexpr convkit::options options() const {
    convkit::options all = lacks_extras ? without_extras({}) : convkit::options{};
    all = all.fast_math(fast_math).workers(workers);
    if (max_workspace >= 0) all = all.max_workspace(static_cast<std::size_t>(max_workspace));
    return max_packed >= 0 ? all.max_packed(static_cast<std::size_t>(max_packed)) : all;
  }
};

template <class T, class Policy, class Out>
constexpr report plan_report(int key, plan p, limits given) {
  p.facts.needs.takes_zero_points = fixed_takes_zero_points<T>;
  const weight_facts weights = chosen_facts(typename all_algorithms<T, Policy, Out>::type{}, p);

  report r("plan");
  r.field("", key);
  r.field(p.verdict().message());
  r.field(p.facts.name);
  r.field("", p.facts.needs.packed, p.facts.needs.workspace,
          lesser(p.chosen.scheduled.cycles, 1e18F), p.facts.needs.tag, given.max_workspace,
          given.max_packed, given.lacks_extras, given.fast_math, given.workers);
  r.field(weights.name);
  r.field("", weights.sums_halves);
  r.field("");
  for (int i = 0; i < weights.count; ++i) r.number(weights.values[i]);
  r.field("");
  each_layout_fact(p, [&](auto fact) { r.number(static_cast<wide>(fact)); });
  return r.finished();
}

// Whether its weights are transformed, and so larger than they need be.
constexpr bool has_grown(const plan& p) {
  const char* name = p.facts.name;
  const char* start = "winograd";
  while (*start != 0 && *name == *start) ++name, ++start;
  return *start == 0;
}

// As `Machine.keeps_narrow_weights` in probe.py.
constexpr bool keeps_narrow_weights(bool is_byte_row) {
  return !machine::weights_may_grow || (is_byte_row && has_byte_rows);
}

template <std::size_t Count>
struct reports {
  report all[Count];
};

// The plan within each budget for the workspace that makes a difference. With `WeighsFlash`, each
// is followed by the quickest of any size, and then by ever smaller ones, down to plain weights.
template <class Planner, class T, bool WeighsFlash, class Policy = convkit::automatic,
          class Out = T, std::size_t Budgets>
constexpr auto plan_reports(int key, const convkit::layer& layer, const wide (&budgets)[Budgets],
                            wishes wanted = {}) {
  constexpr std::size_t each = WeighsFlash ? 7 : 1;
  reports<Budgets * each> found{};
  wide most_workspace = size_ceiling;
  for (std::size_t i = 0; i < Budgets; ++i) {
    if (most_workspace <= budgets[i]) continue;
    most_workspace = 0;
    limits given{wanted, budgets[i], -1};
    for (std::size_t n = 0;; ++n) {
      const auto planned = [&](int workers) {
        given.workers = workers;
        return Planner::template make<T, Policy, Out>(access::fields(layer),
                                                      access::fields(given.options()));
      };
      plan p = planned(wanted.workers);
      const bool is_worth_sharing =
          p.facts.parts > 1 && p.chosen.scheduled.cycles >= machine::least_shared_cycles;
      if (wanted.workers > 1 && !is_worth_sharing) p = planned(1);
      // Where there are too many, the smallest stays.
      found.all[i * each + lesser(n, each - 1)] = plan_report<T, Policy, Out>(key, p, given);
      most_workspace = greater(most_workspace, static_cast<wide>(p.facts.needs.workspace));
      const bool may_grow = n == 0 && !machine::weights_may_grow;
      if (!WeighsFlash || !(may_grow || has_grown(p))) break;
      given.max_packed = may_grow ? INT32_MAX : static_cast<wide>(p.facts.needs.packed) - 1;
    }
  }
  return found;
}

}  // namespace convkit_model
