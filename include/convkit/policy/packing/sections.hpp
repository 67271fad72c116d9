// The sections of packed weights, both as offsets into bytes and as a struct for constant
// expressions. Each section starts at an aligned address.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../../core/storage.hpp"
#include "forms.hpp"

CONVKIT_BEGIN_DETAIL

// The first byte of the storage says how far on the header starts, so a copy of the bytes works at
// any address that keeps the elements aligned.
struct packed_header {
  std::uint32_t zero;  // Holds that byte when the header comes first.
  std::uint32_t tag;   // Never zero.
  integer_stage stage;
};

CONVKIT_INLINE const unsigned char* header_of(const void* storage) {
  const auto* const bytes = static_cast<const unsigned char*>(storage);
  return bytes + *bytes % alignment;
}

CONVKIT_INLINE bool has_tag(const void* storage, std::uint32_t tag) {
  const unsigned char* const header = header_of(storage);
  return reinterpret_cast<std::uintptr_t>(header) % 8 == 0 &&
         load_word<std::uint32_t>(header + offsetof(packed_header, tag)) == tag;
}

// The integers are the multipliers, the shifts and the tap terms, where a form has them.
template <class Sum, class Weight>
struct sections {
  packed_header* header;
  Sum* start;
  std::int32_t* integers;
  std::int8_t* table;
  Weight* weights;
};

inline constexpr isize table_size = 256;

// Counts of elements.
struct section_sizes {
  wide slots, integers, table, weights;
};

template <class Engine>
class packed_layout {
  using format = typename Engine::format;

 public:
  using sum = typename format::sum;
  using weight = typename Engine::form::weight;

  CONVKIT_INLINE constexpr packed_layout(const Engine& engine, const geometry& g) : sizes_{} {
    const form_sizes form = engine.order().sizes(g);
    sizes_ = {form.slots, (format::requantizes ? 2 * form.slots : 0) + form.tap_terms,
              format::requantizes && !g.activation.is_clamp() ? table_size : 0,
              form.weights + weight_slack / bytes_of<weight>};
  }

  [[nodiscard]] constexpr section_sizes sizes() const { return sizes_; }
  [[nodiscard]] constexpr wide bytes() const { return offset(5) + alignment - 1; }

  // Of these, among the integers.
  [[nodiscard]] constexpr isize shifts() const { return static_cast<isize>(sizes_.slots); }
  [[nodiscard]] constexpr isize tap_terms() const { return format::requantizes ? 2 * shifts() : 0; }

  // The caller must not write through the result unless it may write to `storage`.
  [[nodiscard]] CONVKIT_INLINE sections<sum, weight> in(const void* storage) const {
    auto* const first = const_cast<unsigned char*>(header_of(storage));
    return {reinterpret_cast<packed_header*>(first), reinterpret_cast<sum*>(first + offset(1)),
            reinterpret_cast<std::int32_t*>(first + offset(2)),
            reinterpret_cast<std::int8_t*>(first + offset(3)),
            reinterpret_cast<weight*>(first + offset(4))};
  }

 private:
  [[nodiscard]] CONVKIT_INLINE constexpr wide offset(int section) const {
    const auto size = [section](int index, wide count, wide element) {
      return index < section ? round_up(greater(capped_product(count, element), 1), alignment) : 0;
    };
    return size(0, 1, bytes_of<packed_header>) + size(1, sizes_.slots, bytes_of<sum>) +
           size(2, sizes_.integers, 4) + size(3, sizes_.table, 1) +
           size(4, sizes_.weights, bytes_of<weight>);
  }

  section_sizes sizes_;
};

template <class Sum, class Weight, wide Slots, wide Integers, wide Table, wide Weights>
struct packed_image {
  alignas(alignment) packed_header header;
  alignas(alignment) Sum start[Slots];
  alignas(alignment) std::int32_t integers[greater(Integers, 1)];
  alignas(alignment) std::int8_t table[greater(Table, 1)];
  alignas(alignment) Weight weights[Weights];
  alignas(alignment) unsigned char slack;  // As packed_bytes() allows for any address.

  [[nodiscard]] constexpr const void* data() const { return this; }
  [[nodiscard]] constexpr std::size_t size() const { return sizeof *this; }
  constexpr operator const_packed_weights() const { return {data(), size()}; }
};

CONVKIT_END_DETAIL
