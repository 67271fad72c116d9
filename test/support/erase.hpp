// Makes subjects out of policies.
#pragma once

#include <convkit/convolution.hpp>
#include <convkit/policy/compact.hpp>
#include <convkit/policy/one_of.hpp>
#include <convkit/streaming_convolution.hpp>
#include <type_traits>
#include <utility>

#include "subject.hpp"

namespace test {

template <class Element>
convkit::span<Element> view(array values) {
  return {static_cast<Element*>(values.data), values.size};
}

template <class Plan>
plan_facts facts_of(const Plan& conv, std::size_t parts) {
  return {conv.validate(),        conv.name(),
          conv.output_shape(),    conv.output_depth(),
          conv.input_size(),      conv.output_size(),
          conv.weights_size(),    conv.packed_bytes(),
          conv.workspace_bytes(), parts};
}

template <class T, class Plan>
convkit::status pack_arrays(const Plan& conv, array weights, array bias,
                            [[maybe_unused]] const convkit::quantization& scales,
                            convkit::packed_weights to) {
  using bias_type = typename Plan::bias_type;
  if constexpr (std::is_same_v<T, std::int16_t>) {
    return bias.is_second_type
               ? conv.pack(view<std::int8_t>(weights), view<std::int32_t>(bias), scales, to)
               : conv.pack(view<std::int8_t>(weights), view<bias_type>(bias), scales, to);
  } else if constexpr (std::is_integral_v<T>) {
    return weights.is_second_type
               ? conv.pack(view<std::int8_t>(weights), view<bias_type>(bias), scales, to)
               : conv.pack(view<T>(weights), view<bias_type>(bias), scales, to);
  } else {
    return conv.pack(view<T>(weights), view<bias_type>(bias), to);
  }
}

template <class T, class Policy, class Out>
class typed_plan final : public plan {
  using convolution = convkit::convolution<T, Policy, Out>;

 public:
  using bias_type = typename convolution::bias_type;

  static std::unique_ptr<plan> make(const convkit::layer& layer, const convkit::options& options) {
    return std::unique_ptr<plan>(new typed_plan(convolution{layer, options}));
  }

  [[nodiscard]] plan_facts facts() const override { return facts_of(conv_, conv_.parts()); }

  [[nodiscard]] std::unique_ptr<plan> resized(const image_size& size) const override {
    return std::unique_ptr<plan>(
        new typed_plan(conv_.resized(size.batch, size.depth, size.height, size.width)));
  }

  convkit::status pack(array weights, array bias, const convkit::quantization& scales,
                       convkit::packed_weights to) const override {
    return pack_arrays<T>(conv_, weights, bias, scales, to);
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

  convolution conv_;
};

template <class T, class Policy, class Out>
class typed_stream final : public stream {
  using state = convkit::stream_state;

 public:
  typed_stream(const convkit::layer& layer, const convkit::options& options)
      : conv_{layer, options} {}

  [[nodiscard]] stream_facts facts() const override {
    return {facts_of(conv_, 0), conv_.state_bytes()};
  }

  convkit::status pack(array weights, array bias, const convkit::quantization& scales,
                       convkit::packed_weights to) const override {
    return pack_arrays<T>(conv_, weights, bias, scales, to);
  }

  convkit::status reset(state memory) const override { return conv_.reset(memory); }
  [[nodiscard]] std::size_t steps_for(state memory, std::size_t steps) const override {
    return conv_.steps_for(memory, steps);
  }
  [[nodiscard]] std::size_t steps_left(state memory) const override {
    return conv_.steps_left(memory);
  }

  convkit::progress push(const run_buffers& with, state memory) const override {
    return conv_.push(view<T>(with.input), with.packed, view<Out>(with.output), memory,
                      with.scratch, view<Out>(with.residual));
  }

  convkit::progress finish(const run_buffers& with, state memory) const override {
    return conv_.finish(with.packed, view<Out>(with.output), memory, with.scratch,
                        view<Out>(with.residual));
  }

 private:
  convkit::streaming_convolution<T, Policy, Out> conv_;
};

// One algorithm of `automatic` as a policy, so that it is tested even where it is not the cheapest.
template <class Algorithm>
struct only {
  template <class Format>
  using algorithms =
      std::conditional_t<std::is_same_v<Format, typename Algorithm::engine::format>,
                         convkit::detail::algorithms<Algorithm>, convkit::detail::algorithms<>>;
};

// Many policies as one, of which `selected` picks one when a plan is made. That compiles the front
// door once for them all.
inline int selected = 0;

template <int Index, class Rule>
struct selectable_rule : Rule {
  static convkit::status check(const convkit::detail::resolved_layer& g,
                               const convkit::detail::option_fields& options) {
    return Index == selected ? Rule::check(g, options)
                             : convkit::detail::unsupported("another policy is selected");
  }
};

template <int Index, class... Algorithms>
convkit::detail::algorithms<convkit::detail::algorithm<
    selectable_rule<Index, typename Algorithms::rule>, typename Algorithms::maker>...>
    selectable(convkit::detail::algorithms<Algorithms...> /*list*/);

template <class Indices, class... Policies>
struct menu;
template <int... Indices, class... Policies>
struct menu<std::integer_sequence<int, Indices...>, Policies...> {
  template <class Format>
  using algorithms = convkit::detail::joined<decltype(selectable<Indices>(
      typename Policies::template algorithms<Format>{}))...>;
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
template <class Format, class Y, class X, bool Screens>
inline constexpr demands demands_of<convkit::detail::winograd_tile<Format, Y, X, Screens>>{
    Y::side.kernel, X::side.kernel, Y::side.stride};
template <class Format, int Taps, int Stride>
inline constexpr demands demands_of<convkit::detail::depthwise_window<Format, Taps, Stride>>{
    0, Taps > 1 ? Taps : 0, Taps > 1 ? Stride : 0, true};
template <class Format>
inline constexpr demands demands_of<convkit::detail::depthwise_window<Format, 1, 1, true>>{
    0, 0, 0, true, false, true};

template <class Format>
inline constexpr demands demands_of<convkit::detail::paired_words_engine<Format>>{1, 0, 0, true};
template <class Format, int Taps, int Stride, int Rows>
inline constexpr demands demands_of<convkit::detail::planes_window<Format, Taps, Stride, Rows>>{
    Rows, Rows > 0 ? Taps : 0, Stride, true};
template <class Format>
inline constexpr demands demands_of<convkit::detail::paired_winograd_engine<Format>>{3, 3, 1};

template <class Format, int Taps, int Stride>
inline constexpr demands demands_of<convkit::detail::grouped_window<Format, Taps, Stride>>{
    0, Taps > 1 ? Taps : 0, Taps > 1 ? Stride : 0, false, true};

template <class Format, int Taps>
inline constexpr demands demands_of<convkit::detail::rows_window<Format, Taps>>{Taps, 0, 1, true};

template <class Algorithm>
inline constexpr demands demands_of<only<Algorithm>> = demands_of<typename Algorithm::maker>;

template <class Policy>
inline constexpr bool is_public = true;
template <class Algorithm>
inline constexpr bool is_public<only<Algorithm>> = false;

template <class Policy>
inline constexpr const char* title = nullptr;
template <>
inline constexpr const char* title<convkit::automatic> = "automatic";
template <>
inline constexpr const char* title<convkit::compact> = "compact";
template <class... Policies>
inline constexpr const char* title<convkit::one_of<Policies...>> = "one_of";

template <class First, class... Rest>
const char* first_name(convkit::detail::algorithms<First, Rest...> /*list*/) {
  return First::rule::name;
}

// Adds a subject for each policy, named after it and the types.
template <class T, class Out, class... Policies>
void enrol(std::vector<subject>& all, const std::string& types) {
  using policy = menu<std::make_integer_sequence<int, sizeof...(Policies)>, Policies...>;
  using typed = typed_plan<T, policy, Out>;
  int index = 0;
  const auto add = [&](const char* name, demands wanted, bool is_named) {
    const auto make = [index](const convkit::layer& layer, const convkit::options& options) {
      selected = index;
      return typed::make(layer, options);
    };
    const auto make_stream = [index](const convkit::layer& layer, const convkit::options& options) {
      selected = index;
      return std::unique_ptr<stream>(new typed_stream<T, policy, Out>(layer, options));
    };
    all.push_back({types + (is_named ? " " : " engine " + std::to_string(index) + " ") + name,
                   type_of<T>(), type_of<typename typed::bias_type>(), type_of<Out>(), wanted,
                   is_named, make, make_stream});
    ++index;
  };
  (add(title<Policies> != nullptr
           ? title<Policies>
           : first_name(typename convkit::detail::all_algorithms<T, Policies, Out>::type{}),
       demands_of<Policies>, is_public<Policies>),
   ...);
}

// The same, and for each engine of `automatic` too.
template <class T, class... Policies, class... Algorithms>
void enrol_with_engines(std::vector<subject>& all, const std::string& types,
                        convkit::detail::algorithms<Algorithms...> /*engines*/) {
  enrol<T, T, Policies..., only<Algorithms>...>(all, types);
}

template <class T>
using engines_of = typename convkit::detail::all_algorithms<T, convkit::automatic, T>::type;

}  // namespace test
