// Packs one sublayer's weights into the workspace, on every run, for weights that stay in place.
#pragma once

#include <cstdint>
#include <type_traits>

#include "packer.hpp"

CONVKIT_BEGIN_DETAIL

struct repack_job {
  const packed_header* header;
  const std::int8_t* zero_points;  // Of the sublayer's slots.
  std::int32_t input_zero_point;
  void* weights;
  std::int32_t* tap_terms;
};

// The bytes of a sublayer's weights, which its tap terms follow.
template <class WeightFormat>
constexpr wide repacked_weight_bytes(format_sizes sizes) {
  return round_up(
      capped_product(sizes.weights, bytes_of<typename WeightFormat::weight>) + weight_slack,
      alignment);
}

template <class WeightFormat, class Weight>
CONVKIT_COMPACT void repack_filters(const sublayer s, const repack_job job) {
  auto* const to = static_cast<typename WeightFormat::weight*>(job.weights);
  const format_sizes sizes = WeightFormat::sizes(s.g);
  clear(to, sizes.weights);
  clear(job.tap_terms, sizes.tap_terms);
  pack_sublayer(WeightFormat{}, s,
                weight_source<Weight>{static_cast<const Weight*>(job.header->weights),
                                      job.header->rare, job.zero_points, job.input_zero_point},
                to, job.tap_terms);
}

template <class Format, class WeightFormat>
CONVKIT_INLINE void repack([[maybe_unused]] const sublayer& s,
                           [[maybe_unused]] const repack_job& job) {
  if constexpr (WeightFormat::repacks) {
    using weight = typename Format::weight;
    if constexpr (std::is_same_v<typename Format::input, std::uint8_t>) {
      if (job.header->rare.has_unsigned_weights) {
        repack_filters<WeightFormat, std::uint8_t>(s, job);
        return;
      }
    }
    if (s.is_empty || job.header->rare.has_offset_weights ||
        !WeightFormat::can_copy(s.g, s.weights)) {
      repack_filters<WeightFormat, weight>(s, job);
      return;
    }
    WeightFormat::copy(s.g, s.weights, static_cast<const weight*>(job.header->weights),
                       job.input_zero_point + WeightFormat::input_offset,
                       static_cast<typename WeightFormat::weight*>(job.weights), job.tap_terms);
  }
}

CONVKIT_END_DETAIL
