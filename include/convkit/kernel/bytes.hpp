// Sums and look-ups over runs of bytes, in their portable form. Targets specialise them, and leave
// the end of a run to these.
#pragma once

#include <cstdint>

#include "../simd/vec.hpp"

CONVKIT_BEGIN_DETAIL

// Adds up any number of runs, as long as the total fits.
template <class Byte>
struct plain_byte_sum {
  std::int32_t rest = 0;

  CONVKIT_INLINE void add(const Byte* from, isize count) {
    CONVKIT_NO_UNROLL
    for (isize i = 0; i < count; ++i) rest += from[i];
  }
  [[nodiscard]] CONVKIT_INLINE std::int32_t total() const { return rest; }
};

template <class Byte, class Vector = vec<std::int32_t>>
struct byte_sum : plain_byte_sum<Byte> {};

// Writes for each byte the entry of 256 that its bits index. `to` may be exactly `from`.
CONVKIT_INLINE void look_up_each(const std::uint8_t* from, std::uint8_t* to, isize count,
                                 const std::uint8_t* table) {
  // One load serves four look-ups, which then wait for no store.
  for (; !machine::small_code && count >= 4; count -= 4, from += 4, to += 4) {
    std::uint8_t four[4];
    __builtin_memcpy(four, from, 4);
    repeat<4>([&](int i) CONVKIT_INLINE_LAMBDA { to[i] = table[four[i]]; });
  }
  CONVKIT_NO_UNROLL
  for (isize i = 0; i < count; ++i) to[i] = table[from[i]];
}

template <class Vector>
struct byte_map {
  const std::uint8_t* table;

  CONVKIT_INLINE explicit byte_map(const std::uint8_t* entries) : table(entries) {}
  CONVKIT_INLINE void look_up(const std::uint8_t* from, std::uint8_t* to, isize count) const {
    look_up_each(from, to, count, table);
  }
};

// The same in place.
template <class Vector>
struct byte_table : byte_map<Vector> {
  CONVKIT_INLINE explicit byte_table(const std::uint8_t* entries) : byte_map<Vector>(entries) {}
  CONVKIT_INLINE void look_up(std::uint8_t* bytes, isize count) const {
    byte_map<Vector>::look_up(bytes, bytes, count);
  }
};

// Writes 16 bytes, each the one of 16 others that its index names.
template <class Vector>
struct byte_picker {
  const std::uint8_t* indices;

  CONVKIT_INLINE explicit byte_picker(const std::uint8_t* given) : indices(given) {}
  CONVKIT_INLINE void pick(const void* from, void* to) const {
    for (int i = 0; i < 16; ++i)
      static_cast<std::uint8_t*>(to)[i] = static_cast<const std::uint8_t*>(from)[indices[i]];
  }
};

CONVKIT_END_DETAIL
