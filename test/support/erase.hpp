// Makes subjects out of policies.
#pragma once

#include <convkit/convkit.hpp>
#include <cstring>
#include <type_traits>

#include "subject.hpp"

namespace test {

template <class T>
struct raw_of {
  using type = T;
  static constexpr number_kind kind =
      std::is_integral_v<T> ? number_kind::integer : number_kind::real;
  static constexpr int fraction = 0;
};

template <class Raw, int Fraction>
struct raw_of<convkit::fixed_point<Raw, Fraction>> {
  using type = Raw;
  static constexpr number_kind kind = number_kind::fixed_point;
  static constexpr int fraction = Fraction;
};

template <class T>
number_type type_of() {
  using raw = typename raw_of<T>::type;
  using exact = std::conditional_t<std::is_integral_v<raw>, raw, float>;
  return {raw_of<T>::kind, sizeof(T), raw_of<T>::fraction,
          [](void* to, double value) {
            const raw stored(static_cast<exact>(value));
            std::memcpy(to, &stored, sizeof stored);
          },
          [](const void* from) {
            raw stored;
            std::memcpy(&stored, from, sizeof stored);
            return static_cast<double>(static_cast<exact>(stored));
          }};
}

template <class T, class Policy, class Out>
class typed_plan final : public plan {
  using convolution = convkit::convolution<T, Policy, Out>;

 public:
  using bias_type = typename convolution::bias_type;

  static std::unique_ptr<plan> make(const convkit::layer& layer, const convkit::options& options) {
    return std::unique_ptr<plan>(new typed_plan(convolution{layer, options}));
  }

  [[nodiscard]] plan_facts facts() const override {
    return {
        conv_.validate(),    conv_.name(),         conv_.output_shape(), conv_.input_size(),
        conv_.output_size(), conv_.weights_size(), conv_.packed_bytes(), conv_.workspace_bytes(),
        conv_.parts()};
  }

  convkit::status pack(array weights, array bias,
                       [[maybe_unused]] const convkit::quantization& scales,
                       convkit::packed_weights to) const override {
    if constexpr (std::is_same_v<T, std::int8_t>) {
      return conv_.pack(view<T>(weights), view<bias_type>(bias), scales, to);
    } else {
      return conv_.pack(view<T>(weights), view<bias_type>(bias), to);
    }
  }

  convkit::status run(const run_buffers& with) const override {
    return conv_.run(view<T>(with.input), with.packed, view<Out>(with.output), with.scratch,
                     view<Out>(with.residual));
  }

  convkit::status run_part(std::size_t part, std::size_t worker,
                           const run_buffers& with) const override {
    return conv_.run_part(part, worker, view<T>(with.input), with.packed, view<Out>(with.output),
                          with.scratch, view<Out>(with.residual));
  }

 private:
  explicit typed_plan(const convolution& conv) : conv_(conv) {}

  template <class Element>
  static convkit::span<Element> view(array values) {
    return {static_cast<Element*>(values.data), values.size};
  }

  convolution conv_;
};

// One offer of `automatic` as a policy, so that it is tested even where it is not the cheapest.
template <class Offer>
struct only {
  template <class Format>
  using offers = std::conditional_t<std::is_same_v<Format, typename Offer::loops::format>,
                                    convkit::detail::offers<Offer>, convkit::detail::offers<>>;
};

template <class Policy>
inline constexpr demands demands_of{};
template <int Kernel, int Stride>
inline constexpr demands demands_of<convkit::direct<Kernel, Stride>>{Kernel, Kernel, Stride};
template <int Kernel, int Stride>
inline constexpr demands demands_of<convkit::depthwise<Kernel, Stride>>{Kernel, Kernel, Stride,
                                                                        true};
template <int TileH, int TileW, int KernelH, int KernelW>
inline constexpr demands demands_of<convkit::winograd<TileH, TileW, KernelH, KernelW>>{KernelH,
                                                                                       KernelW, 1};
template <class Format, class Y, class X>
inline constexpr demands demands_of<convkit::detail::tiled<Format, Y, X>>{
    Y::side.kernel, X::side.kernel, Y::side.stride};
template <class Format, int Taps, int Stride>
inline constexpr demands demands_of<convkit::detail::sliding<Format, Taps, Stride>>{
    0, Taps > 1 ? Taps : 0, Taps > 1 ? Stride : 0, true};

// Collects the subjects of one pair of types. Their names start with the prefix.
template <class T, class Out = T>
class roster {
 public:
  roster(std::vector<subject>& all, const char* prefix) : all_(all), prefix_(prefix) {}

  template <class Policy>
  roster& add(const std::string& name, demands wanted = demands_of<Policy>, bool is_public = true) {
    using typed = typed_plan<T, Policy, Out>;
    all_.push_back({prefix_ + (" " + name), type_of<T>(), type_of<typename typed::bias_type>(),
                    type_of<Out>(), wanted, is_public, typed::make});
    return *this;
  }

  // These know their own names.
  template <class... Policies>
  roster& add_named() {
    (add<Policies>(first_name(typename convkit::detail::all_offers<T, Policies, Out>::type{})),
     ...);
    return *this;
  }

  roster& add_automatic() { return add<convkit::automatic>("automatic"); }

  roster& add_engines() {
    add_each(typename convkit::detail::all_offers<T, convkit::automatic, Out>::type{});
    return *this;
  }

 private:
  template <class First, class... Rest>
  static const char* first_name(convkit::detail::offers<First, Rest...> /*list*/) {
    return First::rule::name;
  }

  template <class... Offers>
  void add_each(convkit::detail::offers<Offers...> /*list*/) {
    int index = 0;
    (add<only<Offers>>("engine " + std::to_string(index++) + " " + Offers::rule::name,
                       demands_of<typename Offers::engine>, false),
     ...);
  }

  std::vector<subject>& all_;
  const char* prefix_;
};

}  // namespace test
