// Describes each of the library's stores, and aims one at a destination.
#pragma once

#include <convkit/kernel/epilogue/store.hpp>
#include <convkit/pack/numbers.hpp>

#include "destination.hpp"

namespace test {

using namespace convkit::detail;

template <class Store>
struct store_adapter;

template <class Sum>
struct store_adapter<raw_store<Sum>> {
  static constexpr store_facts facts{store_kind::raw,    element_of<Sum>, element_of<Sum>,
                                     highest_whole<Sum>, false,           false};

  static raw_store<Sum> aimed_at(const destination& to) {
    return raw_store<Sum>::raw(to.output.data<Sum>(), to.step, to.extent.columns);
  }
};

template <class Sum, class Out>
struct store_adapter<clamp_store<Sum, Out>> {
  using store = clamp_store<Sum, Out>;
  static constexpr store_facts facts{
      store_kind::clamp,
      element_of<Out>,
      element_of<raw_sum<Sum>>,
      std::is_same_v<Out, convkit::half> ? lesser(highest_whole<Sum>, 65504) : highest_whole<Sum>,
      store::can_add,
      store::adds_partly};

  static store aimed_at(const destination& to) {
    if (to.is_raw) return store::raw(to.output.data<raw_sum<Sum>>(), to.step, to.extent.columns);
    using exact = raw_sum<Sum>;
    return {to.output.data<Out>(),
            nullptr,
            to.step,
            to.extent.columns,
            {Sum(static_cast<exact>(to.low)), Sum(static_cast<exact>(to.high)), to.has_low,
             to.has_high},
            to.adds,
            bytes_between(to.output.data<Out>(), to.addends.data<Out>())};
  }
};

template <class Out>
struct store_adapter<requantize_store<Out>> {
  using store = requantize_store<Out>;
  static constexpr store_facts facts{
      store_kind::requantize, element_of<Out>, element_of<std::int32_t>, INT32_MAX, false, false};

  static store aimed_at(const destination& to) {
    if (to.is_raw) return store::raw(to.output.data<std::int32_t>(), to.step, to.extent.columns);
    return {to.output.data<Out>(),
            nullptr,
            to.step,
            to.extent.columns,
            to.multipliers.data<std::int32_t>(),
            to.shifts.data<std::int32_t>(),
            {to.zero_point, to.low, to.high},
            to.ties_away,
            to.vectorised};
  }
};

// A weight as the kernel stores it, with the range that a layer of the format can give it.
template <class Format, class Stored>
constexpr element_type weight_element() {
  element_type type = element_of<Stored>;
  // Without its zero point, a byte has nine bits.
  type.highest =
      Format::has_zero_point && sizeof(Stored) > 1 ? 255 : highest_whole<typename Format::weight>;
  type.lowest = type.highest == 255 ? -255 : -type.highest - 1;
  return type;
}

}  // namespace test
