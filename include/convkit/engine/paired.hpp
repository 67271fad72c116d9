// What the paired engines share. They are for int8 with the DSP extension, and their kernels are
// the same for every layer, so a fixed layer inlines little more than a description of itself.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../pack/paired_formats.hpp"
#include "cost.hpp"

CONVKIT_BEGIN_DETAIL

template <class Format, class Output>
inline constexpr bool pairs_bytes_to =
    has_halfwords &&
    std::conjunction_v<std::is_same<typename Format::input, std::int8_t>,
                       std::is_same<typename Format::output, Output>> &&
    Format::requantizes;

template <class Format>
inline constexpr bool has_paired_engines = pairs_bytes_to<Format, std::int8_t>;

// Only the dense engine stores 16 bits.
template <class Format>
inline constexpr bool has_paired_gates = pairs_bytes_to<Format, std::int16_t>;

// These two hold at any size of the image, since `resized` keeps the packed weights.
constexpr status check_flat(const geometry& g) {
  if (g.z.kernel == 1 && g.z.stride == 1 && !g.z.is_padded() && g.pad_mode == zeros) return {};
  return unsupported("the paired kernels take no depth taps or stride, and no padding but zeros");
}

constexpr status check_flat_pixels(const geometry& g) {
  if (g.all_channels() > 1 && (g.in.channel != 1 || g.in.pixel < g.all_channels()))
    return unsupported("the paired matrix kernels need adjacent channels");
  return check_flat(g);
}

// Blocks overlap, so they gain from more than the usual workspace, where the tensors dwarf it.
constexpr wide paired_workspace(const geometry& g, const option_fields& options) {
  const wide tensors = capped_product(g.y.input, g.x.input, g.all_channels()) +
                       capped_product(g.y.output, g.x.output, g.all_filters());
  return lesser(usable_workspace(options),
                greater(lesser(machine::paired_workspace_of_tensors.of(tensors),
                               machine::most_paired_workspace),
                        machine::preferred_workspace));
}

template <class Format>
CONVKIT_INLINE byte_output bytes_of_run(const run_output<Format>& out) {
  byte_output result{nullptr, nullptr, nullptr, out.recipe, out.rare, out.table};
  if constexpr (!has_paired_gates<Format>) {
    result.output = out.output;
    if constexpr (Format::takes_residual) {
      result.residual = out.residual;
      if (out.adds_quantized()) result.add = add_by_table;
    }
  }
  return result;
}

// For all the filters of one group.
template <class WeightFormat, class Format>
CONVKIT_INLINE paired_job job_of_group(const geometry& g, const operands<Format>& with,
                                       isize group) {
  const window_order order = WeightFormat::order_of(g);
  return {with.template weights<WeightFormat>() +
              group * divide_up(g.filters, paired_filters) * WeightFormat::panel_bytes(g),
          with.template lacks_zero_points<std::int8_t>()
              ? with.weight_zero_points + group * g.filters
              : nullptr,
          order.length(),
          order.steps(),
          g.filters,
          bytes_of_run(with.output)};
}

// Of the bytes that cannot be stored straight into the output.
constexpr float staging_cycles(const geometry& g) {
  return times(g.pixels(), g.groups, g.out.channel == 1 ? g.filters % paired_filters : g.filters,
               machine::staged_byte_cycles);
}

CONVKIT_END_DETAIL
