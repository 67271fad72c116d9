// Looks for slow layers: those where `automatic` costs over 1.25 times the best algorithm that it
// could have picked, or over 1.3 times a neighbour with more work. A `Meter` has the platform's
// limits, print(...), and cost(call), which is a time or a count.
#pragma once

#include <algorithm>
#include <convkit/convkit.hpp>
#include <string_view>
#include <utility>

#include "draw.hpp"

namespace sweep {

// Which of `automatic`'s algorithms the next plan may use.
inline constexpr int any_algorithm = -1;
inline int pinned = any_algorithm;

template <int Index, class Rule>
struct pinnable_rule : Rule {
  static convkit::status check(const convkit::detail::resolved_layer& layer,
                               const convkit::detail::option_fields& options) {
    return pinned == any_algorithm || pinned == Index
               ? Rule::check(layer, options)
               : convkit::detail::unsupported("another is pinned");
  }
};

template <class... Algorithms, int... Indices>
convkit::detail::algorithms<convkit::detail::algorithm<
    pinnable_rule<Indices, typename Algorithms::rule>, typename Algorithms::maker>...>
    pinnable_list(convkit::detail::algorithms<Algorithms...> /*list*/,
                  std::integer_sequence<int, Indices...> /*indices*/);

struct pinnable {
  template <class Format, class List = convkit::automatic::algorithms<Format>>
  using algorithms =
      decltype(pinnable_list(List{}, std::make_integer_sequence<int, List::count>{}));
};

struct result {
  long cost = 0;  // Zero if the layer was refused.
  const char* name = "";
};

template <class T, class Meter>
class prober {
 public:
  static constexpr int algorithms = convkit::detail::all_algorithms<T, pinnable, T>::type::count;

  static result measure(const sample& s, int algorithm) {
    pinned = algorithm;
    const plan conv{s.layer()};
    if (!conv.validate().ok() ||
        (algorithm != any_algorithm && std::string_view(conv.name()) == "reference") ||
        !pack(conv, s))
      return {};
    current = &conv;
    adds = s.fused == fusion::residual;
    return {run() ? Meter::cost(run) : 0, conv.name()};
  }

 private:
  using plan = convkit::convolution<T, pinnable>;

  static bool pack(const plan& conv, const sample& s) {
    if (values[0] == 0) {
      for (std::size_t i = 0; i < capacity; ++i) values[i] = static_cast<T>(1 + i * 7 % 23);
    }
    if constexpr (std::is_integral_v<T>) {
      const auto scales =
          convkit::quantization{}.input(0.1F, -128).weights(0.002F).output(0.1F, -128);
      return conv
          .pack(values, {}, s.fused == fusion::residual ? scales.residual(0.1F, 0) : scales, packed)
          .ok();
    } else {
      return conv.pack(values, {}, packed).ok();
    }
  }

  static bool run() {
    return current->run(values, packed, output, scratch, {values, adds ? capacity : 0}).ok();
  }

  // A neighbour may be twice the size of the largest layer.
  static constexpr std::size_t capacity = 2 * Meter::most_elements;
  alignas(64) inline static T values[capacity], output[capacity];
  alignas(64) inline static convkit::static_packed_weights<8 * capacity * sizeof(T)> packed;
  alignas(64) inline static convkit::static_workspace<(512 << 10)> scratch;
  inline static const plan* current;
  inline static bool adds;
};

struct finding {
  long percent = 0;  // Of the rival's cost.
  result ours, rival;
  int neighbour = -1;
};

template <class T, class Meter>
finding worst_of(const sample& s) {
  using probe = prober<T, Meter>;
  finding worst{0, probe::measure(s, any_algorithm), {}, -1};
  const auto compare = [&](const sample& other, int algorithm, int neighbour) {
    const long limit = neighbour < 0 ? 125 : 130;
    result rival;
    const auto percent = [&] { return static_cast<long>(100LL * worst.ours.cost / rival.cost); };
    // A timer needs a second opinion.
    for (int turn = 0; turn < Meter::turns; ++turn) {
      if (turn > 0)
        worst.ours.cost = std::min(worst.ours.cost, probe::measure(s, any_algorithm).cost);
      rival = probe::measure(other, algorithm);
      if (rival.cost == 0 || percent() <= std::max(limit, worst.percent)) return;
    }
    worst = {percent(), worst.ours, rival, neighbour};
  };
  for (int algorithm = 0; algorithm < probe::algorithms; ++algorithm) compare(s, algorithm, -1);
  for (int i = 0; i < sample::neighbours; ++i) {
    if (s.neighbour(i).weights() * s.neighbour(i).width > s.weights() * s.width)
      compare(s.neighbour(i), any_algorithm, i);
  }
  return worst;
}

template <class Meter>
void print(const sample& s, const finding& f) {
  constexpr const char* fusions[] = {"", " hard_swish", " residual"};
  constexpr const char* rivals[] = {"", "a wider image by ", "more channels by ",
                                    "more filters by "};
  Meter::print(f.percent, "%: ", s.is_int8 ? "int8 " : "float ", s.is_planar ? "nchw " : "nhwc ");
  Meter::print(long{s.height}, "x", long{s.width}, ", ", long{s.groups}, " x (", long{s.channels},
               " to ", long{s.filters}, "), ");
  Meter::print(long{s.kernel_h}, "x", long{s.kernel_w}, " stride ", long{s.stride}, " dilation ",
               long{s.dilation}, fusions[static_cast<int>(s.fused)]);
  Meter::print(": ", f.ours.name, " costs ", f.ours.cost, ", against ", rivals[f.neighbour + 1],
               f.rival.name, "\n");
}

template <class Meter>
void run(long count) {
  drawer draw;
  long picks = 0;
  long cliffs = 0;
  long doubled = 0;
  for (long done = 0; done < count;) {
    const sample s = draw.next();
    if (s.multiplies() < Meter::most_multiplies / 1000 || s.multiplies() > Meter::most_multiplies ||
        std::max(s.elements(), s.weights()) > Meter::most_elements)
      continue;
    ++done;
    const finding worst = s.is_int8 ? worst_of<std::int8_t, Meter>(s) : worst_of<float, Meter>(s);
    if (worst.percent == 0) continue;
    print<Meter>(s, worst);
    ++(worst.neighbour < 0 ? picks : cliffs);
    doubled += worst.percent > 200 ? 1 : 0;
  }
  Meter::print("Of ", count, " layers, ", picks, " have a better algorithm and ", cliffs,
               " a quicker neighbour; ", doubled, " of those by over 2 times.\n");
}

}  // namespace sweep
