// Carries a plan's packing from the target's compiler to the host's, as a name and some numbers.
//
// Each weight format has a pair here. `portable_facts` runs for the target. The function that it
// names takes those facts on the host, and makes the same format with no kernel behind it.
#pragma once

#include <convkit/pack/paired_formats.hpp>
#include <convkit/pack/winograd_format.hpp>
#include <convkit/policy/choose.hpp>
#include <cstdint>
#include <type_traits>

namespace convkit_model {

using namespace convkit::detail;

struct weight_facts {
  const char* name;
  int count;
  wide values[16];
  bool sums_halves = false;  // Which its biases then are.

  template <class... Values>
  constexpr explicit weight_facts(const char* format, Values... facts)
      : name(format), count(sizeof...(Values)), values{static_cast<wide>(facts)...} {}
};

// In a layer of T. Packed integers are signed.
template <class T, int Bytes>
using element = std::conditional_t<
    number<T>::kind == meaning::real,
    std::conditional_t<Bytes == 4, float, typename number<T>::weight>,
    std::conditional_t<Bytes == 1, std::int8_t,
                       std::conditional_t<Bytes == 2, std::int16_t, std::int32_t>>>;

// What formats ask of an inner loop.
template <class T, int InputBytes, int WeightBytes, int Lanes, int MaxVectors, int Depth, int Ways,
          int InputOffset>
struct loop_shape {
  using input = element<T, InputBytes>;
  using weight = element<T, WeightBytes>;
  static constexpr int lanes = Lanes, max_vectors = MaxVectors, depth = Depth, ways = Ways;
  static constexpr int input_offset = InputOffset;
};

template <class Loop, class... Values>
constexpr weight_facts with_loop(const char* name, Values... first) {
  return weight_facts(name, first..., sizeof(typename Loop::input), sizeof(typename Loop::weight),
                      Loop::lanes, Loop::max_vectors, Loop::depth, Loop::ways, Loop::input_offset);
}

template <class Loop, bool PerTap>
constexpr weight_facts portable_facts(const matrix_format<Loop, PerTap>& /*order*/) {
  return with_loop<Loop>("as_matrix", PerTap);
}
template <class T, int PerTap, int... Loop>
constexpr auto as_matrix() {
  return matrix_format<loop_shape<T, Loop...>, PerTap != 0>{};
}

template <class Loop>
constexpr weight_facts portable_facts(const winograd_format<Loop>& order) {
  const tile_side y = order.shape.y;
  const tile_side x = order.shape.x;
  return with_loop<Loop>("as_winograd", y.tile, y.kernel, y.stride, x.tile, x.kernel, x.stride,
                         order.has_plain_copy);
}
template <class T, int TileY, int KernelY, int StrideY, int TileX, int KernelX, int StrideX,
          int HasPlainCopy, int... Loop>
constexpr auto as_winograd() {
  return winograd_format<loop_shape<T, Loop...>>{
      {},
      {tiling<TileY, KernelY, StrideY>::side, tiling<TileX, KernelX, StrideX>::side},
      HasPlainCopy != 0};
}

// What formats ask of lanewise arithmetic. An integer weight keeps the bits that -1 does.
template <class T, int WeightBytes, int Mask>
struct lane_shape {
  using weight = element<T, WeightBytes>;

  template <class Value>
  static constexpr weight encode(Value value) {
    if constexpr (std::is_integral_v<weight>) value &= Mask;
    return static_cast<weight>(value);
  }
};

template <class Lanes>
constexpr weight_facts with_lanes(const char* name, int width) {
  constexpr std::int8_t minus_one = -1;
  return weight_facts(name, width, sizeof(typename Lanes::weight),
                      value_of(Lanes::encode(minus_one)));
}

template <class Lanes, int Width>
constexpr weight_facts portable_facts(const depthwise_order<Lanes, Width>& /*order*/) {
  return with_lanes<Lanes>("as_depthwise", Width);
}
template <class T, int Width, int... Lanes>
constexpr auto as_depthwise() {
  return depthwise_order<lane_shape<T, Lanes...>, Width>{};
}

template <class Lanes, int Width>
constexpr weight_facts portable_facts(const grouped_order<Lanes, Width>& /*order*/) {
  return with_lanes<Lanes>("as_grouped", Width);
}
template <class T, int Width, int... Lanes>
constexpr auto as_grouped() {
  return grouped_order<lane_shape<T, Lanes...>, Width>{};
}

template <class Format>
constexpr weight_facts portable_facts(const plain_format<Format>& /*order*/) {
  return weight_facts("as_plain");
}
template <class T>
constexpr auto as_plain() {
  return plain_format<format_of<T, T>>{};
}

template <bool IsDense>
constexpr weight_facts portable_facts(const paired_matrix_format<IsDense>& /*order*/) {
  return weight_facts("as_paired_matrix", IsDense);
}
template <class T, int IsDense>
constexpr auto as_paired_matrix() {
  return paired_matrix_format<IsDense != 0>{};
}

constexpr weight_facts portable_facts(const planes_format& /*order*/) {
  return weight_facts("as_planes");
}
template <class T>
constexpr auto as_planes() {
  return planes_format{};
}

constexpr weight_facts portable_facts(const paired_winograd_format& /*order*/) {
  return weight_facts("as_paired_winograd");
}
template <class T>
constexpr auto as_paired_winograd() {
  return paired_winograd_format{};
}

// Calls visit(field) for each that packing reads of a plan, beside what its layer says.
template <class Plan, class Visit>
constexpr void each_layout_fact(Plan& p, Visit visit) {
  const auto each = [&](auto&... fields) { (visit(fields), ...); };
  auto& layout = p.chosen.layout;
  each(p.facts.needs.packed, p.facts.needs.tag, p.facts.needs.takes_zero_points,
       p.layer.merged_phases);
  each(layout.tap_sets, layout.set_slots, layout.slots, layout.unit_terms, layout.unit_weights);
  each(layout.slices.groups, layout.slices.filters, layout.slices.per_row, layout.slices.count);
  for (auto& offset : layout.offsets) visit(offset);
}

}  // namespace convkit_model
