// Sums and look-ups of bytes with Helium. Predicates end a run without touching what follows it.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../bytes.hpp"

#ifdef CONVKIT_HELIUM

CONVKIT_BEGIN_DETAIL

template <class Byte>
struct byte_sum<Byte, ints> : plain_byte_sum<Byte> {
  CONVKIT_INLINE void add(const Byte* from, isize count) {
    uint8x16_t bytes;
    asm("wlstp.8 lr, %[count], 2f\n"
        "1: vldrb.8 %q[bytes], [%[from]], #16\n"
        ".if %c[is_signed]\n"
        "vaddva.s8 %[sum], %q[bytes]\n"
        ".else\n"
        "vaddva.u8 %[sum], %q[bytes]\n"
        ".endif\n"
        "letp lr, 1b\n"
        "2:"
        : [sum] "+Te"(this->rest), [from] "+&r"(from), [bytes] "=&w"(bytes)
        : [count] "r"(count), [is_signed] "i"(int{std::is_signed_v<Byte>})
        : "lr", "memory");
  }
};

template <>
struct byte_map<ints> {
  const std::uint8_t* table;

  CONVKIT_INLINE explicit byte_map(const std::uint8_t* entries) : table(entries) {}
  // NOLINTNEXTLINE(readability-non-const-parameter)
  CONVKIT_INLINE void look_up(const std::uint8_t* from, std::uint8_t* to, isize count) const {
    uint8x16_t indices;
    uint8x16_t values;
    asm volatile(
        "wlstp.8 lr, %[count], 2f\n"
        "1: vldrb.8 %q[indices], [%[from]], #16\n"
        "vldrb.u8 %q[values], [%[table], %q[indices]]\n"
        "vstrb.8 %q[values], [%[to]], #16\n"
        "letp lr, 1b\n"
        "2:"
        : [from] "+&r"(from), [to] "+&r"(to), [indices] "=&w"(indices), [values] "=&w"(values)
        : [count] "r"(count), [table] "r"(table)
        : "lr", "memory");
  }
};

CONVKIT_END_DETAIL

#endif
