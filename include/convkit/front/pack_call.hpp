// One call of `pack`: its checks, and the way to the packer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "buffers.hpp"
#include "plan.hpp"

CONVKIT_BEGIN_DETAIL

template <class T, class Out>
struct pack_call : pack_arguments<T> {
  using pack_arguments<T>::weights;
  using pack_arguments<T>::bias;
  using pack_arguments<T>::scales;

  // Checks all but the packed buffer, and then calls use(packer), which may still refuse.
  template <class Use>
  [[nodiscard]] constexpr status with_packer(const plan& p, Use use) const {
    const status buffers = check_sources(p);
    if (!buffers.ok()) return buffers;
    const auto survey = [&](auto source) {
      const status result = source.survey();
      return result.ok() ? use(source) : result;
    };
    using first = typename number<T>::weight;
    using second = typename number<T>::other_weight;
    if constexpr (!std::is_same_v<first, second>) {
      if (weights.holds_second())
        return survey(packer<T, Out, second>(p.layer, weights.second.data(), bias, scales));
    }
    return survey(packer<T, Out, first>(p.layer, weights.first.data(), bias, scales));
  }

  [[nodiscard]] CONVKIT_COLD status check_target(const plan& p, packed_weights packed) const {
    const status result =
        check_buffer(packed, static_cast<wide>(p.facts.needs.packed), about_packed);
    if (!result.ok()) return result;
    const auto whole = [](auto values) {
      return region_of(values, static_cast<wide>(values.size()));
    };
    const region sources[] = {
        {weights.data(),
         static_cast<std::size_t>(p.layer.weight_count()) * weights.element_bytes()},
        {bias.data(), static_cast<std::size_t>(bias_count(p)) * bias.element_bytes()},
        {scales.table.data(), scales.table.size()},
        whole(scales.scales.array),
        whole(scales.weight_zero_points.array),
        whole(scales.multipliers.array),
        whole(scales.shifts.array)};
    for (const region& source : sources) {
      if (source.overlaps({packed.data(), p.facts.needs.packed}))
        return overlap("the packed weights overlap the weights, bias or scales");
    }
    return {};
  }

  // Checks everything, and then calls fill(packer), which may still refuse.
  template <class Fill>
  [[nodiscard]] CONVKIT_COLD status into(const plan& p, packed_weights packed, Fill fill) const {
    status result = check_sources(p);
    if (result.ok()) result = check_target(p, packed);
    return result.ok() ? with_packer(p, fill) : result;
  }

 private:
  [[nodiscard]] CONVKIT_COLD_IN_FIRMWARE constexpr status check_sources(const plan& p) const {
    return first_refusal(p.verdict(), check_vector_length(),
                         check_buffer(weights, p.layer.weight_count(), about_weights),
                         check_buffer(bias, bias_count(p), about_bias));
  }

  [[nodiscard]] constexpr isize bias_count(const plan& p) const {
    return bias.size() == 0 ? 0 : p.layer.all_filters();
  }
};

// Whether a format and a plan can take weights that need nine bits once their zero points are gone.
template <class WeightFormat, class Packer>
constexpr status check_zero_points(const Packer& source, const plan& p) {
  if (!source.has_nine_bit_weights()) return {};
  if (!WeightFormat::takes_nine_bit_weights(p.layer))
    return {status_code::accumulator_overflow,
            "integer Winograd's sums could overflow with these weight zero points"};
  return p.facts.needs.takes_zero_points || !is_byte<typename WeightFormat::weight>
             ? status{}
             : lacks_zero_points;
}

// The zeros are the padding of every section.
template <class Sum, class WeightFormat, class Packer>
CONVKIT_COLD status pack_into(const WeightFormat& order, const Packer& source, const plan& p,
                              packed_weights packed) {
  const status result = check_zero_points<WeightFormat>(source, p);
  if (!result.ok()) return result;
  __builtin_memset(packed.data(), 0, p.facts.needs.packed);
  auto* const bytes = static_cast<unsigned char*>(packed.data());
  *bytes = static_cast<unsigned char>(aligned(bytes) - bytes);
  source.fill(order, p.chosen.layout, p.facts.needs.tag,
              p.chosen.layout.in<Sum, typename WeightFormat::weight>(packed.data()));
  return {};
}

// The weight format of a plan that chose this maker.
template <class Maker>
constexpr auto weights_for(const plan& p) {
  return planner<Maker>.weights(p.chosen.scheduled.fast_math);
}

template <class Maker, class Packer>
status pack_for(const Packer& source, const plan& p, packed_weights packed) {
  return pack_into<typename Maker::engine::format::sum>(weights_for<Maker>(p), source, p, packed);
}

CONVKIT_END_DETAIL
