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

// Replaces each byte by the entry of 256 that its bits index.
CONVKIT_INLINE void look_up_each(std::uint8_t* bytes, isize count, const std::uint8_t* table) {
  CONVKIT_NO_UNROLL
  for (isize i = 0; i < count; ++i) bytes[i] = table[bytes[i]];
}

template <class Vector>
struct byte_table {
  const std::uint8_t* table;

  CONVKIT_INLINE explicit byte_table(const std::uint8_t* entries) : table(entries) {}
  CONVKIT_INLINE void look_up(std::uint8_t* bytes, isize count) const {
    look_up_each(bytes, count, table);
  }
};

CONVKIT_END_DETAIL
