// Runs the speed gate's layers in other number types and with other features, for targets that are
// counted or modelled. The plans are made at run time.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../shared/gate_layers.hpp"
#include "../shared/scales.hpp"

namespace variants {

enum class extra { none, reflection, weight_zero_points, residual };

// measure(layer, variant, algorithm, call) must call call() once, and record its cost.
using meter = void (*)(const char*, const char*, const char*, bool (*)());

template <class T>
class variant {
 public:
  static bool run(meter measure, const gate::entry& entry, const char* name, extra with) {
    const auto mode = with == extra::reflection ? convkit::reflect : convkit::zeros;
    const convkit::convolution<T> conv{entry.layer.pad_mode(mode), entry.options};
    plan = &conv;
    residual = {input, with == extra::residual ? capacity : 0};
    if (!pack(with).ok() || !call()) return false;
    measure(entry.name, name, conv.name(), call);
    return true;
  }

 private:
  static convkit::status pack([[maybe_unused]] extra with) {
    for (std::size_t i = 0; i < capacity; ++i) {
      input[i] = static_cast<T>(i * 7 % 23);
      weights[i] = static_cast<weight>(i * 11 % 256);
    }
    if constexpr (std::is_integral_v<T>) {
      const auto scales =
          bench::scales_with<T>(with == extra::weight_zero_points, with == extra::residual);
      return plan->pack(weights, {}, scales, gate::packed);
    } else {
      return plan->pack(weights, {}, gate::packed);
    }
  }

  static bool call() {
    return plan->run(input, gate::packed, output, gate::scratch, residual).ok();
  }

  using weight = std::conditional_t<std::is_same_v<T, std::int16_t>, std::int8_t, T>;
  static constexpr std::size_t capacity = 40 << 10;
  alignas(64) inline static T input[capacity], output[capacity];
  inline static weight weights[capacity];
  inline static const convkit::convolution<T>* plan;
  inline static convkit::span<const T> residual;
};

// A variant's name ends with that of the one that it is compared with.
template <class T>
bool run(meter measure) {
  bool is_ok = true;
  for (const gate::entry& entry : gate::entries) {
    const auto add = [&](const char* name, extra with = extra::none) {
      is_ok = is_ok && variant<T>::run(measure, entry, name, with);
    };
    if (std::is_same_v<T, float>) {
      add("float");
      add("reflect over float", extra::reflection);
      add("a residual over float", extra::residual);
    } else if (std::is_same_v<T, std::int8_t>) {
      add("int8");
      add("reflect over int8", extra::reflection);
      add("a residual over int8", extra::residual);
    } else if (std::is_same_v<T, std::uint8_t>) {
      add("uint8 over int8");
      add("weight zero points over int8", extra::weight_zero_points);
    } else {
      add("16x8 over int8");
    }
  }
  return is_ok;
}

}  // namespace variants
