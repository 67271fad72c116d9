// Sums, look-ups and picks of bytes, on runs of each length.
#pragma once

#include "support/report.hpp"
#include "support/stores.hpp"

namespace test {

inline constexpr isize longest_byte_run = 140;

template <class Byte>
void check_byte_sum(const char* type) {
  constexpr element_type element = element_of<Byte>;
  report check(type, " sum of bytes");
  for (isize count = 0; count <= longest_byte_run; ++count) {
    const buffer run(element, count, {element.lowest, element.highest});
    byte_sum<Byte> sum;
    wide expected = 0;
    for (const isize first : {isize{0}, count / 3}) {
      sum.add(run.data<Byte>() + first, count - first);
      for (isize i = first; i < count; ++i) expected += run[i];
    }
    check.expect(sum.total() == expected, count, " bytes");
  }
}

inline void check_byte_table() {
  report check("table of bytes");
  for (isize count = 1; count <= longest_byte_run; ++count) {
    const buffer entries(element_of<std::uint8_t>, 256, {0, 255});
    const buffer run(element_of<std::uint8_t>, count, {0, 255});
    byte_table<vec<std::int32_t>>(entries.data<std::uint8_t>())
        .look_up(run.data<std::uint8_t>(), count);
    bool is_right = run.has_clean_margins();
    for (isize i = 0; i < count; ++i) is_right &= run.holds(i, entries[static_cast<isize>(run[i])]);
    check.expect(is_right, count, " bytes");
  }
}

inline void check_byte_picker() {
  report check("picker of bytes");
  for (isize round = 0; round < 40; ++round) {
    const buffer indices(element_of<std::uint8_t>, 16, {0, 15});
    const buffer from(element_of<std::uint8_t>, 16, {0, 255});
    const buffer to(element_of<std::uint8_t>, 16);
    byte_picker<vec<std::int32_t>>(indices.data<std::uint8_t>())
        .pick(from.data<std::uint8_t>(), to.data<std::uint8_t>());
    bool is_right = to.has_clean_margins();
    for (isize i = 0; i < 16; ++i) is_right &= to.holds(i, from[static_cast<isize>(indices[i])]);
    check.expect(is_right, "round ", round);
  }
}

}  // namespace test
